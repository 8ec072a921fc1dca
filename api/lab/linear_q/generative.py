"""Setting (c): a generative model of the leaking graph."""

import numpy as np

from rlx.export.chart import Chart
from rlx.export.text import number
from rlx.instances.lab.certificate import Check
from rlx.instances.lab.leaking import design_certificate, largest_q_error
from rlx.instances.lab.leaking_oracles import GraphOracle
from rlx.instances.lab.learner_oracles import GraphQueries
from rlx.lab.curves import LabNumber, chance_chart, measured, simulated, spaced
from rlx.lab.estimates import Estimates, Outcomes, Trials
from rlx.lab.experiment import LearnerTask
from rlx.lab.linear_q.study import LinearQ, roll_out
from rlx.lab.pictures import Bars, Description, RunStep, SteppedRun
from rlx.solvers.lab import design
from rlx.solvers.lab.linear_q import LEAST_GAP
from rlx.solvers.support.parameters import Values

_HALF_GAP = LEAST_GAP / 2
"""The proof assumes that the largest error in Q is below this in every layer."""


class GenerativeSetting(LinearQ):
    LEARNERS = ("design-rollouts", "probe")

    def __init__(self, values: Values, seed: int) -> None:
        super().__init__(values, seed)
        self.n: int = values["n"]
        self.rollouts = spaced(1, max(self.n, 5000), 6, self.n, log=True)

    def certificate(self) -> list[Check]:
        return self.instance.certificate(self.star) + design_certificate(self.design)

    def own_simulation(self) -> Trials:
        return self.rollout_simulation(self._trial)

    def _trial(self, runs: int, random: np.random.Generator) -> Outcomes:
        results = [roll_out(self.instance, n, runs, random) for n in self.rollouts]
        won, errors, _ = (np.stack(each, axis=1) for each in zip(*results, strict=True))
        return {"design-rollouts": won, "errors < gap/2": errors < _HALF_GAP}

    def own_figures(self, estimates: Estimates) -> list[LabNumber]:
        rollouts = (estimates["design-rollouts"], self.rollouts, self.n)
        probes = (estimates["probe in c"], self.depths, self.horizon)
        return [
            measured("rollout_success", "success of design-rollouts", *rollouts),
            measured(
                "premise",
                "chance of all errors < gap/2",
                estimates["errors < gap/2"],
                *rollouts[1:],
            ),
            measured("probe_success", "probe's success", *probes),
            LabNumber("probe_queries", "probe's queries", self.design.size),
        ]

    def success_chart(self, estimates: Estimates) -> Chart:
        names = ("design-rollouts", "errors < gap/2")
        curves = tuple(simulated(name, self.rollouts, estimates[name]) for name in names)
        return chance_chart("Success", curves, "rollouts n", self.n, log_x=True)

    def charts(self, estimates: Estimates) -> list[Chart]:
        """The charts with that of the cost first, since this setting's claim is about the cost."""
        success, cost, *others = super().charts(estimates)
        return [cost, success, *others]

    def description(self) -> Description:
        return self.described("A simulator: a query may be about any layer, state and action.")

    def reason(self) -> str:
        return (
            "A simulator starts in any layer, so early endings hide nothing. A fit that errs by "
            "less than half the gap picks exactly the best actions, so errors do not add up. At "
            "this size that costs far more than searching for a*, but the cost grows only as a "
            "power of d and H, and not at all with m."
        )

    def task(self) -> LearnerTask:
        return LearnerTask(
            GraphQueries, self.instance, None, self.budget, self.m, least=1, log=True
        )

    def stepped_run(self) -> SteppedRun:
        oracle = GraphOracle(self.instance, np.array([self.star]), None, self.random(1))
        if self.values["learner"] == "probe":
            targets = design.probe_graph(oracle, self.design)[0]
            return self.probe_run(targets, 1, lambda t: (f"it pays {number(targets[t - 1])}.", ()))
        theta = design.design_rollouts(oracle, self.design, self.n)[0]
        errors = largest_q_error(self.geometry, np.array([self.star]), theta[None])[0]
        named = int(design.guess_best_action(self.geometry, theta[0]))

        def at(t: int, reveal: bool) -> RunStep:
            layer = self.horizon - t
            so_far, marked = errors * (np.arange(self.horizon) >= layer), layer if t else None
            bars = Bars("largest error in Q", "layer", so_far, marked, ("half the gap", _HALF_GAP))
            if t == 0:
                return RunStep("", (bars,))
            side = "below" if errors[layer] < _HALF_GAP else "not below"
            text = f"Layer {layer}: the error of {number(errors[layer], 3)} is {side} half the gap."
            if layer == 0:
                text += f" That took {oracle.counter.used[0]:,} queries. {self.verdict(named)}"
            return RunStep(text, (bars,))

        about = (
            'From the last layer back, "design-rollouts" averages n returns from each of '
            f"{self.design.size} pairs whose features span all others, and fits Q to them."
        )
        return SteppedRun(about, "step", self.horizon, at)
