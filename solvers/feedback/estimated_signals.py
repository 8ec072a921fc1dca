"""The reward and the budgets' signals as a learner may know them.

The learner knows what each transition pays, but not its probability. So an amount that depends on
the next state is known only as the mean of its draws, and so is the terminal value that follows the
last step of a horizon.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property

import numpy as np

from rlx.solvers.feedback.counts import Counts
from rlx.solvers.feedback.simulator import simulator_of
from rlx.solvers.problem.model import Model
from rlx.solvers.problem.problem import Problem
from rlx.solvers.support.arrays import Floats, frozen, ranges
from rlx.solvers.support.cache import per_model


class KnownSignals:
    """What a learner knows of the objectives (the reward, then each constraint's signal g).

    Arrays have a row for each objective, and either a column for each pair or a single column.
    """

    def __init__(self, model: Model) -> None:
        self._simulator = simulator = simulator_of(model)
        true, live, branches = model.problem.objectives, simulator.live_pairs, simulator.branches
        signs = [model.objective, *((each.signal, each.sign) for each in model.constraints)]
        has_horizon = model.criterion.has_steps
        terminal = model.timing.terminal_values if has_horizon else {}
        self._last = simulator.stages.at(model.criterion.stages - 1)
        self.known = true.copy()
        """Each objective without the parts that depend on the next state."""
        self.worst, self.best = true.min(axis=1, keepdims=True), true.max(axis=1, keepdims=True)
        """The least and the most that any transition pays."""
        self.random: list[tuple[int, float, int]] = []
        """The objectives that depend on the branch: their row, sign and place in `Counts.sums`."""
        self._terminal: dict[int, Floats] = {}
        """The discounted terminal values of the objectives that have some at the horizon."""
        for index, (name, sign) in enumerate(signs):
            if name not in branches.signals and name not in terminal:
                continue
            pair, row = simulator.model_pair, np.arange(len(simulator.model_pair))
            sizes, firsts = branches.of_pair.sizes[pair], branches.of_pair.starts[pair]
            unit = model.process.unit_signal
            budget_per_step = (
                0.0 if index == 0 or unit is None else model.bounds[index - 1] * float(unit)
            )
            paid = (
                sign * model.paid(name, row.repeat(sizes), ranges(firsts, sizes)) - budget_per_step
            )
            is_random = name in branches.signals
            deterministic = simulator.by_pair(paid[sizes.cumsum() - 1])
            self.known[index, live] = 0.0 - budget_per_step if is_random else deterministic[live]
            ended = ~live
            if name in terminal:
                self._terminal[index] = model.gamma * sign * terminal[name]
                ended[self._last] = False
            amounts = np.append(paid, true[index, ended])
            self.worst[index], self.best[index] = amounts.min(), amounts.max()
            if is_random:
                self.random.append((index, sign, list(branches.signals).index(name)))
        self.range = self.best - self.worst
        self.untried = np.where(live, self.best, true)
        """What a pair is taken to pay before its first draw."""
        for index, values in self._terminal.items():
            self.untried[index, self._last] += values.max() * live[self._last]
            self.range[index] += np.ptp(values)

    @property
    def are_exact(self) -> bool:
        """Whether no objective depends on the next state."""
        return not self.random and not self._terminal

    @cached_property
    def before_any_draw(self) -> Floats:
        """The known objectives, and for the others the most that any transition pays."""
        hidden = {*self._terminal, *(index for index, _, _ in self.random)}
        is_hidden = np.isin(np.arange(len(self.known)), list(hidden))
        return np.where(is_hidden[:, None], self.untried, self.known)

    def estimated(self, counts: Counts) -> Floats:
        """The objectives, of shape (..., objectives, pairs), for the pairs that have been tried."""
        if self.are_exact:
            return self.known
        simulator, tried = self._simulator, np.maximum(counts.by_row, 1)
        return self.with_means(
            [sums / tried for sums in counts.sums],
            lambda values: simulator.edges.sum(counts.by_edge * values[simulator.target]) / tried,
        )

    def with_means(self, means: list[Floats], mean_ahead: Callable[[Floats], Floats]) -> Floats:
        """The objectives, given each row's mean of each signal that depends on the branch.

        `mean_ahead` takes values by state, and gives each row's mean at its next state.
        """
        simulator, objectives = self._simulator, self.known
        is_last = np.arange(simulator.pair_count) >= self._last.start
        parts = [(index, sign * means[place], True) for index, sign, place in self.random]
        at_horizon = [(index, mean_ahead(v), is_last) for index, v in self._terminal.items()]
        for index, by_row, counts_here in (*parts, *at_horizon):
            if objectives is self.known:
                objectives = np.tile(self.known, (*by_row.shape[:-1], 1, 1))
            objectives[..., index, :] += simulator.by_pair(by_row * simulator.live) * counts_here
        return objectives


@per_model
def known_signals(model: Model) -> KnownSignals:
    return KnownSignals(model)


def with_objectives(problem: Problem, objectives: Floats) -> Problem:
    return replace(problem, objectives=frozen(objectives))
