"""The MODEL argument and its options, which every command shares."""

from argparse import ArgumentParser, Namespace
from typing import Any

import numpy as np

from rlx.cli.output import print_message, prints_aside
from rlx.export.text import plain
from rlx.instances.loading import OPTIONS, load_fully
from rlx.instances.question import checked_question, criterion_options, is_switch
from rlx.instances.readers import READING_OPTIONS
from rlx.solvers.criteria import CRITERION_OPTIONS
from rlx.solvers.problem.model import Model, Objective
from rlx.solvers.support.errors import listed


def add_model_options(parser: ArgumentParser, optional: bool = False) -> None:
    """Add MODEL, which is None if it is optional and left out, and the keywords of `load`."""
    parser.add_argument(
        "model",
        metavar="MODEL",
        nargs="?" if optional else None,
        help="a built-in such as chain:length=50 (see rlx list), a file, file.py:function, "
        "or gym:FrozenLake-v1",
    )
    group = parser.add_argument_group("model")
    for each in CRITERION_OPTIONS.values():
        kind: Any = {"action": "store_const", "const": True}
        if not is_switch(each):
            kind = {"metavar": each.symbol if each.symbol.isascii() and each.symbol else None}
        group.add_argument(each.flag, help=each.help, **kind)
    for sense in ("minimize", "maximize"):
        group.add_argument(
            f"--{sense}",
            metavar="NAME",
            help=f"{sense} a signal, steps, reaching a terminal state, or a weighted sum such as "
            "'5*gain - cost'",
        )
    group.add_argument(
        "--until",
        action="append",
        metavar="LABEL",
        help="end in this state, or in the states that a DRN file labels so; repeatable",
    )
    group.add_argument("--start", metavar="LABEL", help="the state to start in, or uniform")
    group.add_argument(
        "--constraint",
        dest="constraints",
        action="append",
        metavar="BOUND",
        help="such as 'risk<=0.5', 'utility>=2' or 'stock==3'. It bounds the signal's expected "
        "total under the criterion, which is an amount per step only with --average. It replaces "
        "the model's own bound on that signal; repeatable",
    )
    group.add_argument(
        "--drop-constraint",
        action="append",
        metavar="NAME",
        help="remove the model's own budget on this signal, or all of them with 'all'; repeatable",
    )
    for name, option in READING_OPTIONS.items():
        group.add_argument(f"--{name}", metavar=option.metavar, help=option.help)


def load_options(arguments: Namespace) -> dict[str, Any]:
    """The keywords for `load` that the user gave."""
    given = {
        name: value for name in OPTIONS if (value := getattr(arguments, name, None)) is not None
    }
    return given | checked_question(criterion_options(given))


def load_model(arguments: Namespace) -> Model:
    """Load the model, and tell the user its size, criterion, objective and start."""
    with prints_aside():
        model, _, notes, _ = load_fully(arguments.model, load_options(arguments))
    for note in notes:
        print_message(note)
    dynamics = model.dynamics
    terminal = int(dynamics.terminal.sum())
    ends = listed((dynamics.state_labels[s] for s in np.flatnonzero(dynamics.terminal)), 3)
    signals = f", signals: {listed(model.signals, 6)}" if model.signals else ""
    sense = "maximising" if model.objective.sign > 0 else "minimising"
    aim = "" if model.objective == Objective() else f", {sense} {model.objective.name}"
    print_message(
        f"{plain(model.name)}: {_counted(dynamics.state_count, 'state')}"
        f"{f' ({terminal:,} terminal: {plain(ends)})' if terminal else ''}, "
        f"{_counted(dynamics.transition_count, 'transition')}{plain(signals)}, "
        f"{model.criterion}{plain(aim)}, start: {plain(model.start_name)}"
    )
    return model


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
