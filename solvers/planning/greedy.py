"""Picks the best state-action pair of each state, and keeps the present one where they tie.

A *choice* is a deterministic policy: the index of the chosen pair in each state.
"""

import numpy as np

from rlx.solvers.support.arrays import EPSILON, Floats, Ints, ranges
from rlx.solvers.support.segments import Segments

TIE = 8 * EPSILON
"""Actions whose values differ by less than this share of the state's value count as tied."""
SEARCHING = "Finding the best policy"
"""What progress reports call the work of this package."""
_MOST_ACTIONS_TO_SCAN = 12
"""Up to here, a pass for each action is the quickest way to find the best."""


def most_rounds(pairs: Segments) -> int:
    """The limit on policy iteration's rounds. A dozen are usual; a corridor needs one a state."""
    return 200 + pairs.count


def greedy(
    pairs: Segments, q: Floats, choice: Ints, tolerance: Floats | float, best: Floats | None = None
) -> Ints:
    """For each state the pair with the highest Q, if it beats `choice` by more than `tolerance`.

    Returns the array `choice` itself if no state changes. `best` is the highest Q, if known.
    """
    best = pairs.max(q) if best is None else best
    changing = np.flatnonzero(best - q.take(choice) > tolerance)
    if not len(changing):
        return choice
    choice, best, found = choice.copy(), best.take(changing), pairs.starts.take(changing)
    if pairs.widest > _MOST_ACTIONS_TO_SCAN:
        sizes = pairs.sizes.take(changing)
        candidates = ranges(found, sizes)
        winners = np.flatnonzero(q.take(candidates) == best.repeat(sizes))[::-1]
        choice[changing.repeat(sizes)[winners]] = candidates[winners]
        return choice
    for _ in range(pairs.widest - 1):
        found += q.take(found) != best
    choice[changing] = found
    return choice
