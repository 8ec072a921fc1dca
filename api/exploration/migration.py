"""Brings the document of an older format version up to the present one."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from rlx.exploration.source import ModelSource
from rlx.exploration.stored_run import run_of
from rlx.instances.question import checked_question
from rlx.instances.starts import with_start
from rlx.solvers.methods.absent import Absent
from rlx.solvers.methods.method import Method
from rlx.solvers.metrics.block import Block
from rlx.solvers.metrics.columns import BY_NAME, SUMS
from rlx.solvers.metrics.history import bucketed
from rlx.solvers.metrics.trace import trace
from rlx.solvers.problem.evaluation import Evaluation
from rlx.solvers.problem.model import Model
from rlx.solvers.running.config import STEPS
from rlx.solvers.running.loop import block_length
from rlx.solvers.running.run import Run
from rlx.solvers.support.arrays import Floats

Columns = dict[str, Floats]

_COLUMNS_1 = ("t", "value", "slack", "lambda", "kl", "lambda_gap", "phi", "envelope")
_SUMMED = ("value_gap", "slack")
_MOST_REPLAYED_BLOCKS = 400
"""A run is replayed only up to this many blocks of steps, which take about two seconds."""


def model_from_1(fields: dict[str, Any]) -> dict[str, Any]:
    """A version 1 model in the form of version 2. Version 1 had only a discounted reward."""
    question = {"criterion": {"gamma": fields["gamma"]}, "objective": ["reward", 1.0], "until": []}
    return {"groups": [], "branches": None} | fields | question


def model_from_2(fields: dict[str, Any]) -> dict[str, Any]:
    """A version 2 model in the form of version 3.

    Version 2 had no timing and no logs, and only its built-in models had a `suggested_tau`.
    """
    timeless = {"step": None, "timing": ["steps", [], [], []], "log": None}
    return fields | timeless | {"is_built_in": fields["suggested_tau"] is not None}


def current_model(fields: dict[str, Any], version: int) -> dict[str, Any]:
    """A stored model of any version, as the present version stores it."""
    for migrate in (model_from_1, model_from_2)[version - 1 :]:
        fields = migrate(fields)
    return fields


def source_from_2(source: ModelSource) -> ModelSource:
    """A version 2 source, changed so that it still gives the numbers that were saved.

    Version 2 did not count a start inside a label (a named set of states) as reaching that label.
    So each such label becomes a plain signal, and `until` names the label's states instead.
    """
    base, options = source.base, dict(source.options)
    start = with_start(base, options.get("start")).start
    at_start = {label: states for label, states in base.groups.items() if start[states].any()}
    if until := checked_question({"until": options.get("until")}).get("until"):
        labels = base.dynamics.state_labels
        states = {label: [labels[each] for each in at_start[label]] for label in at_start}
        options["until"] = [state for name in until for state in states.get(name, [name])]
    groups = {label: states for label, states in base.groups.items() if label not in at_start}
    return replace(source, options=options, base=replace(base, groups=groups))


def run_from_1(fields: dict[str, Any], model: Model, code: Mapping[str, Method]) -> dict[str, Any]:
    """A version 1 run, as the present version stores it.

    Version 1 had only exact feedback, and its history had fewer columns, with no names.
    """
    fields = fields | {
        "feedback": "exact",
        "features": None,
        "initial": "uniform",
        "phases": fields["legs"],
    }
    run, history = run_of(fields, model, code), fields["history"]
    count, stride = STEPS.parse(history["count"]), STEPS.parse(history["stride"])
    widths = [len(model.constraints) if name in ("slack", "lambda") else 1 for name in _COLUMNS_1]
    parts = np.split(history["buckets"], np.cumsum(widths)[:-1], axis=-1)
    columns = {
        name: part if name in ("slack", "lambda") else part[..., 0]
        for name, part in zip(_COLUMNS_1, parts, strict=True)
    }
    columns |= _distances(run, columns) | dict.fromkeys(("samples", "misfit"), 0 * columns["t"])
    averaged = fields["iterate"] == "average"
    checkpoints = [_checkpoint_from_1(each, model, averaged) for each in fields["checkpoints"]]
    known = _every_row(run, columns, count, stride)
    summed = Block(run.phases[0], (), {})
    # Unknown rows leave NaN in every sum after them.
    summed.columns |= known or {name: columns[name][0, :1] * np.nan for name in _SUMMED}
    for each in SUMS:
        sums = each.measure(summed)
        columns[each.name] = bucketed(sums, sums, sums, stride) if known else columns["t"] * np.nan
    for point in checkpoints:
        point["sums"] |= summed.sums_at(point["t"] if known else min(point["t"], 1))
    return fields | {"history": history | {"columns": columns}, "checkpoints": checkpoints}


def _distances(run: Run, columns: Columns) -> Columns:
    """The history columns `value_gap`, `violation` and `error`, which version 1 did not store.

    A bucket of rows keeps each column's first, least and greatest entry. The greatest of each
    distance, and the least value gap, follow from those extremes. The least violation or error does
    not, so the first row's is used instead.
    """
    block = Block(run.phases[0], (), {})
    block.columns |= columns
    distances = {}
    for name in ("value_gap", "violation", "error"):
        first, *ends = BY_NAME[name].measure(block)
        least = np.minimum(*ends) if name == "value_gap" else first
        distances[name] = np.stack([first, least, np.maximum(*ends)])
    return distances


def _every_row(run: Run, columns: Columns, count: int, stride: int) -> Columns | None:
    """The `_SUMMED` columns at every step, as saved or else from a replay of the run.

    None if a replay is too costly, lacks the method's code, or disagrees with the saved rows.
    """
    saved = {name: columns[name][0] for name in _SUMMED}
    if stride == 1:
        return saved
    costly = count > _MOST_REPLAYED_BLOCKS * block_length(run.model)
    if costly or isinstance(run.config.method, Absent):
        return None
    rows, _ = trace(run, count - 1)
    agrees = (np.allclose(rows[n][::stride], saved[n], 1e-6, 1e-9, equal_nan=True) for n in saved)
    return {name: rows[name] for name in saved} if all(agrees) else None


def _checkpoint_from_1(fields: dict[str, Any], model: Model, averaged: bool) -> dict[str, Any]:
    state, average = fields["state"], []
    if averaged:
        # Version 1 put the running sums first in the state, and included the current step in them.
        _, _, _, occupancy, multipliers, *state = state
        own = Evaluation(model, np.exp(state[0])).occupancy
        average = [occupancy - own, multipliers - state[1]]
    sums = {"envelope": fields["envelope"]}
    return {"t": fields["t"], "state": state, "experience": [0], "average": average, "sums": sums}
