"""The balanced tree in which entering one hidden leaf pays 1."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from rlx.instances.lab.certificate import Check, equal
from rlx.instances.lab.counting import MOST_REPEATS, RequestCounter, aligned, one_within, within
from rlx.solvers.lab.supervised import clone
from rlx.solvers.support.arrays import Floats, Ints
from rlx.solvers.support.errors import InputError


@dataclass(frozen=True, eq=False)
class NeedleTree:
    """The structure of the tree, which is the same whichever leaf pays.

    Its methods take `hidden` (runs), the paying leaf of each run, counted from the left.
    """

    children: Ints
    """The node that each action leads to, (decision states, actions)."""
    layers: tuple[Ints, ...]
    """The nodes at each depth; the last are the leaves."""
    bonus: float = 0.0
    """An extra reward for action 0, in every state."""

    @property
    def actions(self) -> int:
        return int(self.children.shape[1])

    @property
    def horizon(self) -> int:
        return len(self.layers) - 1

    @property
    def leaves(self) -> int:
        return len(self.layers[-1])

    def reward(self, hidden: Ints, states: Ints, actions: Ints) -> Floats:
        """The reward of each state-action pair. The three arguments broadcast together."""
        found = self.children[states, actions] == self.layers[-1][hidden]
        return np.asarray(found + self.bonus * (actions == 0))

    def layer_rewards(self, hidden: Ints, layer: int) -> Floats:
        """The rewards of one layer, (runs, states, actions)."""
        states = self.layers[layer][:, None]
        return self.reward(hidden[:, None, None], states, np.arange(self.actions))

    def optimal_q(self, hidden: Ints) -> list[Floats]:
        """Q* of each layer, (runs, states, actions)."""
        q: list[Floats] = []
        next_values = np.zeros((len(hidden), self.leaves))
        for layer in reversed(range(self.horizon)):
            below = self.children[self.layers[layer]] - self.layers[layer + 1][0]
            q.insert(0, self.layer_rewards(hidden, layer) + next_values[:, below])
            next_values = q[0].max(axis=-1)
        return q

    def path_values(self, hidden: int) -> Floats:
        """The return of the path to each leaf."""
        totals = np.zeros(1)
        for layer in range(self.horizon):
            totals = (totals[:, None] + self.layer_rewards(np.array([hidden]), layer)[0]).ravel()
        return totals

    def certificate(self, hidden: int, actions: int, horizon: int) -> list[Check]:
        leaves, values = actions**horizon, self.path_values(hidden)
        deciding = (leaves - 1) // (actions - 1)
        return [
            equal("leaves", "leaves", self.leaves, leaves),
            equal("decision_states", "states with a choice", len(self.children), deciding),
            equal("nodes", "nodes", sum(map(len, self.layers)), leaves + deciding),
            equal("rewarding_leaves", "leaves that pay", int(np.count_nonzero(values)), 1),
            equal("start_value", "optimal value", self.optimal_q(np.array([hidden]))[0].max(), 1),
            equal(
                "other_paths",
                "value of the best other path",
                np.abs(np.delete(values, hidden)).max(),
                0,
            ),
        ]


@cache
def needle_tree(actions: int, horizon: int, bonus: float = 0.0) -> NeedleTree:
    import networkx as nx

    graph = nx.balanced_tree(actions, horizon, create_using=nx.DiGraph)
    children = np.array([sorted(graph[node]) for node in graph if graph[node]])
    layers = tuple(np.array(sorted(layer)) for layer in nx.bfs_layers(graph, 0))
    return NeedleTree(children, layers, bonus)


class TreeOracle:
    """A generative model: it gives the reward and next node of any node and action."""

    def __init__(self, tree: NeedleTree, hidden: Ints, budget: int) -> None:
        self._tree, self._hidden = tree, hidden
        self.runs, self.actions, self.horizon = len(hidden), tree.actions, tree.horizon
        self.queries = RequestCounter("queries", self.runs, budget)

    def query(self, layer: int, states: Ints, actions: Ints) -> tuple[Floats, Ints]:
        tree, hidden = self._tree, self._hidden[:, None]
        nodes = tree.layers[self._layer(layer)]
        states = within(f"states of layer {layer}", states, nodes[0], nodes[-1])
        actions = within("actions", actions, 0, tree.actions - 1)
        _, states, actions = aligned(2, hidden, states, actions)
        if len(states) != len(hidden):
            raise InputError(f"Give one row of queries for each run: {len(hidden)} rows.")
        self.queries.spend(states.shape[1])
        return tree.reward(hidden, states, actions), tree.children[states, actions]

    def _layer(self, layer: int) -> int:
        return one_within("layer", layer, 0, self._tree.horizon - 1)


class Expert(TreeOracle):
    """Gives optimal actions as labels, and no rewards: its budget of queries is 0."""

    def __init__(
        self, tree: NeedleTree, hidden: Ints, budget: int, noise: float, random: np.random.Generator
    ) -> None:
        super().__init__(tree, hidden, budget=0)
        self._noise, self._random = noise, random
        self.labels = RequestCounter("labels", self.runs, budget)

    @cached_property
    def _policy(self) -> list[Ints]:
        return [q.argmax(axis=-1) for q in self._tree.optimal_q(self._hidden)]

    def label(self, layer: int) -> Ints:
        """The optimal action in every state of the layer, (runs, states)."""
        self.labels.spend(len(self._tree.layers[self._layer(layer)]))
        return np.array(self._policy[layer])

    def demonstrate(self, count: int) -> tuple[Ints, Ints]:
        """The expert's states and its labels there, both (runs, count, layers).

        The states always lie on the path to the hidden leaf, whatever noise does to the labels.
        """
        count = one_within("count", count, 1, MOST_REPEATS)
        self.labels.spend(count * self.horizon)
        # The actions on the way to a leaf are the digits of its number.
        widths = self.actions ** np.arange(self.horizon + 1)
        places = self._hidden[:, None, None] // widths[::-1]
        flipped = self._random.random((self.runs, count, self.horizon)) < self._noise
        labels = (places[..., 1:] + flipped) % self.actions
        first_nodes = (widths[:-1] - 1) // (self.actions - 1)
        return np.broadcast_to(first_nodes + places[..., :-1], labels.shape), labels


def expert_certificate(tree: NeedleTree, hidden: int, expert: Expert) -> list[Check]:
    """Check that cloning one demonstration of a noiseless `expert` reaches the paying leaf."""
    leaf = clone(*expert.demonstrate(1), tree.actions, np.array([1]))[0, 0]
    return [
        equal(
            "expert_value", "value of an expert without noise", tree.path_values(hidden)[leaf], 1
        ),
        equal("labels", "labels in one demonstration", int(expert.labels.used[0]), tree.horizon),
        equal("reward_queries", "rewards queried", int(expert.queries.used[0]), 0),
    ]
