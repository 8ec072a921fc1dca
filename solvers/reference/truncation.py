"""A first guess at a large model's multipliers, from a small part of the model.

Under an average, a good policy keeps a queue or a stock among a few of its states. Under a
discount, only the states near the start count. The multipliers are then nearly those of the model
truncated to these states, on which the search for them is far cheaper.
"""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from rlx.solvers.criteria.process import KnownPolicy
from rlx.solvers.graphs.reach import UNREACHED, Arcs
from rlx.solvers.problem.constraint import Constraint
from rlx.solvers.problem.model import Model
from rlx.solvers.reference.column_generation import ColumnGeneration, WarmStart
from rlx.solvers.support.arrays import Bools, Floats, Ints, typical_sizes
from rlx.solvers.support.cache import per_model
from rlx.solvers.support.errors import RlxError
from rlx.solvers.support.segments import Segments

_SIZES = (200, 1200)
"""The numbers of states that are tried in turn."""
_LARGEST_SHARE = 1 / 8
"""A larger part of the model would cost more than its guess saves."""
_MOST_BORDER = 0.25
"""If a larger share of a part's pairs can leave it, as in a random graph, the part is not tried."""
_MOST_ESCAPE = 1e-5
"""A guess is used if its policy would leave the part at most this often in a step."""
_LEAST_DISCOUNT = 1e-8
"""A state is far from the start if the discount falls below this on the shortest way there."""
_FEWEST_STATES = 20_000
"""Under a discount, a smaller model is solved too quickly to gain from a guess."""


@per_model
def near_start(model: Model) -> Model | None:
    """A discounted model with budgets, truncated to the states near its start if they are few."""
    dynamics, starts = model.dynamics, np.flatnonzero(model.start)
    most = _LARGEST_SHARE * dynamics.state_count
    is_plain = model.criterion.is_plain_discount and model.process.durations is None
    is_large = dynamics.state_count >= _FEWEST_STATES and len(starts) < most
    if not (model.constraints and is_plain and is_large):
        return None
    arcs = Arcs(dynamics.state_count, dynamics.source, dynamics.target)
    distance = arcs.distances(starts, most=most)
    kept = distance != UNREACHED
    kept[kept] = model.criterion.gamma ** distance[kept] >= _LEAST_DISCOUNT
    if np.count_nonzero(kept) >= most:
        return None
    return replace(_truncated(model, kept, starts[:1])[0], start=model.start[kept])


def truncated_guess(model: Model) -> WarmStart | None:
    """A warm start for a model with budgets, or None if no small part holds its optimum."""
    dynamics, reward = model.dynamics, np.eye(len(model.rows))[0]
    # With several budgets, multipliers alone are a poorer start than the linearised guess.
    if len(model.constraints) == 1 and (near := near_start(model)):
        with suppress(RlxError):
            if (search := ColumnGeneration(near)).find_feasible(reward):
                return WarmStart(None, search.maximise(reward).prices)
    sizes = [size for size in _SIZES if size <= _LARGEST_SHARE * dynamics.state_count]
    if not (sizes and model.criterion.is_rate and model.process.durations is None):
        return None
    # The part lies around the state that is best for the objective and the budgets together.
    merit = (1 / typical_sizes(model.absolute_rows)) @ model.rows
    centre = dynamics.pairs.owner[[merit.argmax()]]
    arcs = Arcs(dynamics.state_count, dynamics.source, dynamics.target)
    for size in sizes:
        kept = arcs.distances(centre, most=size) != UNREACHED
        part, escapes = _truncated(model, kept, centre)
        if np.mean(escapes > 0) > _MOST_BORDER:
            break
        search = ColumnGeneration(part)
        with suppress(RlxError):
            if not search.find_feasible(reward):
                continue
            best = search.maximise(reward)
            if sum(w * escapes @ column.occupancy for w, column in best.parts) <= _MOST_ESCAPE:
                choice = dynamics.pairs.starts[:-1].copy()
                choice[kept] = np.flatnonzero(dynamics.pairs.spread(kept))[best.response.choice]
                return WarmStart(KnownPolicy(choice), best.prices)
    return None


def _truncated(model: Model, kept: Bools, centre: Ints) -> tuple[Model, Floats]:
    """The model on the `kept` states, with every move out of them redirected to `centre`. Also
    returns each pair's probability of such a move."""
    whole, pairs = model.dynamics, model.dynamics.pairs.spread(kept)
    edges, rows = whole.edges.spread(pairs), Segments(whole.edges.sizes[pairs])
    inside, probability = kept[whole.target[edges]], whole.probability[edges]
    target = np.where(inside, whole.target[edges], centre)
    dynamics = replace(
        whole,
        pairs=Segments(whole.pairs.sizes[kept]),
        action=whole.action[pairs],
        edges=rows,
        target=np.cumsum(kept)[target] - 1,
        probability=probability,
        terminal=whole.terminal[kept],
    )
    reward, *bounded = model.rows[:, pairs]
    signals = {str(index): row for index, row in enumerate(bounded)}
    budgets = tuple(
        Constraint(str(i), ">=", bound) for i, bound in enumerate(model.bounds.tolist())
    )
    start = np.full(dynamics.state_count, 1 / dynamics.state_count)
    part = Model(dynamics, reward, model.criterion, start, "uniform", signals, budgets)
    return part, rows.sum(probability * ~inside)
