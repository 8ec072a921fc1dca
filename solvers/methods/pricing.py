"""Finds the prices y (multipliers over τ) at which a softmax policy meets linearised budgets.

With state weights w, logits z, the constraints' advantages A and their slack c, let π_y be the
softmax of z + y·A in each state. This module minimises, over 0 ≤ y ≤ highest, the convex function

    F(y)  = Σ_s w(s) log Σ_a exp(z + y·A) + y·c
    ∇F    = c + Σ_s w(s) Σ_a π_y A            the slack of π_y, if the visits stay w
    ∇²F   = Σ_s w(s) Cov_{π_y}(A)

by Newton's method with a line search. F is nearly piecewise linear when the logits are large, and
A may hold penalties of any size, which is what the safeguards are for.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rlx.solvers.support.arrays import Bools, Floats
from rlx.solvers.support.segments import Segments

MOST_ITERATIONS, MOST_BISECTIONS = 100, 40
"""Bounds on the search for one step's prices; a few iterations are usual."""
LARGE_VIOLATION = 1e3
"""A slack that is off by this many times its size comes from a penalty. Newton's method would
shrink it by only a factor e at a time, so that price is found by bisection."""
DAMPING = 1e-2
"""Added to the Hessian so that, where F is linear, a step is long enough to reach its bound."""
RIDGE = 4e-15
"""Just above the rounding of the Hessian, which redundant constraints make singular."""
CURVATURE_MEMORY = 0.5
"""After a shortened step, this share of the Hessian's weights is carried into the next Hessian.
Without that, steps zigzag between two kinks of F."""
LARGEST_LOG_SHARE = 5.0
"""A line search's first trial raises no pair's unnormalised log share of occupancy above this."""
FALLING, RISING = 0.7, 0.3
"""A line search ends where F's slope is between −FALLING and +RISING times |its first slope|."""


