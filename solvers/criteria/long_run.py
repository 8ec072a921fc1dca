"""The long run of a Markov chain: its limiting distribution P*, its gain g and its bias h.

    g = P*f        h = f − g + Ph,  with P*h = 0

Here P is the transition matrix, and f a signal by state.

The chain may have several recurrent classes, and may be periodic. Stopping it at one *anchor* in
each class makes I − P invertible, and the visits between two returns to an anchor are proportional
to its class's stationary distribution. Where steps have durations τ, visits and gains are for each
unit of time, and the bias subtracts g·τ.
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from rlx.solvers.linear.decimals import DecimalSystem
from rlx.solvers.linear.dense import MOST_RETURNS
from rlx.solvers.linear.system import System, Warm
from rlx.solvers.mdp.dynamics import Dynamics
from rlx.solvers.planning.unichain import RAREST_ANCHOR
from rlx.solvers.support.arrays import Bools, Floats, Ints
from rlx.solvers.support.segments import Segments

_DISCOUNT = 1 - 2 / MOST_RETURNS
"""For a first guess at the anchors: the highest discount at which plain elimination will do."""


class LongRun:
    """A `System`: `solve` gives a signal's bias or, transposed, the limit from a start."""

    warm: Warm = ()

    def __init__(
        self,
        dynamics: Dynamics,
        policy: Floats,
        classes: Ints,
        system: Callable[[float, Bools], System],
        durations: Floats | None = None,
    ) -> None:
        """`classes` has each state's recurrent class, and is negative in transient states.
        `system(γ, stop_states)` gives the policy's chain at discount γ, ended in those states."""
        self._dynamics, self._policy, self._system = dynamics, policy, system
        self._is_recurrent = classes >= 0
        recurrent = np.flatnonzero(self._is_recurrent)
        self._members = recurrent[np.argsort(classes[recurrent], kind="stable")]
        self._classes = Segments(np.bincount(classes[recurrent]))
        self._times = 1.0 if durations is None else dynamics.pairs.sum(policy * durations)
        # With a rarely visited anchor, the bias would be the small difference of huge sums.
        frequency = np.ones((*policy.shape[:-1], dynamics.state_count))
        if self._classes.widest > 1:
            frequency = system(_DISCOUNT, np.broadcast_to(classes < 0, frequency.shape)).solve(
                frequency, True
            )
        cycle_visits = self._anchor_at(frequency)
        if (rare := cycle_visits.max(axis=-1, keepdims=True) > RAREST_ANCHOR).any():
            cycle_visits = self._anchor_at(np.where(rare, cycle_visits, frequency))
        if not np.isfinite(cycle_visits).all():
            cycle_visits = self._reanchor_in_decimals(cycle_visits)
        self.stationary = cycle_visits / (
            self._by_class(cycle_visits * self._times) + ~self._is_recurrent
        )
        """Each class's own stationary distribution."""

    def _anchor_at(self, weights: Floats) -> Floats:
        """Anchors each class at its state of largest weight. Returns the expected visits to each
        state between two visits to its anchor."""
        dynamics, members = self._dynamics, self._members
        self._anchors = np.zeros(weights.shape, dtype=bool)
        heaviest = members[self._classes.argmax(np.nan_to_num(weights.take(members, -1)))]
        np.put_along_axis(self._anchors, heaviest, True, -1)
        self._stopped = self._system(1.0, self._anchors)
        uses = self._policy * dynamics.pairs.spread(self._anchors)
        leaving = dynamics.successors.transposed_times(uses, dynamics.state_count)
        return np.where(self._is_recurrent, np.maximum(self._stopped.solve(leaving, True), 0), 0)

    def _reanchor_in_decimals(self, cycle_visits: Floats) -> Floats:
        """As `_anchor_at`, with the limiting distribution, computed in decimals, as the weights.

        This is for when some state is visited over 1e308 times as often as the present anchor.
        """
        if self._policy.ndim > 1:
            return cycle_visits
        dynamics = self._dynamics
        flow = dynamics.edges.spread(self._policy) * dynamics.probability
        used, ones = flow > 0, np.ones(dynamics.state_count)
        whole = DecimalSystem(dynamics.source[used], dynamics.target[used], flow[used], 0 * ones)
        return self._anchor_at(whole.computed(whole.chain.limit, ones, ones))

    def gain(self, per_state: Floats) -> Floats:
        """The long-run average of a signal from each state."""
        class_gain = self._by_class(self.stationary * per_state)
        if self._classes.count == 1:
            return np.broadcast_to(class_gain[..., self._members[:1]], class_gain.shape)
        return self._stopped.solve(class_gain * self._anchors, False)

    def solve(self, rhs: Floats, transposed: bool) -> Floats:
        if not transposed:
            net = rhs - self.gain(rhs) * self._times
            relative = self._stopped.solve(net * ~self._anchors, False)
            return relative - self.gain(relative * self._times)
        if self._classes.count == 1:
            return np.asarray(self.stationary * rhs.sum(axis=-1, keepdims=True))
        arrivals = self._by_class(np.where(self._anchors, self._stopped.solve(rhs, True), 0))
        return np.asarray(self.stationary * arrivals)

    @cached_property
    def steps(self) -> Floats:
        """The expected number of steps from each state to an anchor."""
        return self._stopped.solve(1.0 * ~self._anchors, False)

    def _by_class(self, per_state: Floats) -> Floats:
        """In each recurrent state, the sum over its class."""
        sums = np.zeros(per_state.shape)
        totals = self._classes.sum(per_state.take(self._members, -1))
        sums[..., self._members] = self._classes.spread(totals)
        return sums
