"""Occam's razor for policies: importance sampling frees the cost of |S|, but not of A^H."""

from dataclasses import replace

import numpy as np

from rlx.export.chart import Chart
from rlx.instances.lab.certificate import Check
from rlx.instances.lab.learner_oracles import RingEpisodes
from rlx.instances.lab.ring import Ring, RingOracle
from rlx.lab.curves import Figure, bound, exact, growth_chart, measured, simulated, spaced, upper
from rlx.lab.estimates import Estimate, Estimates, Outcomes, Trials
from rlx.lab.experiment import (
    DELTA,
    Experiment,
    MapRow,
    Study,
    Task,
    accuracy_parameter,
    runs_parameter,
)
from rlx.lab.learner_parameter import learner_parameter
from rlx.lab.pictures import Bars, Decay, Frame, TextTable, Walk
from rlx.lab.searching import DEPTH_LIMIT, deepest
from rlx.solvers.lab import importance, occam
from rlx.solvers.support.arrays import Floats, Ints
from rlx.solvers.support.parameters import Values, Whole


class Importance(Study):
    def __init__(self, values: Values, seed: int) -> None:
        super().__init__(values, seed)
        self.ring = Ring(values["S"], values["A"], values["H"])
        self.other = replace(self.ring, states=10**6 if values["S"] <= 1000 else 8)
        self.size: int = values["N"]
        self.sizes = spaced(1, self.size, 16, self.size, log=True)
        self.policies: int = values["A"] ** values["H"]
        # Before some A^H trajectories an estimate is all error bar.
        settling = max(1, min(self.policies // 2, self.size // 20))
        self.late_sizes = spaced(settling, self.size, 12, self.size, log=True)
        self.variance = importance.variance(values["H"], values["A"], values["H"])

    def certificate(self) -> list[Check]:
        return self.ring.certificate()

    def simulations(self) -> list[Trials]:
        batch = max(1, min(20, 600_000 // (self.size * self.ring.horizon)))
        return [Trials(self._trial, self.runs, batch), Trials(self._running_means, 1)]

    def _explore(
        self, ring: Ring, runs: int, random: np.random.Generator
    ) -> importance.Trajectories:
        return importance.explore(RingOracle(ring, runs, self.size, random), self.size, random)

    def _choose(self, seen: importance.Trajectories, sizes: Ints) -> tuple[Ints, Floats]:
        return importance.choose(*seen.scores(), self.policies, sizes)

    def _trial(self, runs: int, random: np.random.Generator) -> Outcomes:
        chosen, first = self._choose(self._explore(self.ring, runs, random), self.sizes)
        values = importance.value(chosen, self.ring.actions, self.ring.horizon)
        return {"loss": self.ring.horizon - values, "estimate": first, "seen": first > 0}

    def _running_means(self, runs: int, random: np.random.Generator) -> Outcomes:
        """The first of them is the run that the walk shows."""
        streams = ((self.ring, self.random(1)), (self.other, random))
        return {
            f"S = {ring.states:,}": self._choose(
                self._explore(ring, runs, stream), self.late_sizes
            )[1]
            for ring, stream in streams
        }

    def _bound(self, size: int) -> float:
        spread = self.ring.horizon * self.policies
        return occam.bound(self.policies, self.values["delta"], size, spread)

    def figures(self, estimates: Estimates) -> list[Figure]:
        horizon, at = self.ring.horizon, (self.sizes, self.size)
        delta, eps = self.values["delta"], self.values["eps"]
        enough = occam.size_for(self.policies, delta, eps, horizon * self.policies)
        seen = importance.p_best_seen(self.ring.actions, horizon, self.size)
        limit = self._bound(self.size)
        # Runs that never play the best policy all say 0, and their spread would claim certainty.
        errors = np.sqrt(self.variance / self.sizes / estimates["estimate"].runs)
        estimate = replace(estimates["estimate"], error=errors)
        return [
            Figure("mean", "best policy's mean Z", horizon),
            measured("estimate", "best policy's mean Z", estimate, *at),
            Figure("variance", "its variance", self.variance),
            Figure("p_best_seen", "P(it is ever played)", seen),
            measured("best_seen", "P(it is ever played)", estimates["seen"], *at),
            measured("loss", "loss of the choice", estimates["loss"], *at),
            upper("bound", "loss" + " (vacuous)" * (limit > horizon), limit),
            upper("N_for_eps", "N needed for ε", enough),
        ]

    def charts(self, estimates: Estimates) -> list[Chart]:
        actions, horizon, sizes = self.ring.actions, self.ring.horizon, self.sizes
        late = self.late_sizes
        errors = np.sqrt(self.variance / late)
        running = [
            simulated(name, late, Estimate(estimates[name].mean, errors, 1))
            for name in (f"S = {ring.states:,}" for ring in (self.ring, self.other))
        ]
        truth = exact("value", late, np.full(len(late), horizon))
        depths = range(1, deepest(actions) + 1)
        variances = exact("Var Z", depths, [importance.variance(h, actions, h) for h in depths])
        limits = [self._bound(size) for size in sizes.tolist()]
        name = "Occam, vacuous" + " above H" * (limits[-1] <= horizon)
        losses = (simulated("loss", sizes, estimates["loss"]), bound(name, sizes, limits))
        against_size = Chart("", (), "N", log_x=True, marks=(self.size,))
        return [
            growth_chart("Variance", (variances,), "Var Z", horizon),
            replace(
                against_size,
                title="Best policy's estimate",
                series=(truth, *running),
                y_label="mean Z",
            ),
            replace(
                against_size,
                title="Loss of the choice",
                series=losses,
                y_label="loss",
                log_y=True,
                levels=(("H", horizon),),
            ),
        ]

    def opening(self, reveal: bool) -> Frame:
        actions, horizon = self.ring.actions, self.ring.horizon
        caption = (
            f"The chance that uniform play still agrees with a given policy is divided by "
            f"A = {actions} at each step, to 1 in {self.policies:,} after H = {horizon} steps."
        )
        text = (
            "Importance sampling plays uniformly. On a trajectory that agrees with it throughout, "
            "a policy scores Z = A^H × return, and otherwise 0, so Z's mean is its value. Here a "
            "policy is H digits, and is worth its number of zeros."
        )
        agreeing = actions ** -np.arange(horizon + 1, dtype=np.float64)
        return Frame(text, (Decay(agreeing, caption),))

    def reason(self) -> str:
        return (
            f"Only 1 trajectory in A^H = {self.policies:,} counts for a policy, so its estimate "
            f"rests on rare, huge scores: the best policy's Z has mean {self.ring.horizon} and "
            f"variance {self.variance:,}. This is one method's cost; needle bounds every method."
        )

    def task(self) -> Task:
        return Task(RingEpisodes, self.ring, None, self.size, 10, least=1, log=True)

    def walk(self) -> Walk:
        actions, horizon = self.ring.actions, self.ring.horizon
        seen = self._explore(self.ring, 1, self.random(1))
        policy, z = (each[0] for each in seen.scores())

        def spelled(index: int) -> str:
            return "".join(map(str, importance.offsets(np.array(index), actions, horizon)))

        def frame(t: int, reveal: bool) -> Frame:
            means = np.bincount(policy[:t], z[:t], self.policies) / t
            leader = int(occam.last_best(means))
            title = "mean Z by policy; ╌ the best value"
            bars = Bars(title, means, leader, horizon)
            layers = {"state": seen.states, "action": seen.actions, "reward": seen.rewards}
            rows = [
                [name, *(str(layer[0, t - 1]) for layer in each)] for name, each in layers.items()
            ]
            credited = spelled(policy[t - 1])
            text = (
                f"Trajectory {t} credits policy {credited} with Z = {self.policies} × "
                f"{credited.count('0')} = {z[t - 1]:g}. Policy {spelled(leader)} leads at "
                f"{means[leader]:.3g}; the best has {means[0]:.3g} and is worth {horizon}."
            )
            return Frame(text, (TextTable(rows), bars), {"N": t})

        return Walk("trajectories", self.size, frame)


EXPERIMENT = Experiment(
    name="importance",
    summary="Uniform trajectories evaluate every policy, at a cost exponential in the horizon.",
    claim="Uniform trajectories evaluate every deterministic policy without bias, whatever the "
    "number of states. The price is a variance that grows as A^H.",
    rows=(
        MapRow(
            "Uniform play can value every policy, but with a variance that grows as A^H.",
            "importance sampling",
            "online",
            "A^H variance",
            exponential=True,
        ),
    ),
    parameters=(
        Whole("A", "Actions.", 2, low=2, high=4),
        Whole("H", "The horizon; A^H is at most 4,096.", 6, low=1, high=12),
        Whole("S", "States on the ring.", 8, low=2, high=10**6),
        Whole("N", "Trajectories.", 2000, low=1, high=10**5),
        DELTA,
        accuracy_parameter(0.5),
        learner_parameter("uniform"),
        runs_parameter(200),
    ),
    limits=(DEPTH_LIMIT,),
    study=Importance,
    instance="On a ring of S states with a uniform start, action a moves a or a + 1 on, and pays "
    "1 if a = s mod A. Policy k plays (s + k[h]) mod A, so its return is always V, the number of "
    "zeros in k. The learner plays uniformly, gives each policy Z = A^H · return when all actions "
    "agree with it and 0 otherwise, and picks the best mean. The certificate enumerates every "
    "trajectory of a small copy. The estimates of Z carry their exact standard errors.",
    proof="Uniform play follows a given policy with probability A^−H, which the weight A^H undoes: "
    "E Z = V, and here Var Z = V²(A^H − 1). Z lies between 0 and H·A^H, so Occam's argument bounds "
    "the loss by H·A^H·√(2 ln(2|Π|/δ)/N), and N ≥ 2H²A^(2H) ln(2|Π|/δ)/ε² is enough. The range "
    "enters squared.",
    caveat="This is the cost of one method, not a lower bound: the ring is easy for a learner that "
    "looks at each reward. The bound is vacuous while it exceeds H, the largest possible loss. "
    "The needle experiment shows that in general no method avoids A^H.",
)
