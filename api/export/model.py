"""Writes any model as a CSV table that reads back as the same model."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rlx.export.files import atomic_file
from rlx.instances.assembly import Edges
from rlx.instances.cells import escaped_label
from rlx.instances.draft import REWARD
from rlx.instances.numbering import BATCH, equal_keys, mapped
from rlx.instances.timing import flow_name, terminal_name
from rlx.instances.typos import find_typos, written_alike
from rlx.solvers.mdp.dynamics import EVERY_STEP
from rlx.solvers.mdp.labels import Labels
from rlx.solvers.problem.log import Log
from rlx.solvers.problem.model import Model
from rlx.solvers.problem.timing import DURATION
from rlx.solvers.support.arrays import Floats
from rlx.solvers.support.errors import InputError, quoted
from rlx.solvers.support.progress import report

_LABEL_HEADINGS = ("idstatefrom", "idaction", "idstateto")

_Columns = dict[str, NDArray[Any]]
"""Numbers by heading, with one for each row. NaN stands for an empty cell."""


def check_csv_suffix(path: str | Path) -> None:
    if Path(path).suffix.lower() != ".csv":
        raise InputError(f"A model is written as a CSV edge list: end {path} in .csv.")


def write_model(model: Model, path: str | Path, overwrite: bool = False) -> None:
    """Write a model's transitions, signals, terminal values and start as a CSV table.

    The criterion, the choice of objective and the budgets are left out. A model that was counted
    from a log is written as that log, so that its estimated probabilities do not pass as exact.

    >>> import rlx, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_model(rlx.load("chain:length=3"), f"{folder}/chain.csv")
    ...     rlx.load(f"{folder}/chain.csv", gamma=0.9).states
    ['0', '1', '2']
    """
    check_csv_suffix(path)
    with atomic_file(path, overwrite) as stream:
        for rows in _batches(model):
            stream.write("\n".join([*map(",".join, rows), ""]).encode())


def _batches(model: Model) -> Iterator[Iterable[Iterable[str]]]:
    """The table's rows in batches, with every cell already formatted and quoted.

    Quoting each label only once takes half the time of a `csv.writer`.
    """
    dynamics = model.dynamics
    edges, columns = _log_columns(model, model.log) if model.log else _model_columns(model)
    by_state = {f"terminal_{name}": it for name, it in model.timing.terminal_values.items()}
    if np.ptp(model.start) and not model.log:
        by_state["start_probability"] = model.start
    yield [[*_LABEL_HEADINGS, *map(_cell, columns), *map(_cell, by_state)]]
    states, actions = _cells(dynamics.state_labels), _cells(dynamics.action_labels)
    for at in range(0, len(edges.source), BATCH):
        report("Writing the model", at / len(edges.source))
        batch = slice(at, at + BATCH)
        source = edges.source[batch]
        labels = states[source], actions[edges.action[batch]], states[edges.target[batch]]
        numbers = (
            *(it[batch] for it in columns.values()),
            *(it[source] for it in by_state.values()),
        )
        yield zip(*(column.tolist() for column in (*labels, *map(_texts, numbers))), strict=True)
    # A row with only a state holds its terminal values, or stops the reader taking it for a typo.
    alone = dynamics.terminal & np.any([np.zeros(len(states)), *by_state.values()], axis=0)
    for typo in find_typos(dynamics.state_labels, edges.source, edges.target):
        alone[typo.state] = True
    for pair in written_alike(dynamics.state_labels) if model.log else ():
        alone[pair[1]] = True
    empty = [""] * (len(columns) + 2)
    yield (
        [states[state], *empty, *(repr(float(it[state])) for it in by_state.values())]
        for state in np.flatnonzero(alone)
    )


def _model_columns(model: Model) -> tuple[Edges, _Columns]:
    edges, timing = _edges(model), model.timing
    signals = dict(edges.signals)
    columns: _Columns = {"probability": edges.probability}
    flows = {}
    if timing.kind == "rates":
        duration = signals.pop(DURATION)
        columns = {"rate": _rounded(edges.probability / duration)}
        for name in timing.flows:
            flow = flows[f"{name}_rate"] = signals.pop(f"{name}_rate")
            # The lump sum paid at a jump is the amount minus flow × duration, up to rounding.
            is_flow = np.isclose(signals[name], flow * duration, rtol=1e-14, atol=0)
            signals[name] = np.where(is_flow, 0.0, _rounded(signals[name] - flow * duration))
    if edges.step is not None:
        columns["step"] = np.where(edges.step == EVERY_STEP, np.nan, edges.step)
    return edges, columns | _checked_signals(model, signals, columns) | flows


def _edges(model: Model) -> Edges:
    """A row for each way in which a pair can turn out, with the amounts that it pays.

    Terminal states have no rows of their own, so one that nothing enters is kept by a row that
    enters it with probability 0.
    """
    dynamics, branches = model.dynamics, model.all_branches()
    real = np.flatnonzero(branches.of_pair.spread(~dynamics.terminal[branches.state]))
    if not len(real):
        raise InputError("Every state of this model is terminal, so it has no rows to write.")
    isolated = dynamics.terminal.copy()
    isolated[branches.target[real]] = False
    lost = np.flatnonzero(isolated)
    branch = np.append(real, np.full(len(lost), real[-1]))
    pair = branches.of_pair.owner[branch]
    signals = {
        name: branches.signals[name][branch] if name in branches.signals else by_pair[pair]
        for name, by_pair in model.all_signals.items()
    }
    for name, flow in model.timing.flows.items():
        signals[f"{name}_rate"] = flow[pair]
    edges = Edges(
        dynamics.state_labels,
        dynamics.action_labels,
        dynamics.pairs.owner[pair],
        dynamics.action[pair],
        np.append(branches.target[real], lost),
        np.append(branches.probability[real], np.zeros(len(lost))),
        signals,
        step=None if dynamics.step is None else dynamics.step[pair],
    )
    for amounts in model.timing.step_signals.values():
        edges, _ = edges.with_own_edges(*amounts[:3])
    for name, (step, state, action, amount) in model.timing.step_signals.items():
        edge, row = equal_keys(edges.pair_columns(), [state, action, step + 1])
        edges.signals[name][edge] = amount[row]
    return edges


def _log_columns(model: Model, log: Log) -> tuple[Edges, _Columns]:
    dynamics = model.dynamics
    columns: _Columns = {
        "count": np.ones(len(log.state), np.intp) if log.count is None else log.count
    }
    if log.episode is not None:
        # Skip a step number where a record does not start in the previous record's next state.
        steps = np.append(0, np.cumsum(1 + (log.target[:-1] != log.state[1:])))
        columns = {
            "episode": log.episode,
            "step": steps - steps[log.episode.searchsorted(log.episode)],
        }
    columns["done"] = dynamics.terminal[log.target].astype(np.intp)
    labels = dynamics.state_labels, dynamics.action_labels
    edges = Edges(*labels, log.state, log.action, log.target, np.zeros(0), {})
    return edges, columns | _checked_signals(model, dict(log.signals), columns)


def _checked_signals(model: Model, signals: dict[str, Floats], others: _Columns) -> _Columns:
    """The signals with the reward first. Refuses a name that would not read back as a signal."""
    from rlx.instances.readers.tables.headings import NO_SIGNAL, roles_of

    purpose: Any = "log" if model.log else "model"
    if REWARD in signals or REWARD in roles_of(list(signals)):
        # Without a reward column, a signal such as `r` would come back as the reward.
        signals = {REWARD: np.zeros(len(next(iter(others.values())))), **signals}
    own = [*_LABEL_HEADINGS, *others, REWARD, *[DURATION] * model.timing.takes_time]
    # These headings read as plain signals when a probability or rate column is present.
    harmless = (
        {"rate", "count"} if "probability" in others else {"count"} if "rate" in others else set()
    )
    for name in signals.keys() - own[len(_LABEL_HEADINGS) + len(others) :]:
        new_roles = (
            roles_of([*own, name], purpose).keys() - roles_of(own, purpose).keys() - harmless
        )
        is_flow = model.timing.kind == "rates" and flow_name(name)
        if name in own or new_roles or is_flow or terminal_name(name) or NO_SIGNAL.fullmatch(name):
            raise InputError(f"An edge list has its own column {quoted(name)}; rename that signal.")
    return signals


def _rounded(numbers: Floats) -> Floats:
    """Round to 15 digits, to remove the error of dividing by a sum and multiplying by it again."""
    distinct, place = np.unique(numbers, return_inverse=True)
    return np.array([float(f"{number:.15g}") for number in distinct.tolist()])[place]


def _cell(label: str) -> str:
    cell = escaped_label(label)
    return '"' + cell.replace('"', '""') + '"' if "," in cell or '"' in cell else cell


def _cells(labels: Labels) -> NDArray[np.object_]:
    write = str if labels.values.dtype.kind == "i" else _cell
    return np.array(mapped(write, labels.values.tolist()), object)


def _texts(numbers: NDArray[Any]) -> NDArray[np.object_]:
    """Each number as text, and NaN as an empty cell. For speed, repeats are formatted once."""
    distinct, place = np.unique(numbers, return_inverse=True)
    texts = [repr(it).removesuffix(".0") if it == it else "" for it in distinct.tolist()]
    return np.array(texts, object)[place]
