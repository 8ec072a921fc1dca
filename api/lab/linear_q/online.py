"""Setting (b): episodes on the leaking graph."""

from typing import ClassVar

import numpy as np

from rlx.export.chart import Chart
from rlx.export.text import number
from rlx.instances.lab.certificate import Check
from rlx.instances.lab.leaking_oracles import OnlineOracle, OnlineStep
from rlx.instances.lab.learner_oracles import GraphEpisodes
from rlx.lab.curves import LabNumber, bound, chance_chart, measured, simulated, spaced, upper
from rlx.lab.estimates import Estimates, Outcomes, Trials
from rlx.lab.experiment import LearnerTask
from rlx.lab.linear_q.study import PACKING, LinearQ
from rlx.lab.pictures import Candidates, Description, EpisodePath, RunStep, SteppedRun
from rlx.solvers.lab.linear_q import PREFERENCES, ActionElimination, online_ceiling
from rlx.solvers.support.parameters import Values

_LEARNERS = {
    "survivor": 'The learner "survivor" prefers the new actions with the largest p.',
    "random": 'The learner "random" tries new actions in a random order.',
}


class OnlineSetting(LinearQ):
    LEARNERS = tuple(PREFERENCES)
    BUDGET: ClassVar[Values] = {"symbol": "episodes", "high": 2000}

    def __init__(self, values: Values, seed: int) -> None:
        super().__init__(values, seed)
        self.budgets = spaced(0, max(self.budget, self.m // 2), 9, self.budget)

    def certificate(self) -> list[Check]:
        return self.instance.certificate(self.star)

    def own_simulation(self) -> Trials:
        return Trials(self._trial, self.runs)

    def _trial(self, runs: int, random: np.random.Generator) -> Outcomes:
        stars, won = random.integers(self.m, size=runs), {}
        for name, preference in PREFERENCES.items():
            oracle = OnlineOracle(self.instance, stars, self.budgets[-1], random)
            answers = ActionElimination(oracle, preference(oracle, random)).answers(self.budgets)
            won[name] = answers == stars[:, None]
        return won

    def _ceiling(self, episodes: int) -> float:
        return online_ceiling(self.m, self.horizon, episodes)

    def own_figures(self, estimates: Estimates) -> list[LabNumber]:
        at = (self.budgets, self.budget)
        return [
            upper("ceiling", "any learner's success", self._ceiling(self.budget)),
            *(measured(f"{n}_success", f"{n}'s success", estimates[n], *at) for n in PREFERENCES),
        ]

    def success_chart(self, estimates: Estimates) -> Chart:
        every = range(self.budgets[-1] + 1)
        curves = (
            bound("ceiling", every, list(map(self._ceiling, every))),
            *(simulated(name, self.budgets, estimates[name]) for name in PREFERENCES),
        )
        return chance_chart("Success", curves, "episodes", self.budget)

    def description(self) -> Description:
        return self.described(f"Online: {self.budget:,} episodes, each from layer 0. No simulator.")

    def reason(self) -> str:
        return (
            "An average episode tries at most 4 of the m actions, so hitting a* takes about m/4 "
            f"episodes. Reaching the last layer instead takes about (4/3)^(H−1). {PACKING} With "
            f"{self.budget:,} episodes, no learner's chance is above "
            f"{number(self._ceiling(self.budget), 3)}."
        )

    def task(self) -> LearnerTask:
        return LearnerTask(GraphEpisodes, self.instance, self._ceiling, self.budget, self.m // 4)

    def stepped_run(self) -> SteppedRun:
        random = self.random(1)
        oracle = OnlineOracle(self.instance, np.array([self.star]), self.budget, random)
        learner = ActionElimination(oracle, PREFERENCES[self.values["learner"]](oracle, random))
        episodes: list[list[OnlineStep]] = []
        candidates = [learner.candidates[0].copy()]
        while len(episodes) < self.budget and candidates[-1].sum() > 1:
            before = len(oracle.moves)
            learner.play_until(len(episodes) + 1)
            episodes.append(oracle.moves[before:])
            candidates.append(learner.candidates[0].copy())

        def at(t: int, reveal: bool) -> RunStep:
            left = np.flatnonzero(candidates[t]).tolist()
            text, trail = "", EpisodePath(["no episode yet"], [])
            if t:
                ending, trail = self._episode(episodes[t - 1])
                text = f"Episode {t} {ending}. Candidates for a*: {len(left):,}."
            if t == len(episodes):
                text = f"{text} {self.verdict(left[0])}".lstrip()
            found, hidden = left[0] if len(left) == 1 else None, self.star if reveal else None
            picture = Candidates(~candidates[t], None, None, found, hidden)
            return RunStep(text, (trail, picture), {"episodes": t})

        return SteppedRun(_LEARNERS[self.values["learner"]], "episode", len(episodes), at)

    def _episode(self, moves: list[OnlineStep]) -> tuple[str, EpisodePath]:
        """A phrase that says how the episode ended, and a picture of its path."""
        states = [f"state {move.states[0]}" for move in moves]
        chances = [self.geometry.p[move.states[0], move.actions[0]] for move in moves]
        arrows = [f"{chance:.0%}" for chance in chances]
        action, reward, layer = moves[-1].actions[0], moves[-1].rewards[0], len(moves) - 1
        if len(moves) == self.horizon:
            ending, end = f"reaches the last layer, where action {action} pays {reward:g}", "end"
            arrows[-1] = "100%"
        elif reward > 0:
            ending, end = f"plays action {action}, which pays {reward:g}", "end"
            arrows[-1] = "100%"
        elif moves[-1].next_states[0] == action:
            ending, end = f"rules out action {action}", f"state {action}"
        else:
            ending, end = f"ends early, in layer {layer} of {self.horizon}", "end"
            arrows[-1] = f"{1 - chances[-1]:.0%}"
        return ending, EpisodePath([*states, end], arrows)
