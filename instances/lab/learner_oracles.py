"""The oracles for a user's own learner. Each serves one run, and takes plain Python numbers.

Each draws its hidden answer uniformly when it is made. Neither its public attributes nor its
refusals depend on that answer, and a refused call costs no budget. The screen's help shows each
class's docstring.

Calls that draw many samples use the instance's batched oracle. Single steps read the instance's
tables directly, which is about thirty times faster.
"""

import math
import operator
from numbers import Real
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from rlx.instances.lab.layered import Layered, dataset
from rlx.instances.lab.leaking import Leaking
from rlx.instances.lab.margin import node_features
from rlx.instances.lab.noisy_bit import ExampleOracle, NoisyBit
from rlx.instances.lab.ring import Ring
from rlx.instances.lab.tree import NeedleTree
from rlx.solvers.lab.binomial import draw_binomial
from rlx.solvers.lab.occam import predictions
from rlx.solvers.support.arrays import Floats
from rlx.solvers.support.errors import quoted

_RESET_FIRST = "no episode is under way: call reset() first."


class Refused(Exception):
    """An invalid call or answer by a learner.

    It is not an `RlxError`, so it is reported with the line of the learner's code that caused it.
    """


def _whole(name: str, given: Any, low: int, high: float) -> int:
    try:
        if low <= (value := operator.index(given)) <= high:
            return value
    except TypeError:
        pass
    limits = f"from {low:,} to {high:,}" if math.isfinite(high) else f"of at least {low}"
    shown = given if isinstance(given, Real | None) else quoted(given)
    raise Refused(f"{name} must be a whole number {limits}, not {shown}.")


class LearnerOracle:
    unit: ClassVar[str]
    """What the budget counts."""
    _hidden: Any

    def __init__(self, instance: Any, budget: int, random: np.random.Generator) -> None:
        self._budget = self._left = budget
        self._random = random
        # The learner gets a separate generator: it could rewind ours to find the hidden answer.
        self.rng = np.random.default_rng(random.integers(2**63))

    @property
    def budget(self) -> int:
        return self._budget

    @property
    def left(self) -> int:
        return self._left

    def _spend(self, amount: int) -> None:
        if amount > self._left:
            raise Refused(
                f"that would pass the budget of {self._budget:,} {self.unit}. "
                "A learner is run at several budgets, and oracle.left says what remains."
            )
        self._left -= amount

    def _read(self, answer: Any) -> Any:
        """Validate the learner's answer, and convert it to the form of `_hidden`."""
        raise NotImplementedError


def judge(oracle: LearnerOracle, answer: Any) -> tuple[bool, Any]:
    """Whether the answer is right, and what was hidden."""
    return bool(oracle._read(answer) == oracle._hidden), oracle._hidden


class ExampleDraws(LearnerOracle):
    """draw(count) costs count, and gives inputs (count, bits) and their labels, all 0 or 1.
    The label is a noisy copy of one of the first `hypotheses` bits. Return that bit's index.
    Also known: bits, hypotheses, noise."""

    unit = "examples"

    def __init__(self, instance: NoisyBit, budget: int, random: np.random.Generator) -> None:
        super().__init__(instance, budget, random)
        self._instance, self._hidden = instance, int(random.integers(instance.hypotheses))
        self.bits, self.hypotheses, self.noise = instance.bits, instance.hypotheses, instance.noise

    def draw(self, count: int) -> tuple[NDArray[np.int8], NDArray[np.int8]]:
        self._spend(count := _whole("count", count, 1, math.inf))
        packed, labels = ExampleOracle(self._instance, 1, count, self._random).draw(count)
        inputs = predictions(packed[0], self._instance.bits).astype(np.int8)
        inputs[:, [0, self._hidden]] = inputs[:, [self._hidden, 0]]
        return inputs, labels[0].astype(np.int8)

    def _read(self, answer: Any) -> int:
        return _whole("the hypothesis", answer, 0, self._instance.hypotheses - 1)


