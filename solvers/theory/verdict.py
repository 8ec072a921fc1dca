"""Classifies a run as converging, oscillating and so on, and finds when it reached an accuracy.

The reference point is the regularised saddle, or the optimum if τ = 0. Φ is the potential of
proof.py, which behaves as the squared distance to that point.

A verdict looks at the peaks of the *distance* to the reference point, so that the trough of an
oscillation is not taken for progress. It compares three windows, each twice as long as the one
before:

    t/8 … t/4        t/4 … t/2        t/2 … t

The distance also falls at first in a run that will oscillate for ever. So a fall counts as
convergence only if it has lasted through whole oscillations, or if the saddle is locally stable.
"""

from typing import Literal

import numpy as np

from rlx.solvers.metrics.history import Summary
from rlx.solvers.running.phase import Phase
from rlx.solvers.support.arrays import Floats, Ints, Rows
from rlx.solvers.theory.stability import has_step_limit, step_limit

Verdict = Literal["too early", "converging", "converged", "oscillating", "stalled", "diverging"]

CONVERGED = 1e-8
"""A run has converged once Φ/Φ_0 is this small, or if τ = 0, once the squared error is."""
_LEAST_PHI = 1e-24
"""A Φ below this is rounding error."""
_FEWEST_STEPS = 16
"""With fewer, the first window is too short to have a peak."""
_FALLING, _RISING = 0.7, 2.0
"""A window's peak as a share of the one before, in a steady fall and in a steady rise."""
_LEVEL = 0.85
"""A peak that is at least this share of the one before is not falling."""
_FAR = 10.0
"""A run that is further off than this, and moving away, is diverging and not just orbiting."""
_STILL = 1e-6
"""A number that changes by less than this share of its size counts as constant."""
_PAIRS_JUDGED = 150
"""How many pairs of steps a verdict samples: enough to catch a peak in each window."""


def verdict(phase: Phase, low: Rows, high: Rows, row: Rows, first_phi: float) -> Verdict:
    """Judge the steps of a phase, up to `row`.

    `low` and `high` hold the least and the greatest of each field over short stretches of those
    steps. `first_phi` is Φ at step 0 of the whole run, since a later phase may begin with any Φ,
    however small.
    """
    if not (np.isfinite(row["value"]) and np.isfinite(row["lambda"]).all()):
        return "diverging"
    age, steps = high["t"] - phase.start, row["t"] - phase.start
    last_quarter, last_half = age >= steps * 3 / 4, age >= steps / 2
    if phase.regularisation.tau > 0:
        distance = np.sqrt(np.abs(high["phi"]) / max(first_phi, _LEAST_PHI))
        has_arrived = row["phi"] <= max(CONVERGED * first_phi, _LEAST_PHI)
    else:
        distance = high["error"]
        has_arrived = steps > 0 and distance[last_quarter].max() <= CONVERGED**0.5
    if has_arrived:
        return "converged"
    # A greedy policy may jump about, or stand still, while the estimates behind it improve.
    has_own_estimates = (
        phase.config.method.needs_samples or "residual" in phase.config.method.charts
    )
    if has_own_estimates or steps < _FEWEST_STEPS or len(age) < _FEWEST_STEPS:
        return "too early"
    least, most = (np.column_stack([rows["value"], rows["lambda"]]) for rows in (low, high))
    bottom, top = least[last_half].min(axis=0), most[last_half].max(axis=0)
    is_still = np.append(top - bottom, np.ptp(distance[last_half])) <= _STILL * np.append(
        np.abs(top), distance[-1]
    )
    if is_still.all():
        return "stalled"
    windows = [(age >= steps / k) & (age <= 2 * steps / k) for k in (8, 4, 2)]
    early, middle, last = (distance[window].max() for window in windows)
    latest = distance[last_quarter].max()
    if not latest <= max(_FAR, _RISING * middle):
        return "diverging"
    crossings = [_crossings(least[w], most[w], (bottom + top) / 2) for w in windows[1:]]
    swings = (np.minimum(*crossings) >= 2).any()
    steady = latest <= _LEVEL * last and last <= _FALLING * middle <= _FALLING**2 * early
    # Averaging shrinks the swings of any orbit, wherever its centre is.
    damped = swings and steady and phase.config.iterate == "last"
    if damped or (latest < last < middle and _attracts(phase)):
        return "converging"
    return "oscillating" if swings and latest >= _LEVEL * middle else "too early"


def judged_steps(start: int, last: int) -> Ints:
    """The steps that a verdict samples: consecutive pairs, so that a period of 2 shows."""
    spread = np.linspace(start, last, _PAIRS_JUDGED).astype(np.intp)
    return np.append(spread, np.minimum(spread + 1, last))


def _attracts(phase: Phase) -> bool:
    """Whether the method's theory says that runs near the saddle go to it."""
    if not (has_step_limit(phase.config) and phase.regularisation.tau > 0):
        return False
    return bool(phase.settings.eta < step_limit(phase.model, phase.settings))


def _crossings(low: Floats, high: Floats, levels: Floats) -> Ints:
    """For each column, a lower bound on how often it crosses its entry of `levels`."""
    above = np.stack([low, high], axis=1).reshape(-1, len(levels)) > levels
    return np.asarray(np.count_nonzero(np.diff(above, axis=0), axis=0))


def settling_step(summary: Summary, errors: Floats, accuracy: float) -> int | None:
    """The step from which each bucket's error has stayed within `accuracy`."""
    outside = np.flatnonzero(~(errors <= accuracy))
    since = outside[-1] + 1 if len(outside) else 0
    return int(summary.first["t"][since]) if since < len(summary.first) else None


def has_held(since: int, t: int) -> bool:
    """Whether a run has stayed within an accuracy since step `since` for too long to be luck.

    An oscillating run can be accurate for a while, so the run must stay for since/4 + 100 steps.
    """
    return t > 1.25 * since + 100
