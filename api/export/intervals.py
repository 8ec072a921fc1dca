"""The centre and the spread of independent draws, such as the runs of several seeds."""

import warnings
from functools import cache
from typing import NamedTuple

import numpy as np

from rlx.solvers.support.arrays import Floats
from rlx.solvers.support.parameters import Choice

CONFIDENCE = 0.95
QUANTILES = (0.1, 0.9)
"""The edges of a band of quantiles. They are interpolated between the two nearest runs."""

BAND_NAMES = {"interval": "mean, 95% interval", "quantiles": "median, 10% to 90%"}
"""What a legend calls each kind of band."""

BAND = Choice(
    "band",
    "Over seeds, draw the mean with its 95% interval, or the median with the 10% to 90% quantiles.",
    choices=tuple(BAND_NAMES),
)


class Interval(NamedTuple):
    centre: Floats
    low: Floats
    high: Floats


@np.errstate(all="ignore")
def mean_interval(draws: Floats) -> Interval:
    """The mean over the first axis, with its 95% confidence interval by Student's t.

    NaN stands for a missing draw. With fewer than two draws, the ends are NaN.
    """
    present = ~np.isnan(draws)
    count = present.sum(axis=0)
    mean = np.sum(draws, axis=0, where=present) / count
    variance = np.sum((draws - mean) ** 2, axis=0, where=present) / (count - 1)
    quantile = np.vectorize(lambda n: student_quantile(n - 1) if n > 1 else np.nan, [float])
    half = quantile(count) * np.sqrt(variance / count)
    return Interval(mean, mean - half, mean + half)


def band_of(draws: Floats, band: str, log: bool) -> Interval:
    """A curve and its band from `draws` of shape (runs, points), as `BAND` describes.

    A log axis cannot show 0, so with `log` the band ends no lower than the least positive draw.
    """
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        if band == "quantiles" and len(draws) > 1:
            edges = np.nanquantile(draws, QUANTILES, axis=0)
            # Interpolation gives NaN next to an infinite draw, so the nearest draw is used there.
            nearest = np.nanquantile(draws, QUANTILES, axis=0, method="nearest")
            edges = np.where(np.isnan(edges), nearest, edges)
            centre, low, high = np.nanmedian(draws, axis=0), edges[0], edges[1]
        else:
            centre, low, high = mean_interval(draws)
    if log:
        least = np.min(draws, axis=0, where=draws > 0, initial=np.inf)
        low = np.minimum(centre, np.maximum(low, least))
    return Interval(centre, low, high)


@cache
def student_quantile(freedom: int) -> float:
    """The t with P(|T| ≤ t) = 95%, where T is Student's t with ν = `freedom` degrees of freedom.

    It integrates numerically over θ, where T = √ν tan θ, whose density is ∝ cos^(ν−1) θ.
    """
    # Past 12/√ν that density is under e^−70.
    angles = np.linspace(0, min(np.pi / 2, 12 / np.sqrt(freedom)), 20_001)
    mass = np.cumsum(np.cos((angles[:-1] + angles[1:]) / 2) ** (freedom - 1))
    return float(np.sqrt(freedom) * np.tan(np.interp(CONFIDENCE * mass[-1], mass, angles[1:])))
