"""The doubly robust estimate of a policy's totals, with cross-fitting (Kallus and Uehara, 2020).

For each fold, the other folds give a fit and a policy, with its values V̂, Q̂ and its occupancy x̂.
The fold's own records, which were held out of that fit, then correct the fit's prediction:

    estimate = mean V̂(start) + Σ over records of ω(s, a) · (r + γV̂(s′) − Q̂(s, a))

Here ω = x̂/n, and n counts a pair's records in the whole log.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rlx.solvers.offline.fit import Fit, Prediction
from rlx.solvers.offline.records import FOLDS, Records
from rlx.solvers.problem.model import Model
from rlx.solvers.problem.timing import DURATION
from rlx.solvers.support.arrays import Floats
from rlx.solvers.support.progress import report

HELD_OUT_WEIGHT = 0.01
"""A fold counts this little in its own fit, so that each fit has all of the log's states."""
CONFIDENCE_ERRORS = 1.96
"""A normal error would need only 1.64 for 95% on one side; the rest allows for the fit's bias."""


class EstimatedTotal(NamedTuple):
    """The estimate of a signal's total and its uncertainty. A cost is not negated."""

    value: float
    standard_error: float
    skew: float
    """The third moment of the error over its second: about how far one rare record moves the
    estimate, and in which direction."""
    shifts: tuple[float, ...] = ()
    """Further amounts by which the total may differ. A bound allows for the unfavourable ones."""
    limits: tuple[float, float] = (-math.inf, math.inf)
    """The total's possible range: a signal that is never negative has no negative total."""

    def bound(self, sign: float) -> float:
        """A one-sided 95% confidence bound on the total: lower for `sign` 1, and upper for −1.

        Fewer rare failures in the log make both the estimate better and its standard error
        smaller. So, as in Wilson's interval, the variance is taken at the bound itself.
        """
        skewed = CONFIDENCE_ERRORS**2 * max(-sign * self.skew, 0.0) / 2
        margin = skewed + math.hypot(skewed, CONFIDENCE_ERRORS * self.standard_error)
        margin += sum(max(-sign * each, 0.0) for each in self.shifts)
        return float(np.clip(self.value - sign * margin, *self.limits))


def cross_fitted(
    model: Model, records: Records, choose: Callable[[Fit], Floats]
) -> tuple[Prediction, dict[str, EstimatedTotal]]:
    """The policy that `choose` makes of the whole log's fit, and each signal's total under it."""
    whole = Fit(model, records.moments(np.ones(FOLDS)))
    chosen, predictions = Prediction(whole, choose(whole)), []
    for fold in range(FOLDS):
        report("Checking on held-out records", fold / FOLDS)
        fit = Fit(model, records.moments(np.where(np.arange(FOLDS) == fold, HELD_OUT_WEIGHT, 1.0)))
        predictions.append(Prediction(fit, choose(fit)))
    compared = [Prediction(whole, each.policy.ravel()) for each in predictions]
    totals = {}
    for name in model.all_signals:
        # The estimate is of the folds' policies, from which the chosen one may differ.
        difference = chosen.of(name).total - np.mean([each.of(name).total for each in compared])
        shifts = (float(difference), *chosen.unseen_range(name))
        amounts = np.append(records.amounts[name], model.timing.terminal_values.get(name, 0.0))
        limits = (-math.inf if amounts.min() < 0 else 0.0, math.inf if amounts.max() > 0 else 0.0)
        value, error, skew = _estimate(model, records, predictions, name)
        totals[name] = EstimatedTotal(float(np.clip(value, *limits)), error, skew, shifts, limits)
    return chosen, totals


def _estimate(
    model: Model, records: Records, predictions: list[Prediction], name: str
) -> tuple[float, float, float]:
    """A signal's estimated total, with its standard error and its skew."""
    seen = model.dynamics.edges.sum(records.by_fold.counts.sum(axis=0))
    ratios = np.array([each.occupancy.sum(axis=0) for each in predictions])
    ratios *= (seen > 0) / np.maximum(seen, 1)
    weights = model.dynamics.edges.spread(ratios).take(records.cell)
    residuals = _residuals(model, records, predictions, name)
    starts = np.array([each.of(name).at_start for each in predictions])
    value, variance = _sum_with_variance(model, records, weights * residuals, starts)

    noise = np.mean([each.of(name).variance for each in predictions], axis=0)
    squared_ratios = (ratios**2).mean(axis=0)
    # A rare outcome may be missing from a pair's records, so each pair counts once more.
    variance += squared_ratios @ noise
    # A record also affects the other folds' policies, which the corrections' variance omits.
    variance += (FOLDS - 1) * (ratios.var(axis=0) * seen) @ noise

    squares = residuals**2 if records.count is None else residuals**2 * records.count
    skew = (squares @ residuals) * (seen @ (ratios**3).mean(axis=0))
    skew /= squares.sum() * (seen @ squared_ratios) or 1.0
    return value, math.sqrt(variance), float(skew)


def _residuals(model: Model, records: Records, predictions: list[Prediction], name: str) -> Floats:
    """r + γV̂(s′) − Q̂(s, a) of each record, by the fit that left it out.

    Under a horizon a record is evidence for every step, so V̂ and Q̂ are averaged over the steps at
    which the policy takes the record's pair.
    """
    dynamics, edges = model.dynamics, model.dynamics.edges
    following, predicted = np.zeros((2, FOLDS, edges.total))
    for fold, prediction in enumerate(predictions):
        values, shares = prediction.of(name), prediction.occupancy + np.finfo(float).tiny
        shares /= shares.sum(axis=0)
        predicted[fold] = edges.spread((shares * values.q).sum(axis=0))
        for share, next_values in zip(shares, values.following, strict=True):
            following[fold] += edges.spread(share) * next_values[dynamics.target]
    gains = np.array([each.of(name).gain for each in predictions])
    amounts, cell = records.amounts[name], records.cell
    if not model.timing.takes_time:
        by_edge: Floats = model.gamma * following - predicted - gains[:, None]
        return amounts + by_edge.take(cell)
    durations = records.amounts[DURATION]
    ahead = model.gamma**durations * following.take(cell) - predicted.take(cell)
    return np.asarray(amounts - gains[records.fold] * durations + ahead)


def _sum_with_variance(
    model: Model, records: Records, corrections: Floats, starts: Floats
) -> tuple[float, float]:
    """The doubly robust estimate and its variance.

    `corrections` has an entry for each record, and `starts` holds V̂ with shape (folds, states).
    The variance is taken between episodes if whole episodes form the folds, else between records.
    """
    weighted = corrections if records.count is None else corrections * records.count
    predicted, first = float((starts @ model.start).mean()), records.first_states
    if records.episode is None:
        return predicted + float(weighted.sum()), float(weighted @ corrections)
    by_episode = np.bincount(records.episode, weighted, 0 if first is None else len(first))
    episodes = len(by_episode)
    at_start = predicted if first is None else starts[np.arange(episodes) % FOLDS, first]
    estimates = at_start + episodes * by_episode
    return float(estimates.mean()), float(estimates.var(ddof=1)) / episodes
