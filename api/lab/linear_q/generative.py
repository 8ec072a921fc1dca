"""Setting (c): a generative model of the leaking graph."""

import numpy as np

from rlx.export.chart import Chart
from rlx.instances.lab.certificate import Check
from rlx.instances.lab.leaking import design_certificate, largest_q_error
from rlx.instances.lab.leaking_oracles import GraphOracle
from rlx.instances.lab.learner_oracles import GraphQueries
from rlx.lab.curves import Figure, chance_chart, measured, simulated, spaced
from rlx.lab.estimates import Estimates, Outcomes, Trials
from rlx.lab.experiment import Task
from rlx.lab.linear_q.study import LINEAR, LinearQ, roll_out
from rlx.lab.pictures import Bars, Frame, TextTable, Walk
from rlx.solvers.lab import design
from rlx.solvers.lab.linear_q import LEAST_GAP
from rlx.solvers.support.parameters import Values

_HALF_GAP = LEAST_GAP / 2
"""The premise of the proof is that every layer's Q error is below it."""


class Generative(LinearQ):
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

    def own_figures(self, estimates: Estimates) -> list[Figure]:
        rollouts = (estimates["design-rollouts"], self.rollouts, self.n)
        probes = (estimates["probe in c"], self.depths, self.horizon)
        return [
            measured("rollout_success", "rollouts' success", *rollouts),
            measured("premise", "all errors < gap/2", estimates["errors < gap/2"], *rollouts[1:]),
            measured("probe_success", "probe's success", *probes),
            Figure("probe_queries", "probe's queries", self.design.size),
        ]

    def success_chart(self, estimates: Estimates) -> Chart:
        names = ("design-rollouts", "errors < gap/2")
        curves = tuple(simulated(name, self.rollouts, estimates[name]) for name in names)
        return chance_chart("Success", curves, "n", self.n, log_x=True)

    def charts(self, estimates: Estimates) -> list[Chart]:
        """Here the cost is the claim."""
        success, cost, *others = super().charts(estimates)
        return [cost, success, *others]

    def opening(self, reveal: bool) -> Frame:
        method = [
            ("the instance", "that of b, where episodes rarely reach the last layer"),
            (
                "1 jump",
                f"to {self.design.size} state-action pairs whose features span all: a design",
            ),
            ("2 roll out", f"n = {self.n:,} times from each, greedy in the later layers"),
            ("3 fit θ", f"to the mean returns, which gives Q for all m = {self.m:,} actions"),
            ("4 repeat", "one layer earlier, from the last layer back to the first"),
        ]
        text = (
            f"{LINEAR} Gap: the best action, star, leads the next by ≥ 1/16 in Q*. A simulator "
            "answers for any layer, state and action."
        )
        return Frame(text, (TextTable(method, "<"),))

    def reason(self) -> str:
        return (
            "The simulator starts at any layer, so early endings hide nothing. A fit that errs by "
            "less than half the gap picks exactly the best actions, so errors do not pile up. The "
            "cost is flat in m, though at this size it is far above that of searching online. With "
            "large d and H it wins: see Cost."
        )

    def task(self) -> Task:
        return Task(GraphQueries, self.instance, None, self.budget, self.m, least=1, log=True)

    def walk(self) -> Walk:
        oracle = GraphOracle(self.instance, np.array([self.star]), None, self.random(1))
        if self.values["learner"] == "probe":
            targets = design.probe_graph(oracle, self.design)[0]
            return self.probe_walk(targets, 1, lambda t: (f"it pays {targets[t - 1]:g}.", ()))
        theta = design.design_rollouts(oracle, self.design, self.n)[0]
        errors = largest_q_error(self.geometry, np.array([self.star]), theta[None])[0]
        named = int(design.name_star(self.geometry, theta[0]))

        def frame(t: int, reveal: bool) -> Frame:
            layer = self.horizon - t
            side = "below" if errors[layer] < _HALF_GAP else "not below"
            text = f"Layer {layer}: the largest Q error is {errors[layer]:.3g}, "
            text += f"{side} half the gap, {_HALF_GAP:g}."
            if layer == 0:
                text += f" That took {oracle.counter.used[0]:,} queries. {self.verdict(named)}"
            shown = errors * (np.arange(self.horizon) >= layer)
            title = "Q error by layer; ╌ half the gap"
            return Frame(text, (Bars(title, shown, layer, _HALF_GAP),))

        return Walk("layers", self.horizon, frame)
