"""Finds the states and pairs in which a policy can stay for ever, from the graph alone."""

import numpy as np

from rlx.solvers.graphs.reach import UNREACHED, Arcs
from rlx.solvers.mdp.dynamics import Dynamics
from rlx.solvers.support.arrays import Bools


def staying_pairs(dynamics: Dynamics, allowed: Bools) -> Bools:
    """The allowed pairs after which a policy can go on with allowed pairs for ever.

    The others are removed by a backward search: a state is removed once all of its allowed pairs
    are, and a pair once any of its successors is.
    """
    states, usable = dynamics.state_count, np.flatnonzero(allowed)
    owner = dynamics.pairs.owner[usable]
    choices = np.bincount(owner, minlength=states)
    edges = np.flatnonzero(dynamics.edges.spread(allowed))
    arcs = Arcs(
        states + dynamics.pair_count,
        np.concatenate([dynamics.target[edges], states + usable]),
        np.concatenate([states + dynamics.edges.owner[edges], owner]),
    )
    needed = np.concatenate([choices, np.ones(dynamics.pair_count, dtype=np.intp)])
    removed = arcs.distances(np.flatnonzero(choices == 0), needed) != UNREACHED
    return np.asarray(allowed & ~removed[states:])


def may_stay(dynamics: Dynamics, allowed: Bools) -> Bools:
    """The states from which a policy can go on with allowed pairs for ever."""
    return dynamics.pairs.any(staying_pairs(dynamics, allowed))
