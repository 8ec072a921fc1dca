"""The lab's hard instances as ordinary models, which any method can be run on.

Each has the horizon H. Its hidden answer is the one that the lab draws for the same seed. The
instances are imported when they are built, so that other models do not wait for them.
"""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from rlx.instances.builtin.family import Family
from rlx.instances.draft import REWARD
from rlx.instances.edges import draft_from_edges
from rlx.instances.lab.seeds import SEED, hidden_answer
from rlx.instances.question import apply_question
from rlx.solvers.criteria import Criterion
from rlx.solvers.problem.layout import Layout
from rlx.solvers.problem.model import Model
from rlx.solvers.support.errors import InputError
from rlx.solvers.support.parameters import Choice, Whole

if TYPE_CHECKING:
    from rlx.instances.lab.tree import NeedleTree

MOST_LEAVES = 4096
"""The same limit as in the lab. A finite-horizon policy takes memory for each state and step."""


def _tree_model(tree: "NeedleTree", seed: int, criterion: Criterion) -> Model:
    state, action = np.indices(tree.children.shape).reshape(2, -1)
    reward = tree.reward(np.array(hidden_answer(seed, tree.leaves)), state, action)
    draft = draft_from_edges(state, action, tree.children.ravel(), 1, {REWARD: reward})
    draft = replace(draft, layout=Layout("tree", tree.actions))
    return apply_question(draft, {**criterion.options, "start": "0"})


def _needle(A: int, H: int, seed: int, criterion: Criterion) -> Model:
    from rlx.instances.lab.tree import needle_tree

    if A**H > MOST_LEAVES:
        raise InputError(f"A = {A} and H = {H} make {A**H:,} leaves; the limit is {MOST_LEAVES:,}.")
    return _tree_model(needle_tree(A, H), seed, criterion)


def _linear_policy(H: int, seed: int, criterion: Criterion) -> Model:
    from rlx.instances.lab.margin import margin_tree

    return _tree_model(margin_tree(H), seed, criterion)


def _offline(d: int, H: int, world: int, criterion: Criterion) -> Model:
    """The layered instance, with states labelled (layer, name).

    A random reward of ±1 in the last layer becomes a transition to the state `heads` or `tails`.
    """
    from rlx.instances.lab import layered

    k = d // 2
    instance = layered.hard(k, H, world * layered.coin_mean(k, H))
    names = [*(f"s{index + 1}" for index in range(k)), "x"]
    edges: list[tuple[str, str, str, float, float]] = []
    for layer, state, action in np.ndindex(H, k + 1, 2):
        pair, mean = (
            (f"({layer}, {names[state]})", layered.ACTIONS[action]),
            instance.rewards.item(layer, state),
        )
        if layer < H - 1:
            edges.append((*pair, f"({layer + 1}, {names[instance.moves[state, action]]})", 1, mean))
        elif names[state] == "x":
            edges.append((*pair, "end", 1, mean))
        else:
            edges += [(*pair, "heads", (1 + mean) / 2, 1), (*pair, "tails", (1 - mean) / 2, -1)]
    source, taken, target, probability, reward = zip(*edges, strict=True)
    draft = draft_from_edges(source, taken, target, probability, {REWARD: reward})
    return apply_question(draft, {**criterion.options, "start": "(0, x)"})


def _linear_q(m: int, H: int, seed: int, criterion: Criterion) -> Model:
    """The leaking graph. A state is labelled (layer, i), and every episode finishes in `end`."""
    from rlx.instances.lab.leaking import Leaking, gold_geometry

    layer, state, action = np.nonzero(np.tile(~np.eye(m, dtype=np.bool_), (H, 1, 1)))
    instance = Leaking(gold_geometry(m), H)
    reward, going_on = instance.outcome(hidden_answer(seed, m), layer, state, action)
    labels = np.array([f"({h}, {i})" for h, i in np.ndindex(H, m)])
    every, on = np.arange(len(layer)), np.flatnonzero(going_on)
    pair = np.concatenate((every, on))
    target = np.concatenate((np.full(len(every), "end"), labels[(layer[on] + 1) * m + action[on]]))
    probability = np.concatenate((1 - going_on, going_on[on]))
    source = labels[layer * m + state]
    draft = draft_from_edges(
        source[pair], action[pair], target, probability, {REWARD: reward[pair]}
    )
    return apply_question(
        draft, {**criterion.options, "start": dict.fromkeys(labels[:m].tolist(), 1 / m)}
    )


FAMILIES = (
    Family(
        "needle",
        "The lab's tree: one hidden leaf of A^H pays 1, and nothing points to it.",
        (
            Whole("A", "The number of actions at each node.", 2, low=2, high=5),
            Whole("H", "The depth of the tree, which is the horizon.", 5, low=1, high=12),
            SEED,
        ),
        _needle,
        horizon="H",
    ),
    Family(
        "linear-policy",
        "The lab's binary needle tree, in which action 0 also pays 1/(2H) everywhere.",
        (Whole("H", "The depth of the tree, which is the horizon.", 5, low=2, high=11), SEED),
        _linear_policy,
        horizon="H",
    ),
    Family(
        "offline",
        "The lab's layers, in which a slight bias of the last coins decides the start's value.",
        (
            Whole("d", "Each layer has d/2 states beside x.", 8, low=4, high=32, stride=2),
            Whole("H", "The number of layers, which is the horizon.", 4, low=2, high=20),
            Choice("world", "The value of the start.", 1, choices=(0, 1)),
        ),
        _offline,
        horizon="H",
    ),
    Family(
        "linear-q",
        "The lab's leaking graph: one hidden action of m pays, and any other may end the episode.",
        (
            Choice("m", "The number of actions, and of states in a layer.", 64, choices=(64, 128)),
            Whole("H", "The number of layers, which is the horizon.", 3, low=2, high=20),
            SEED,
        ),
        _linear_q,
        horizon="H",
    ),
)
