"""Setting (b): episodes on the leaking graph."""

import numpy as np

from rlx.export.chart import Chart
from rlx.instances.lab.certificate import Check
from rlx.instances.lab.leaking_oracles import OnlineOracle, OnlineStep
from rlx.instances.lab.learner_oracles import GraphEpisodes
from rlx.lab.curves import Figure, bound, chance_chart, measured, simulated, spaced, upper
from rlx.lab.estimates import Estimates, Outcomes, Trials
from rlx.lab.experiment import Task
from rlx.lab.linear_q.study import LINEAR, PACKING, LinearQ
from rlx.lab.pictures import Decay, Frame, Haystack, Trail, Walk
from rlx.solvers.lab.linear_q import LARGEST_P, PREFERENCES, ActionElimination, online_ceiling
from rlx.solvers.support.parameters import Values


class Online(LinearQ):
    LEARNERS = tuple(PREFERENCES)
    MOST_BUDGET = 2000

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

    def own_figures(self, estimates: Estimates) -> list[Figure]:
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

    def opening(self, reveal: bool) -> Frame:
        rules = self.rules(
            "rules out only that one; with chance ≥ 1/4 it ends the episode",
            "pays by an action's likeness to star, and so would reveal it",
        )
        alive = LARGEST_P ** np.arange(self.horizon, dtype=np.float64)
        caption = (
            "The chance that an episode has not yet ended, or leaked, by layer. "
            f"At the last it is ≤ (3/4)^(H−1) = {alive[-1]:.2g}."
        )
        text = (
            f"{LINEAR} Gap: the best action leads the next by ≥ 1/16 in Q*. "
            "Online: every episode begins at layer 0."
        )
        return Frame(text, (rules, Decay(alive, caption)))

    def reason(self) -> str:
        return (
            "A learner must either hit on star, at ≤ 4 of m actions in an average episode, or "
            f"reach the last layer, which takes about (4/3)^(H−1) episodes. {PACKING} "
            f"With {self.budget:,} episodes, success ≤ {self._ceiling(self.budget):.3g}."
        )

    def task(self) -> Task:
        return Task(GraphEpisodes, self.instance, self._ceiling, self.budget, self.m // 4)

    def walk(self) -> Walk:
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

        def frame(t: int, reveal: bool) -> Frame:
            left = np.flatnonzero(candidates[t]).tolist()
            text, trail = "There is no episode to play.", Trail(["start"], [])
            if t:
                ending, trail = self._episode(episodes[t - 1])
                text = f"Episode {t} {ending}. Candidates left: {len(left):,}."
            if t == len(episodes):
                text += " " + self.verdict(left[0])
            found, hidden = left[0] if len(left) == 1 else None, self.star if reveal else None
            picture = Haystack(~candidates[t], None, None, found, hidden)
            return Frame(text, (trail, picture), {"episodes": t})

        return Walk("episodes", len(episodes), frame)

    def _episode(self, moves: list[OnlineStep]) -> tuple[str, Trail]:
        """How it ended, and its path, in which a wrong action a leads to state a."""
        states = [f"state {move.states[0]}" for move in moves]
        chances = [self.geometry.p[move.states[0], move.actions[0]] for move in moves]
        arrows = [f"{chance:.0%} to go on" for chance in chances]
        action, reward, layer = moves[-1].actions[0], moves[-1].rewards[0], len(moves) - 1
        if len(moves) == self.horizon:
            ending, end = f"reaches the last layer, where {action} pays {reward:g}", "last reward"
            arrows[-1] = ""
        elif reward > 0:
            ending, end = f"plays {action}, which pays {reward:g}", "star"
            arrows[-1] = ""
        elif moves[-1].next_states[0] == action:
            ending, end = f"rules out {action}", f"state {action}"
        else:
            ending, end = f"leaks at layer {layer} of {self.horizon}, playing {action}", "leak"
            arrows[-1] = f"{1 - chances[-1]:.0%} to end"
        return ending, Trail([*states, end], arrows)
