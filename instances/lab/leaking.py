"""The leaking graph of Wang, Wang and Kakade (2021), in which only Q* is linear.

There are m states and m actions, and state i offers every action a ≠ i. Action a has a unit vector
v_a in d dimensions. With p = ⟨v_i, v_a⟩ + 1/2, the features are φ(i, a) = p·v_a. The hidden best
action a* (`star`) pays p and ends the episode. Any other action a pays −p/2, and leads to state a
with probability p; otherwise the episode ends, or "leaks". In the last layer every action pays
p·⟨v_a, v_star⟩. Then Q* = ⟨φ, v_star⟩.

The shrinking tree uses the same tables: where the graph continues with probability p, the tree
always continues, and multiplies every later reward by p.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from rlx.instances.lab import vectors
from rlx.instances.lab.certificate import TOLERANCE, Check, at_least, at_most, equal
from rlx.solvers.lab.design import Design
from rlx.solvers.lab.linear_q import LARGEST_P, LEAST_GAP, Geometry
from rlx.solvers.support.arrays import Bools, Floats, Ints, frozen
from rlx.solvers.support.progress import report


@cache
def gold_geometry(actions: int) -> Geometry:
    """The geometry of the first `actions` vectors of the Gold code in `vectors`."""
    overlaps = vectors.overlaps(actions)
    return Geometry(*map(frozen, (vectors.unit_vectors(actions), overlaps, overlaps + 0.5)))


@dataclass(frozen=True, eq=False)
class LinearValues:
    """The properties of Q* that the certificate checks, computed by backward induction."""

    residual: float
    """The largest |Q* − ⟨φ, v_star⟩|."""
    gaps: Floats
    """Each state's least positive gap, (layers, states)."""
    start_value: float


@dataclass(frozen=True, eq=False)
class Leaking:
    """The leaking graph. Its methods take `star`, the hidden best action a*."""

    geometry: Geometry
    horizon: int
    penalty: float = 0.5
    """An action other than a* pays −penalty·p. At 1/2 this makes Q* linear."""

    def outcome(
        self, star: int | Ints, layer: int | Ints, states: Ints, actions: Ints
    ) -> tuple[Floats, Floats]:
        """The mean reward, and the chance of going on to state a. All arguments broadcast."""
        p = self.geometry.p[states, actions]
        share, goes_on = self.effect(star, layer, actions)
        return p * share, p * goes_on

    def effect(self, star: int | Ints, layer: int | Ints, actions: Ints) -> tuple[Floats, Bools]:
        """Each action's reward divided by p, and whether the episode can continue after it.

        Neither depends on the state.
        """
        last, found = layer == self.horizon - 1, actions == star
        early = np.where(found, 1.0, -self.penalty)
        return np.where(last, self.geometry.overlaps[actions, star], early), np.logical_not(
            last | found
        )

    def solve(self, star: int) -> LinearValues:
        """Backward induction on m-by-m tables."""
        geometry = self.geometry
        every = np.arange(geometry.size)
        linear = geometry.p * (geometry.vectors @ geometry.vectors[star])
        gaps = np.zeros((self.horizon, geometry.size))
        residual, next_values = 0.0, np.zeros(geometry.size)
        for layer in reversed(range(self.horizon)):
            report("Checking the instance")
            rewards, going_on = self.outcome(star, layer, every[:, None], every)
            q = rewards + going_on * next_values
            residual = max(residual, _off_diagonal(np.abs(q - linear)).max())
            offered = _off_diagonal(q)
            values = offered.max(axis=1)
            behind = values[:, None] - offered
            gaps[: layer + 1] = np.where(behind > TOLERANCE, behind, np.inf).min(axis=1)
            if layer < self.horizon - 1 and np.array_equal(values, next_values):
                break  # Earlier layers have the same tables, and so the same values.
            next_values = values
        return LinearValues(residual, gaps, float(next_values.mean()))

    def shrunken_gap(self, star: int, solution: LinearValues) -> float:
        """The shrinking tree's least gap.

        A state's gap in the tree is its gap in the graph times the product of p along its path.
        """
        steps = self.geometry.p.copy()
        np.fill_diagonal(steps, np.inf)
        steps[:, star] = np.inf
        weights, least = np.ones(len(steps)), np.inf
        for gaps in solution.gaps:
            least = min(least, (weights * gaps).min())
            weights = (weights[:, None] * steps).min(axis=0)
        return float(least)

    def certificate(self, star: int, shrinking: bool = False) -> list[Check]:
        solution, p = self.solve(star), _off_diagonal(self.geometry.p)
        gap = at_least("min_gap", "smallest gap", solution.gaps.min(), LEAST_GAP)
        if shrinking:
            least = self.shrunken_gap(star, solution)
            shrunk = np.isclose(least * 4.0 ** (self.horizon - 1), gap.value, atol=TOLERANCE)
            gap = Check("min_gap", "smallest gap", least, "vanishing", bool(shrunk))
        overlap = np.abs(_off_diagonal(self.geometry.overlaps)).max()
        return [
            equal("residual", "Q* is linear: largest error of φ·θ", solution.residual, 0),
            gap,
            at_least("least_p", "smallest p", p.min(), 0.25),
            at_most("largest_p", "largest p", p.max(), LARGEST_P),
            at_most("overlap", "largest overlap of two vectors", overlap, 0.25),
            at_least("start_value", "value of the start", solution.start_value, 0.25),
        ]


def design_certificate(design: Design) -> list[Check]:
    """Check that the design is G-optimal: the largest φᵀΣ⁻¹φ over all pairs equals d.

    Σ is the covariance of the design's features. By Kiefer and Wolfowitz, d is the least possible.
    """
    geometry = design.geometry
    covariance = design.features.T @ design.features / design.size
    own = (geometry.vectors * np.linalg.solve(covariance, geometry.vectors.T).T).sum(axis=1)
    leverage = _off_diagonal(geometry.p**2 * own).max()
    return [equal("max_leverage", "largest leverage under the design", leverage, design.size)]


def largest_q_error(geometry: Geometry, stars: Ints, thetas: Floats) -> Floats:
    """For θ of (runs, layers, d), the largest |⟨φ, θ⟩ − Q*| over all pairs."""
    errors = np.abs((thetas - geometry.vectors[stars, None]) @ geometry.vectors.T)
    return np.asarray((errors * _largest_p(geometry)).max(axis=-1).round(12))


@cache
def _largest_p(geometry: Geometry) -> Floats:
    """Each action's largest p over the states that offer it, (actions)."""
    return np.asarray(_off_diagonal(geometry.p.T).max(axis=1))


def _off_diagonal(table: Floats) -> Floats:
    """The table (m, m) without its diagonal, (m, m − 1), as state i does not offer action i."""
    return np.asarray(table[~np.eye(len(table), dtype=np.bool_)].reshape(len(table), -1))