@dataclass(frozen=True, eq=False)
class Pricing:
    pairs: Segments
    weights: Floats
    """w, by state."""
    logits: Floats
    """z, by pair."""
    advantages: Floats
    """A, of shape (constraints, pairs)."""
    slack: Floats
    """c, by constraint."""
    size: Floats
    """The scale of each slack."""
    opposite: Bools
    """Which constraints bound the same signal from the two sides."""

    def objective(self, prices: Floats) -> float:
        return float(self.weights @ self.gains(prices) + prices @ self.slack)

    def gains(self, prices: Floats) -> Floats:
        """log Σ_a exp(z + y·A) in each state."""
        return self.pairs.log_sum_exp(self.logits + prices @ self.advantages)

    def log_policy(self, prices: Floats) -> Floats:
        return self.pairs.log_softmax(self.logits + prices @ self.advantages)

    def gradient(self, log_policy: Floats) -> Floats:
        return self.slack + self.advantages @ self._occupancy(log_policy)

    def solve(self, prices: Floats, highest: Floats, tolerance: Floats) -> tuple[Floats, Floats]:
        """The y in [0, highest] that minimises F, and its log policy. `prices` is a first guess."""
        log_policy, last_exact = self.log_policy(prices), prices
        curvature_weights = np.zeros_like(log_policy)
        for _ in range(MOST_ITERATIONS):
            gradient = self.gradient(log_policy)
            # The prices of two opposite bounds would cancel and lose digits, so one stays 0.
            top = np.where(self.opposite @ prices > 0, 0.0, highest)
            miss = np.where(gradient > 0, gradient * (prices > 0), -gradient * (prices < top))
            if not (miss > tolerance).any():
                break
            worst = int(np.argmax(miss / self.size))
            if miss[worst] > LARGE_VIOLATION * self.size[worst]:
                prices = last_exact = self._bisected(prices, worst, highest[worst])
                log_policy, curvature_weights = self.log_policy(prices), 0 * curvature_weights
                continue
            curvature_weights = np.maximum(curvature_weights, self._occupancy(log_policy))
            centred = self._centred(curvature_weights)
            damping = DAMPING * (np.abs(gradient) + tolerance) / highest
            step = _newton_step(
                (centred * curvature_weights) @ centred.T, damping, gradient, prices, top
            )
            if not gradient @ step < 0:
                break
            length, log_policy = self._line_search(log_policy, prices, last_exact, step, gradient)
            prices = np.clip(prices + length * step, 0.0, highest)
            last_exact = prices if _is_far(prices, last_exact) else last_exact
            curvature_weights *= CURVATURE_MEMORY * (1 - length)
        return prices, log_policy

    @cached_property
    def _pair_weights(self) -> Floats:
        return self.pairs.spread(self.weights)

    def _occupancy(self, log_policy: Floats) -> Floats:
        return np.asarray(self._pair_weights * np.exp(log_policy))

    def _centred(self, occupancy: Floats) -> Floats:
        """The advantages less their mean in each state."""
        pairs, visits = self.pairs, self.pairs.sum(occupancy)
        means = pairs.sum(self.advantages * occupancy) / np.where(visits > 0, visits, 1.0)
        return self.advantages - pairs.spread(means)

    def _line_search(
        self, log_policy: Floats, prices: Floats, last_exact: Floats, step: Floats, gradient: Floats
    ) -> tuple[float, Floats]:
        """A share of the step near the least F along it, and the log policy there."""
        pairs, occupancy, first = self.pairs, self._occupancy(log_policy), float(gradient @ step)
        move = step @ self.advantages
        move -= pairs.spread(pairs.sum(move * np.exp(log_policy)))
        headroom = LARGEST_LOG_SHARE - log_policy - np.log(self._pair_weights / self.weights.sum())
        short, long, following = 0.0, 1.0, float((headroom / move).min(initial=1, where=move > 0))
        for _ in range(MOST_BISECTIONS):
            length, trial = following, prices + following * step
            # Adding to the log policy keeps the digits of a small move beside large logits.
            # After a large move, computing the log policy from scratch is more accurate.
            moved = (
                self.log_policy(trial)
                if _is_far(trial, last_exact)
                else pairs.log_softmax(log_policy + length * move)
            )
            slope = first + (self._occupancy(moved) - occupancy) @ move
            if slope > -RISING * first:
                long = length
            elif length < 1 and slope < FALLING * first:
                short = length
            else:
                break
            following = min((short + long) / 2, 4 * length)
        return length, moved

    def _bisected(self, prices: Floats, i: int, highest: float) -> Floats:
        """The prices, with the i-th replaced by the least at which budget i is met.

        Positive floats are ordered as their bit patterns are, so bisecting on the bits finds a
        price of any size in 63 trials.
        """
        prices = np.where(np.arange(len(prices)) == i, 0.0, prices)
        rest, advantage = self.logits + prices @ self.advantages, self.advantages[i]
        low, high = -1, int(np.float64(highest).view(np.int64))
        while high - low > 1:
            middle = (low + high) // 2
            log_policy = self.pairs.log_softmax(rest + np.int64(middle).view(float) * advantage)
            broken = self.slack[i] + advantage @ self._occupancy(log_policy) < 0
            low, high = (middle, high) if broken else (low, middle)
        prices[i] = np.int64(high).view(float)
        return prices


def _is_far(prices: Floats, last_exact: Floats) -> bool:
    """Whether a price has halved or doubled since the log policy was last computed afresh."""
    return bool((np.maximum(prices, last_exact) > 2 * np.minimum(prices, last_exact)).any())


def _newton_step(
    hessian: Floats, damping: Floats, gradient: Floats, prices: Floats, top: Floats
) -> Floats:
    """The step to the least value of the quadratic model within [0, top], by an active set."""
    unit = 1 / np.sqrt(hessian.diagonal() * (1 + RIDGE) + damping)
    hessian = hessian * unit * unit[:, None]
    np.fill_diagonal(hessian, 1.0)
    gradient, low, high = gradient * unit, -prices / unit, (top - prices) / unit
    step = np.zeros(len(prices))
    free = ((low < 0) | (gradient < 0)) & ((high > 0) | (gradient > 0))
    for _ in range(4 * len(step)):
        move, slope = np.zeros(len(step)), gradient + hessian @ step
        try:
            move[free] = -np.linalg.solve(hessian[free][:, free], slope[free])
        except np.linalg.LinAlgError:
            break
        bound = np.where(move < 0, low, high)
        reach = np.where(move == 0, np.inf, (bound - step) / move)
        blocking = reach.argmin()
        if reach[blocking] < 1:
            step += reach[blocking] * move
            step[blocking], free[blocking] = bound[blocking], False
            continue
        step += move
        slope = gradient + hessian @ step
        pull = np.where(free | (low == high), 0.0, np.where(step <= low, -slope, slope))
        if not pull.max() > 0:
            break
        free[pull.argmax()] = True
    return np.where(step <= low, -prices, step * unit)
