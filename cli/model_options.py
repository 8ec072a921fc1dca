"""The MODEL argument and its options, which every command shares."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from typing import Any

import numpy as np

from rlx.cli.output import print_message, prints_to_stderr
from rlx.export.text import counted, plain
from rlx.instances.loading import OPTIONS, load_with_notes
from rlx.instances.question import checked_question, criterion_options, is_switch
from rlx.instances.readers.reading import READING_OPTIONS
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
    group.add_argument(
        "--terminal-values",
        metavar="FILE",
        help="a table of what is paid once for the state in which an episode ends",
    )
    group = parser.add_argument_group("reading the model")
    for name, flag in READING_OPTIONS.items():
        kind = (
            {"metavar": flag.metavar} if flag.metavar else {"action": "store_const", "const": True}
        )
        kind |= {"action": "append"} if flag.is_repeatable else {}
        group.add_argument(f"--{name}", help=flag.help, **kind)


def load_options(arguments: Namespace) -> dict[str, Any]:
    """The keywords for `load` that the user gave."""
    given = {
        name: value for name in OPTIONS if (value := getattr(arguments, name, None)) is not None
    }
    if "columns" in given:
        given["columns"] = ",".join(given["columns"])
    return given | checked_question(criterion_options(given))


def load_model(arguments: Namespace) -> Model:
    """Load the model, and tell the user its size, criterion, objective and start."""
    with prints_to_stderr():
        model, _, notes, _ = load_with_notes(arguments.model, load_options(arguments))
    describe_model(model, notes)
    return model


def describe_model(model: Model, notes: Iterable[str] = ()) -> None:
    """Print how the model was read, and one line on what it is."""
    for note in notes:
        print_message(plain(note))
    dynamics = model.dynamics
    terminal = int(dynamics.terminal.sum())
    ends = listed((dynamics.state_labels[s] for s in np.flatnonzero(dynamics.terminal)), 3)
    signals = f", signals: {listed(model.signals, 6)}" if model.signals else ""
    sense = "maximising" if model.objective.sign > 0 else "minimising"
    aim = "" if model.objective == Objective() else f", {sense} {model.objective.name}"
    print_message(
        f"{plain(model.name)}: {counted(dynamics.state_count, 'state')}"
        f"{f' ({terminal:,} terminal: {plain(ends)})' if terminal else ''}, "
        f"{counted(dynamics.transition_count, 'transition')}{_timing(model)}{plain(signals)}, "
        f"{model.criterion}{plain(aim)}, start: {plain(model.start_name)}"
    )


def _timing(model: Model) -> str:
    """The words on a model's log, steps, durations, rates and terminal values, if it has any."""
    timing, log, parts = model.timing, model.log, []
    if log is not None:
        moves = len(log.state) if log.count is None else int(log.count.sum())
        parts.append(f"counted from {counted(moves, 'move')}")
        if log.episode is not None:
            parts[0] += f" in {counted(int(log.episode[-1]) + 1, 'episode')}"
    parts += ["by step"] * bool(model.dynamics.step is not None or timing.step_signals)
    parts += [f"with {timing.kind}"] * timing.takes_time
    # Reaching a state or a label is a terminal value too, but not one that the user has given.
    given = timing.terminal_values.keys() - model.groups.keys()
    parts += ["with terminal values"] * any(
        it not in model.dynamics.state_labels.texts() for it in given
    )
    return "".join(f", {part}" for part in parts)
