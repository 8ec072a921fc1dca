"""Observed transitions, from which a model's probabilities were counted."""

from collections.abc import Mapping
from dataclasses import dataclass

from rlx.solvers.support.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Log:
    """Equally long arrays, with one entry for each record. States and actions index the labels."""

    state: Ints
    action: Ints
    target: Ints
    signals: Mapping[str, Floats]
    """Each signal's observed amounts, as the user gave them: a cost is not negated."""
    episode: Ints | None = None
    """Numbered from 0. An episode's records are consecutive, and in the order of time."""
    count: Ints | None = None
    """How often each record was seen, if more than once."""
