"""`evaluate`: the exact totals of one policy, or of several side by side."""

from collections import Counter
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Unpack

from rlx.instances.loading import Options, load
from rlx.instances.signals import with_signal
from rlx.solvers.problem.model import Model
from rlx.solvers.support.errors import InputError, option, quoted
from rlx.solving.assessment import Assessment, mixed_policy
from rlx.solving.estimate import Estimate, estimate_best, estimate_policy
from rlx.solving.strategies import Strategies, cost_and_effect

MOST_POLICIES = 1000
"""Each is compared with every other, and the table is for people to read."""


def evaluate(
    model: Any,
    policy: Any,
    *,
    names: Sequence[str] | None = None,
    cost: str | None = None,
    effect: str | None = None,
    **options: Unpack[Options],
) -> Assessment | Any:
    """The exact totals of a policy, as an `Assessment`. `model` and `options` are those of `load`.

    The policy may be `"uniform"`, `"optimal"`, a file as `rlx solve --policy` writes it, such a
    table as a DataFrame, a Solution or a Trace, a dict that gives each state an action or its
    actions' probabilities, or an array of states × actions.

    A list of policies gives `Strategies`, which sets them side by side under their `names`. With
    the signals `cost` and `effect`, it marks the dominated ones and prices each unit gained.

    For a log, each policy gets an `Estimate` with a bound in place of exact totals.

    >>> found = evaluate("chain", "uniform", gamma=0.9)
    >>> round(found.totals["effort"], 6), found.met.tolist()
    (5.0, [False])
    >>> both = evaluate("chain", ["uniform", "optimal"], cost="effort", effect="reward")
    >>> both.comparisons["uniform"].dominated
    'strongly'
    """
    model = load(model, **options)
    if not _is_list_of_policies(policy):
        if names is not None or cost is not None or effect is not None:
            given = "names" if names is not None else "cost" if cost is not None else "effect"
            raise InputError(f"{option(given)} is for comparing policies, so give two or more.")
        return _evaluated(model, policy)
    if len(policy) > MOST_POLICIES:
        raise InputError(f"{len(policy):,} policies are given; the limit is {MOST_POLICIES:,}.")
    names = _own_names(policy) if names is None else list(map(str, names))
    if len(names) != len(policy):
        raise InputError(f"There are {len(policy)} policies and {len(names)} names.")
    for name, count in Counter(names).items():
        if count > 1:
            raise InputError(f"The policy {quoted(name)} is given twice.")
    if cost is not None:
        model, cost = with_signal(model, cost)
    if effect is not None:
        model, effect = with_signal(model, effect)
    assessments = {name: _evaluated(model, each) for name, each in zip(names, policy, strict=True)}
    return Strategies(model, assessments, *cost_and_effect(model, cost, effect))


def _evaluated(model: Model, policy: Any) -> Assessment | Estimate:
    if model.log is None:
        return Assessment(model, mixed_policy(model, policy))
    # A policy chosen from this log needs a cross-fitted estimate, or its value is optimistic.
    if isinstance(policy, str) and policy == "optimal":
        return estimate_best(model)
    if isinstance(policy, Estimate) and policy.model is model:
        return policy
    (_, followed), *others = mixed_policy(model, policy).parts
    if others:
        raise InputError("This is a draw among several policies, and a log judges one at a time.")
    return estimate_policy(model, followed.policy)


def _is_list_of_policies(given: Any) -> bool:
    """Whether this lists several policies, and not one policy's action or row for each state."""

    def is_policy(each: Any) -> bool:
        if isinstance(each, str):
            return each in ("uniform", "optimal") or Path(each).suffix[1:2].isalpha()
        is_table = any(hasattr(each, name) for name in ("items", "columns", "table"))
        return is_table or isinstance(each, PathLike) or getattr(each, "ndim", 0) > 1

    return isinstance(given, list | tuple) and any(map(is_policy, given))


def _own_names(policies: Sequence[Any]) -> list[str]:
    """Default names: a file's stem, its whole path if two share a stem, or else `policy N`."""
    paths = [Path(each) if isinstance(each, str | PathLike) else None for each in policies]
    stems = Counter(path.stem for path in paths if path)
    return [
        f"policy {place}" if path is None else path.stem if stems[path.stem] == 1 else str(path)
        for place, path in enumerate(paths, 1)
    ]