class RingEpisodes(LearnerOracle):
    """reset() costs 1, and gives an episode's first state. step(action) gives the reward and the
    next state, which is None at the end. In layer h the action (state + k[h]) % actions pays, for
    hidden offsets k. Return k as a list. Also known: states, actions, horizon."""

    unit = "episodes"

    def __init__(self, instance: Ring, budget: int, random: np.random.Generator) -> None:
        super().__init__(instance, budget, random)
        self._ring, self._state, self._layer = instance, 0, instance.horizon
        self._hidden = random.integers(instance.actions, size=instance.horizon).tolist()
        self.states, self.actions = instance.states, instance.actions
        self.horizon = instance.horizon

    def reset(self) -> int:
        self._spend(1)
        self._state, self._layer = int(self._random.random() * self._ring.states), 0
        return self._state

    def step(self, action: int) -> tuple[int, int | None]:
        ring = self._ring
        if self._layer == ring.horizon:
            raise Refused(_RESET_FIRST)
        shifted = _whole("action", action, 0, ring.actions - 1) - self._hidden[self._layer]
        coin = int(self._random.random() < 0.5)
        reward, self._state = ring.move(self._state, shifted % ring.actions, coin)
        self._layer += 1
        return reward, self._state if self._layer < ring.horizon else None

    def _read(self, answer: Any) -> list[int]:
        ring = self._ring
        if not isinstance(answer, list | tuple | np.ndarray) or len(answer) != ring.horizon:
            raise Refused(f"it must be a list of {ring.horizon} offsets, not {quoted(answer)}.")
        return [_whole("each offset", each, 0, ring.actions - 1) for each in answer]


class _Tree(LearnerOracle):
    def __init__(self, instance: NeedleTree, budget: int, random: np.random.Generator) -> None:
        super().__init__(instance, budget, random)
        self._tree, self._hidden = instance, int(random.integers(instance.leaves))
        self._actions = self.actions = instance.actions
        self._horizon = self.horizon = instance.horizon

    def _read(self, answer: Any) -> int:
        return _whole("the leaf", answer, 0, self._tree.leaves - 1)


class TreeQueries(_Tree):
    """query(layer, state, action) costs 1, and gives the reward and the next state. Each layer
    numbers its states from 0, the next state is actions * state + action, and the states after the
    last layer are the leaves. Return the leaf that pays 1. Also known: actions, horizon."""

    unit = "queries"

    def __init__(self, instance: NeedleTree, budget: int, random: np.random.Generator) -> None:
        super().__init__(instance, budget, random)
        self._rewards: dict[int, Floats] = {}

    def query(self, layer: int, state: int, action: int) -> tuple[float, int]:
        layer = _whole("layer", layer, 0, self._horizon - 1)
        state = _whole("state", state, 0, self._actions**layer - 1)
        action = _whole("action", action, 0, self._actions - 1)
        self._spend(1)
        if layer not in self._rewards:
            self._rewards[layer] = self._tree.layer_rewards(np.array([self._hidden]), layer)[0]
        return self._rewards[layer].item(state, action), self._actions * state + action


class FeaturedTreeQueries(TreeQueries):
    __doc__ = f"{TreeQueries.__doc__} features[layer][state, action] is φ."

    def __init__(self, instance: NeedleTree, budget: int, random: np.random.Generator) -> None:
        super().__init__(instance, budget, random)
        self.features = tuple(map(node_features, range(instance.horizon)))


