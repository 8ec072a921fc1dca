"""A run's parameters as command-line options."""

from collections.abc import Mapping
from typing import Any

from rlx.solvers.feedback.draws import SEED
from rlx.solvers.running.by_pair import ByPair
from rlx.solvers.running.config import RunConfig


def method_words(config: RunConfig, params: Mapping[str, Any]) -> list[str]:
    """The options that repeat a run, given its `params`."""
    words = ["--method", config.method.name]
    if config.feedback.is_sampled or config.feedback.name != config.method.feedback:
        words += ["--feedback", config.feedback.name]
    for flag, given in (("--features", config.features), ("--initial", config.initial)):
        if given not in (None, "uniform"):
            words += option(flag, given.name if isinstance(given, ByPair) else str(given))
    drawn = config.feedback.is_sampled or config.initial == "random"
    for each in config.parameters:
        if each is not SEED or drawn or params[SEED.name] != SEED.default:
            words += option(each.flag, each.text(params[each.name]))
    if params.get("iterate", "last") != "last":
        words += ["--iterate", params["iterate"]]
    for t, values in params.get("changes", {}).items():
        for each in (each for each in config.parameters if each.name in values):
            words += ["--change", f"{t}:{each.name}={each.text(values[each.name])}"]
    return words


def option(flag: str, value: str) -> list[str]:
    """The words for a flag and its value, joined by `=` if the value looks like a flag."""
    return [f"{flag}={value}"] if value.startswith("-") else [flag, value]
