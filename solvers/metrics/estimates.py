"""Metrics of the values that a method holds. They are NaN for a method that holds none."""

import numpy as np

from rlx.solvers.criteria.process import PayingCycle
from rlx.solvers.feedback.simulator import simulator_of
from rlx.solvers.methods.method import State
from rlx.solvers.metrics.block import Block
from rlx.solvers.problem.model import Model
from rlx.solvers.running.metric import Metric
from rlx.solvers.support.arrays import Floats
from rlx.solvers.support.cache import per_model
from rlx.solvers.support.errors import InputError


@per_model
def optimal_values(model: Model) -> Floats:
    """V* by state, of the objective alone, with the sign that makes more of it better.

    It is NaN under the average-reward criterion, where it is unbounded, and in a state for which
    the model lists no transitions.
    """
    process, nothing = model.process, np.full(model.stages.pairs.count, np.nan)
    try:
        values = nothing if model.criterion.is_rate else process.best_response(model.rows[0]).values
    except PayingCycle:
        return nothing
    return np.where(np.isfinite(values) & process.defined, values, np.nan)


@per_model
def optimal_q(model: Model) -> Floats:
    """Q* by pair, with the sign of `optimal_values`. It is NaN where it depends on a NaN of V*."""
    values = optimal_values(model)
    q = model.process.backup(model.problem.reward, np.nan_to_num(values))
    leads_nowhere = model.process.backup(np.zeros(()), 1.0 * np.isnan(values)) > 0
    return np.where(leads_nowhere | model.stages.pairs.spread(np.isnan(values)), np.nan, q)


def _held(block: Block, states: list[State], name: str) -> Floats | None:
    """The method's estimate `name` ("values" or "q") at each of `states`; None if one lacks it."""
    method, pairs = block.phase.config.method, block.model.stages.pairs
    arrays = [held[name] for state in states if name in (held := method.estimates(state))]
    if not arrays or len(arrays) < len(states):
        return None
    size, kind = (pairs.total, "pair") if name == "q" else (pairs.count, "state")
    if any(np.shape(each) != (*states[0].log_policy.shape[:-1], size) for each in arrays):
        raise InputError(f"{method.name}'s estimate {name!r} needs one number for each {kind}.")
    return np.array(arrays)


def _residual(block: Block) -> Floats:
    """The Bellman residual max |V_{t+1} − V_t| at each step."""
    states = [step.loop.state for step in block.steps] + [block.steps[-1].following.state]
    if (values := _held(block, states, "values")) is None:
        return block["t"] * np.nan
    return np.asarray(np.abs(np.diff(values, axis=0)).max(axis=-1))


def _residual_bound(block: Block) -> Floats:
    """γ^t times the first residual: a bound, since the Bellman operator is a γ-contraction."""
    first = block.before.get("first_residual")
    if block.steps[0].loop.t == 0:
        first = _residual(block)[0]
    if first is None:
        return block["t"] * np.nan
    block.sums["first_residual"] = np.repeat([first], len(block.steps) + 1, axis=0)
    if block.phase.config.feedback.is_sampled:  # The operator changes with the estimate.
        return block["t"] * np.nan
    return np.asarray(first * block.model.process.gamma ** block["t"])


def _q_error(block: Block) -> Floats:
    errors, steps = block["t"] * np.nan, np.arange(len(block.steps))[block.measured]
    if (q := _held(block, [block.steps[i].loop.state for i in steps], "q")) is not None:
        # No transition is ever drawn from a final state, so there is nothing to learn in one.
        live = simulator_of(block.model).live_pairs
        errors[steps] = np.fmax.reduce(np.abs(q - optimal_q(block.model)) * live, axis=-1)
    return errors


RESIDUAL = Metric("residual", "Bellman residual", _residual, log=True, beside="residual_bound")
RESIDUAL_BOUND = Metric("residual_bound", "γ^t × the first residual", _residual_bound, log=True)
Q_ERROR = Metric("q_error", "Largest error of Q", _q_error, symbol="max |Q − Q*|", log=True)