class Demonstrations(_Tree):
    """demonstrate() costs 1, and gives two lists: the expert's state in each layer, and its label
    there, which is wrong with probability `noise`. Each layer numbers its states from 0, and the
    next state is actions * state + action. Return the leaf. Also known: actions, horizon, noise."""

    unit = "demonstrations"

    def __init__(
        self, instance: tuple[NeedleTree, float], budget: int, random: np.random.Generator
    ) -> None:
        super().__init__(instance[0], budget, random)
        self._noise = self.noise = instance[1]
        self._path = [self._hidden // self._actions**k for k in range(self._horizon, -1, -1)]

    def demonstrate(self) -> tuple[list[int], list[int]]:
        self._spend(1)
        moves = zip(self._path[1:], self._random.random(self._horizon).tolist(), strict=True)
        labels = [(state + (draw < self._noise)) % self._actions for state, draw in moves]
        return self._path[:-1], labels


class Samples(LearnerOracle):
    """sample(count) costs count. It samples every covered pair count times in every layer, and
    gives the mean rewards (layers, pairs). Return an estimate of the start's value, which is right
    if it is nearer to the true one of the two `values`. Also known: horizon, features (pairs, d),
    next_features (pairs, actions, d), start_features (actions, d)."""

    unit = "samples a pair"

    def __init__(
        self, instance: tuple[Layered, Layered], budget: int, random: np.random.Generator
    ) -> None:
        super().__init__(instance, budget, random)
        world = int(random.integers(2))
        self._instance, public = instance[world], instance[0]
        self._values = self.values = tuple(round(each.start_value, 12) for each in instance)
        self._hidden = f"world {world}"
        self.horizon = len(public.rewards)
        self.features, self.next_features, self.start_features = public.public_features()

    def sample(self, count: int) -> Floats:
        self._spend(count := _whole("count", count, 1, math.inf))
        return np.asarray(dataset(self._instance, 1, count, self._random).reward_sums[0] / count)

    def _read(self, answer: Any) -> str:
        if not isinstance(answer, Real) or not math.isfinite(answer):
            raise Refused(f"the estimate must be a finite number, not {quoted(answer)}.")
        return f"world {int(float(answer) > sum(self._values) / 2)}"


class _LinearQ(LearnerOracle):
    def __init__(self, instance: Leaking, budget: int, random: np.random.Generator) -> None:
        super().__init__(instance, budget, random)
        geometry = instance.geometry
        self._p, self._most, self._last = geometry.p, geometry.size - 1, instance.horizon - 1
        self._hidden = int(random.integers(geometry.size))
        every = np.arange(geometry.size)
        self._effects = [instance.effect(self._hidden, layer, every) for layer in (0, self._last)]
        self.actions, self.horizon = geometry.size, instance.horizon
        self.vectors, self.p = geometry.vectors, geometry.p

    def _offered(self, state: int, action: Any) -> int:
        if (checked := _whole("action", action, 0, self._most)) == state:
            raise Refused(f"state {state} does not offer action {state}.")
        return checked

    def _outcome(self, layer: int, state: int, action: int) -> tuple[float, float]:
        """The mean reward and the probability of continuing, as `Leaking.outcome` for one pair."""
        shares, goes_on = self._effects[layer == self._last]
        p = self._p.item(state, action)
        return p * shares.item(action), p * goes_on.item(action)

    def _read(self, answer: Any) -> int:
        return _whole("the action", answer, 0, self._most)


_LINEAR_Q = """ State i offers every action but i. Return the best action, a*.
    Also known: actions, horizon, vectors, p; φ(i, a) is p[i, a] * vectors[a]."""


class ShrinkingQueries(_LinearQ):
    __doc__ = f"""query(path, action, repeats=1) costs repeats, and gives the mean reward. A path
    is a list: the start state, then the actions so far, each of which names the next state. The
    product of p along it scales the reward and φ.{_LINEAR_Q}"""

    unit = "queries"

    def query(self, path: list[int], action: int, repeats: int = 1) -> float:
        if not 0 <= (layer := len(path := list(path)) - 1) <= self._last:
            raise Refused(f"a path has from 1 to {self._last + 1} entries, not {len(path)}.")
        state, weight = _whole("the start state", path[0], 0, self._most), 1.0
        # A path through a* is answered too: a refusal would test all its actions for free.
        for entry in path[1:]:
            state, before = self._offered(state, entry), state
            weight *= self._p.item(before, state)
        action = self._offered(state, action)
        self._spend(repeats := _whole("repeats", repeats, 1, math.inf))
        mean = weight * self._outcome(layer, state, action)[0]
        if layer < self._last:
            return mean
        return 2 * int(draw_binomial(self._random, repeats, (1 + mean) / 2)) / repeats - 1


class GraphEpisodes(_LinearQ):
    __doc__ = f"""reset() costs 1, and gives an episode's first state. step(action) gives the
    reward and the next state, which is None at the end.{_LINEAR_Q}"""

    unit = "episodes"
    _state: int | None = None

    def reset(self) -> int:
        self._spend(1)
        self._state, self._layer = int(self._random.random() * (self._most + 1)), 0
        return self._state

    def step(self, action: int) -> tuple[float, int | None]:
        if self._state is None:
            raise Refused(_RESET_FIRST)
        action = self._offered(self._state, action)
        reward, going_on = self._outcome(self._layer, self._state, action)
        self._state = action if self._random.random() < going_on else None
        self._layer += 1
        return reward, self._state


class GraphQueries(_LinearQ):
    __doc__ = f"""query(layer, state, action, repeats=1) costs repeats. It gives the reward, and
    how many of the repeats went on to the state `action` instead of ending.{_LINEAR_Q}"""

    unit = "queries"

    def query(self, layer: int, state: int, action: int, repeats: int = 1) -> tuple[float, int]:
        layer, state = _whole("layer", layer, 0, self._last), _whole("state", state, 0, self._most)
        action = self._offered(state, action)
        self._spend(repeats := _whole("repeats", repeats, 1, math.inf))
        reward, going_on = self._outcome(layer, state, action)
        return reward, int(draw_binomial(self._random, repeats, going_on)) if going_on else 0
