"""Setting (a): a generative model of the shrinking tree."""

from typing import ClassVar

import numpy as np

from rlx.export.chart import Chart
from rlx.export.text import number
from rlx.instances.lab.certificate import Check
from rlx.instances.lab.leaking_oracles import ShrinkingOracle
from rlx.instances.lab.learner_oracles import ShrinkingQueries
from rlx.lab.curves import LabNumber, bound, chance_chart, exact, measured, simulated, spaced, upper
from rlx.lab.estimates import Estimates, Outcomes, SimulatedEstimate, Trials
from rlx.lab.experiment import LearnerTask
from rlx.lab.linear_q.study import PACKING, PROBE_QUERIES, LinearQ
from rlx.lab.pictures import Candidates, Description, EpisodePath, Illustration, RunStep, SteppedRun
from rlx.solvers.lab import design, linear_q, needle
from rlx.solvers.support.parameters import Values


class NoGapSetting(LinearQ):
    LEARNERS = ("sweep", "probe")
    BUDGET: ClassVar[Values] = {"symbol": "queries"}

    def __init__(self, values: Values, seed: int) -> None:
        super().__init__(values, seed)
        self.budgets = spaced(1, max(self.budget, 10_000), 13, self.budget, log=True)

    def certificate(self) -> list[Check]:
        return self.instance.certificate(self.star, shrinking=True)

    def own_simulation(self) -> Trials:
        return Trials(self._trial, self.runs, batch=50)

    def _trial(self, runs: int, random: np.random.Generator) -> Outcomes:
        stars, most = random.integers(self.m, size=runs), int(self.budgets[-1])
        search = linear_q.sweep(ShrinkingOracle(self.instance, stars, most, random), most)
        return {"sweep": search.answers(self.budgets) == stars[:, None]}

    def _ceiling(self, queries: int) -> float:
        return linear_q.generative_ceiling(self.m, self.horizon, queries)

    def _probe(self, estimates: Estimates) -> LabNumber:
        label = f"probe's success with {PROBE_QUERIES:,} queries"
        return measured("probe_success", label, estimates["probe in a"], self.depths, self.horizon)

    def own_figures(self, estimates: Estimates) -> list[LabNumber]:
        runs = (estimates["sweep"], self.budgets, self.budget)
        return [
            upper("ceiling", "any learner's success", self._ceiling(self.budget)),
            LabNumber("sweep", "sweep's success", needle.ceiling(self.m, self.budget)),
            measured("sweep_success", "sweep's success", *runs),
            self._probe(estimates),
        ]

    def success_chart(self, estimates: Estimates) -> Chart:
        budgets = np.union1d(self.budgets, np.arange(1, self.m))
        probe = self._probe(estimates)
        point = SimulatedEstimate(
            np.array([probe.value]), np.array([probe.error]), estimates["sweep"].runs
        )
        curves = (
            bound("ceiling", budgets, [self._ceiling(each) for each in budgets]),
            simulated("sweep", self.budgets, estimates["sweep"]),
            simulated("probe", [PROBE_QUERIES], point),
            exact("sweep", budgets, [needle.ceiling(self.m, each) for each in budgets]),
        )
        return chance_chart("Success", curves, "queries", self.budget, log_x=True)

    def description(self) -> Description:
        access = f"A simulator: {self.budget:,} queries, each about any state and action."
        return self.described(access, shrinking=True)

    def reason(self) -> str:
        return (
            "A query tries one of the m actions, so hitting a* takes about m queries. Reading the "
            f"faint last coins instead takes about (4/3)^(2H). {PACKING} With "
            f"{self.budget:,} queries, no learner's chance is above "
            f"{number(self._ceiling(self.budget), 3)}."
        )

    def task(self) -> LearnerTask:
        return LearnerTask(
            ShrinkingQueries, self.instance, self._ceiling, self.budget, self.m, 1, True
        )

    def stepped_run(self) -> SteppedRun:
        oracle = ShrinkingOracle(self.instance, np.array([self.star]), self.budget, self.random(1))
        return (
            self._sweep_steps(oracle)
            if self.values["learner"] == "sweep"
            else self._probe_steps(oracle)
        )

    def _sweep_steps(self, oracle: ShrinkingOracle) -> SteppedRun:
        misses = int(linear_q.sweep(oracle, self.budget).first_hit[0])
        steps = min(self.budget, misses + 1)

        def at(t: int, reveal: bool) -> RunStep:
            found = t - 1 if t > misses else None
            text = ""
            if found is not None:
                text = f"Query {t}: action {found} pays above 0, so it is a*."
            elif t:
                text = f"Query {t}: action {t - 1} pays below 0, which rules out only itself."
            if t == steps and found is None:
                text = f"{text} No queries are left. {self.verdict(t)}".lstrip()
            ruled_out, hidden = np.arange(self.m) < min(t, misses), self.star if reveal else None
            picture = Candidates(ruled_out, None, t - 1 if t else None, found, hidden)
            return RunStep(text, (picture,), {"queries": t})

        about = 'The learner "sweep" tries each action in layer 0, where only a* pays above 0.'
        return SteppedRun(about, "query", steps, at)

    def _probe_steps(self, oracle: ShrinkingOracle) -> SteppedRun:
        if self.budget < PROBE_QUERIES:
            text = f'The learner "probe" needs {PROBE_QUERIES:,} queries, not {self.budget:,}.'
            return SteppedRun("", "pair", 0, lambda t, reveal: RunStep(text, ()))
        targets = design.probe_tree(oracle, self.design)[0]
        weight = linear_q.LARGEST_P ** (self.horizon - 1)

        def introduce(t: int) -> tuple[str, tuple[Illustration, ...]]:
            state, action = self.design.states[t - 1], self.design.actions[t - 1]
            path = [str((state, action)[back % 2]) for back in reversed(range(self.horizon))]
            trail = EpisodePath(
                [*path, "coin"], ["×3/4"] * (self.horizon - 1) + [f"action {action}"]
            )
            mean = targets[t - 1] * weight
            coins = f"{design.PROBE_REPEATS} coins of weight {number(weight, 2)}"
            return f"{coins} average {number(mean, scale=1)}.", (trail,)

        return self.probe_run(targets, design.PROBE_REPEATS, introduce)
