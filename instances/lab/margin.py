"""The binary needle tree, with features in which its optimal policy is linear with a margin.

In each layer the optimal action at node j maximises the score θ·φ(j, a). The features φ are known,
and the weights θ depend on the hidden leaf.
"""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from rlx.instances.lab.certificate import Check, at_least, equal
from rlx.instances.lab.tree import NeedleTree, needle_tree
from rlx.instances.lab.vectors import DIMENSION, unit_vectors
from rlx.solvers.support.arrays import Floats, frozen

MARGIN = 6 / math.sqrt(178)
"""The least amount by which the best action's score exceeds the other's, under `LinearPolicy`."""


def margin_tree(horizon: int) -> NeedleTree:
    """The binary needle tree in which action 0 also pays a bonus of 1/(2H).

    The bonus makes each state's optimal action unique, and adds at most 1/2 along a path.
    """
    return needle_tree(2, horizon, bonus=1 / (2 * horizon))


def node_inputs(layer: int) -> Floats:
    """φ(j, 1) for each node j of a layer, (nodes, 33). φ(j, 0) is its negative."""
    return np.column_stack((unit_vectors(2**layer), np.ones(2**layer))) / math.sqrt(2)


@cache
def node_features(layer: int) -> Floats:
    """φ, (nodes, actions, 33)."""
    return frozen(np.stack((-node_inputs(layer), node_inputs(layer)), axis=1))


@dataclass(frozen=True, eq=False)
class LinearPolicy:
    """The weights θ of each layer with which the argmax of θ·φ leads to the leaf `hidden`."""

    tree: NeedleTree
    hidden: int
    threshold: float = 5 / 8
    """Halfway between ⟨v, v⟩ = 1 and 1/4, the largest inner product of two different vectors."""

    def inputs(self, layer: int) -> Floats:
        return node_inputs(layer)

    def theta(self, layer: int) -> Floats:
        node, action = divmod(self.hidden >> (self.tree.horizon - 1 - layer), 2)
        direction = unit_vectors(node + 1)[node] if action else np.zeros(DIMENSION)
        theta = np.append(direction, -self.threshold)
        return np.asarray(theta / math.hypot(action, self.threshold))

    def certificate(self) -> list[Check]:
        layers = range(self.tree.horizon)
        q = np.concatenate([each[0] for each in self.tree.optimal_q(np.array([self.hidden]))])
        scores = np.concatenate([self.inputs(layer) @ self.theta(layer) for layer in layers])
        margins = 2 * scores * np.sign(q[:, 1] - q[:, 0])
        vectors = np.vstack([*map(self.inputs, layers), *map(self.theta, layers)])
        norms = np.linalg.norm(vectors, axis=1)
        values = self.tree.path_values(self.hidden)
        zeros = len(layers) - self.hidden.bit_count()
        return [
            equal("norms", "length of each φ and θ", norms[np.abs(norms - 1).argmax()], 1),
            equal(
                "misjudged_states",
                "states where θ picks the wrong action",
                int((margins <= 0).sum()),
                0,
            ),
            at_least("margin", "smallest margin", margins.min(), MARGIN),
            equal("feature_leak", "change in φ with the hidden leaf", self._feature_change(), 0),
            equal("min_gap", "smallest gap", np.abs(q[:, 1] - q[:, 0]).min(), 0.5 / len(layers)),
            equal("start_value", "optimal value", q[0].max(), 1 + zeros / (2 * len(layers))),
            at_least(
                "other_paths",
                "smallest loss of another path",
                q[0].max() - np.delete(values, self.hidden).max(),
                0.5,
            ),
        ]

    def _feature_change(self) -> float:
        """The most that a feature changes when one action of the hidden path is flipped."""
        layers = range(self.tree.horizon)
        others = [type(self)(self.tree, self.hidden ^ 1 << turn) for turn in layers]
        return max(
            float(np.abs(other.inputs(layer) - self.inputs(layer)).max())
            for other in others
            for layer in layers
        )
