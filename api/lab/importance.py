"""The experiment `importance`: importance sampling has a cost free of S, but of order A^H.

There are S states, A actions and H steps. A policy's score Z on one episode is its
importance-weighted return. Policy 0 is the best.
"""

from dataclasses import replace

import numpy as np

from rlx.export.chart import Chart
from rlx.export.text import number
from rlx.instances.lab.certificate import Check
from rlx.instances.lab.learner_oracles import RingEpisodes
from rlx.instances.lab.ring import Ring, RingOracle
from rlx.lab.curves import LabNumber, bound, exact, growth_chart, measured, simulated, spaced, upper
from rlx.lab.estimates import Estimates, Outcomes, SimulatedEstimate, Trials
from rlx.lab.experiment import (
    DELTA,
    Claim,
    Experiment,
    LearnerTask,
    Study,
    accuracy_parameter,
    runs_parameter,
)
from rlx.lab.learner_parameter import learner_parameter
from rlx.lab.pictures import Bars, Description, RunStep, SteppedRun, TextTable
from rlx.lab.searching import DEPTH_LIMIT, deepest
from rlx.solvers.lab import importance, occam
from rlx.solvers.support.arrays import Floats, Ints
from rlx.solvers.support.parameters import Values, Whole

_STEPS_IN_A_BATCH = 600_000
"""A batch of this size takes about a tenth of a second."""


class Importance(Study):
    def __init__(self, values: Values, seed: int) -> None:
        super().__init__(values, seed)
        self.ring = Ring(values["S"], values["A"], values["H"])
        self.other_ring = replace(self.ring, states=10**6 if values["S"] <= 1000 else 8)
        self.size: int = values["N"]
        self.sizes = spaced(1, self.size, 16, self.size, log=True)
        self.policies: int = values["A"] ** values["H"]
        # With far fewer than A^H trajectories, the error bars would hide the estimates.
        first_late_size = max(1, min(self.policies // 2, self.size // 20))
        self.late_sizes = spaced(first_late_size, self.size, 12, self.size, log=True)
        self.variance = importance.variance(values["H"], values["A"], values["H"])

    def certificate(self) -> list[Check]:
        return self.ring.certificate()

    def simulations(self) -> list[Trials]:
        batch = max(1, min(20, _STEPS_IN_A_BATCH // (self.size * self.ring.horizon)))
        return [Trials(self._trial, self.runs, batch), Trials(self._running_means, 1)]

    def _explore(
        self, ring: Ring, runs: int, random: np.random.Generator
    ) -> importance.Trajectories:
        return importance.explore(RingOracle(ring, runs, self.size, random), self.size, random)

    def _choose(self, seen: importance.Trajectories, sizes: Ints) -> tuple[Ints, Floats]:
        return importance.choose(*seen.scores(), self.policies, sizes)

    def _trial(self, runs: int, random: np.random.Generator) -> Outcomes:
        chosen, best_policy_mean = self._choose(self._explore(self.ring, runs, random), self.sizes)
        values = importance.value(chosen, self.ring.actions, self.ring.horizon)
        return {
            "loss": self.ring.horizon - values,
            "estimate": best_policy_mean,
            "seen": best_policy_mean > 0,
        }

    def _running_means(self, runs: int, random: np.random.Generator) -> Outcomes:
        """The best policy's running mean score, in one run on each of the two rings.

        The run on `self.ring` uses the stepped run's random stream, so that the two agree.
        """
        streams = ((self.ring, self.random(1)), (self.other_ring, random))
        return {
            f"S = {ring.states:,}": self._choose(
                self._explore(ring, runs, stream), self.late_sizes
            )[1]
            for ring, stream in streams
        }

    def _bound(self, size: int) -> float:
        spread = self.ring.horizon * self.policies
        return occam.bound(self.policies, self.values["delta"], size, spread)

    def figures(self, estimates: Estimates) -> list[LabNumber]:
        horizon, at = self.ring.horizon, (self.sizes, self.size)
        delta, eps = self.values["delta"], self.values["eps"]
        enough = occam.size_for(self.policies, delta, eps, horizon * self.policies)
        seen = importance.p_best_seen(self.ring.actions, horizon, self.size)
        limit = self._bound(self.size)
        # Use the exact variance: if no run plays the best policy, the sample variance is 0.
        errors = np.sqrt(self.variance / self.sizes / estimates["estimate"].runs)
        estimate = replace(estimates["estimate"], error=errors)
        return [
            LabNumber("mean", "best policy's mean score", horizon),
            measured("estimate", "best policy's mean score", estimate, *at),
            LabNumber("variance", "variance of its score", self.variance),
            LabNumber("p_best_seen", "chance that it is ever played", seen),
            measured("best_seen", "chance that it is ever played", estimates["seen"], *at),
            measured("loss", "value lost by the chosen policy", estimates["loss"], *at),
            upper("bound", "that loss" + " (vacuous: above H)" * (limit > horizon), limit),
            upper("N_for_eps", f"episodes for a loss of {eps:g}", enough),
        ]

    def charts(self, estimates: Estimates) -> list[Chart]:
        actions, horizon, sizes = self.ring.actions, self.ring.horizon, self.sizes
        late = self.late_sizes
        errors = np.sqrt(self.variance / late)
        running = [
            simulated(name, late, SimulatedEstimate(estimates[name].mean, errors, 1))
            for name in (f"S = {ring.states:,}" for ring in (self.ring, self.other_ring))
        ]
        exact_value = exact("value", late, np.full(len(late), horizon))
        depths = range(1, deepest(actions) + 1)
        variances = exact("Var Z", depths, [importance.variance(h, actions, h) for h in depths])
        limits = [self._bound(size) for size in sizes.tolist()]
        name = "Occam, vacuous" + " above H" * (limits[-1] <= horizon)
        losses = (simulated("loss", sizes, estimates["loss"]), bound(name, sizes, limits))
        against_size = Chart("", (), "episodes N", log_x=True, marks=(self.size,))
        return [
            growth_chart("Variance", (variances,), "variance", horizon),
            replace(
                against_size,
                title="Best policy's estimate",
                series=(exact_value, *running),
                y_label="mean score",
            ),
            replace(
                against_size,
                title="Loss of the choice",
                series=losses,
                y_label="loss",
                log_y=True,
                levels=(("largest possible", horizon),),
            ),
        ]

    def description(self) -> Description:
        states, actions, horizon = self.ring.states, self.ring.actions, self.ring.horizon
        agreeing = actions ** -np.arange(horizon + 1, dtype=np.float64)
        return {
            "Moves": [
                f"S = {states:,} states form a ring, with a uniform start. Action a, one of "
                f"A = {actions}, moves a or a + 1 places on. There are H = {horizon} steps."
            ],
            "Rewards": ["In state s the action s mod A pays 1, and any other pays 0."],
            "Policies": [
                "A policy is H digits k, and plays (s + k[h]) mod A at step h. Its value is the "
                "number of its digits that are 0."
            ],
            "Scores": [
                "The learner plays uniformly. A policy that agrees with all of an episode scores "
                "A^H times the return, and the others score 0.",
                Bars("chance that a policy still agrees", "steps", agreeing),
            ],
            "Task": [f"Pick the best policy after N = {self.size:,} episodes."],
        }

    def reason(self) -> str:
        return (
            f"Only 1 episode in A^H = {self.policies:,} counts for a policy, so its estimate rests "
            f"on rare, huge scores. The best policy's score has mean {self.ring.horizon} and "
            f"variance {self.variance:,}. This is the cost of one method; the experiment "
            '"needle" bounds every method.'
        )

    def task(self) -> LearnerTask:
        return LearnerTask(RingEpisodes, self.ring, None, self.size, 10, least=1, log=True)

    def stepped_run(self) -> SteppedRun:
        actions, horizon = self.ring.actions, self.ring.horizon
        seen = self._explore(self.ring, 1, self.random(1))
        policy, z = (each[0] for each in seen.scores())

        def at(t: int, reveal: bool) -> RunStep:
            means = np.bincount(policy[:t], z[:t], self.policies) / max(t, 1)
            leader = int(occam.last_best(means))
            bars = Bars(
                "mean score", "policy", means, leader if t else None, ("best value", horizon)
            )
            if t == 0:
                return RunStep("", (bars,))
            layers = {"state": seen.states, "action": seen.actions, "reward": seen.rewards}
            rows = [
                [name, *(str(layer[0, t - 1]) for layer in each)] for name, each in layers.items()
            ]
            digits = "".join(map(str, importance.offsets(policy[t - 1], actions, horizon)))
            text = (
                f"Episode {t} agrees with policy {policy[t - 1]} (digits {digits}), which scores "
                f"{self.policies} × {digits.count('0')}. Policy {leader} leads with a mean of "
                f"{number(means[leader], 3)}. The best, policy 0, has {number(means[0], 3)}."
            )
            return RunStep(text, (TextTable(rows), bars), {"episodes N": t})

        about = "The learner plays uniformly, and picks the policy with the best mean score."
        return SteppedRun(about, "episode", self.size, at)


EXPERIMENT = Experiment(
    name="importance",
    summary="Uniform trajectories evaluate every policy, at a cost exponential in the horizon.",
    claim="Uniform trajectories evaluate every deterministic policy without bias, whatever the "
    "number of states. The price is a variance that grows as A^H.",
    claims=(
        Claim(
            "Uniform play can value every policy, but with a variance that grows as A^H.",
            "importance sampling",
            "online",
            "A^H",
            exponential=True,
        ),
    ),
    parameters=(
        Whole("A", "Actions.", 2, symbol="actions A", low=2, high=4),
        Whole("H", "The horizon; A^H is at most 4,096.", 6, symbol="horizon H", low=1, high=12),
        Whole("S", "States on the ring.", 8, symbol="states S", low=2, high=10**6),
        Whole(
            "N",
            "Episodes, each played with uniform actions.",
            2000,
            symbol="episodes N",
            low=1,
            high=10**5,
        ),
        DELTA,
        accuracy_parameter(0.5),
        learner_parameter("uniform"),
        runs_parameter(200),
    ),
    limits=(DEPTH_LIMIT,),
    study=Importance,
    proof="Uniform play follows a given policy with probability A^−H, which the weight A^H undoes. "
    "So the score Z has the policy's value V as its mean, and here Var Z = V²(A^H − 1). "
    "Z lies between 0 and H·A^H, so Occam's argument bounds "
    "the loss by H·A^H·√(2 ln(2|Π|/δ)/N), and N ≥ 2H²A^(2H) ln(2|Π|/δ)/ε² is enough. The range "
    "enters squared.",
    caveat="This is the cost of one method, not a lower bound: the ring is easy for a learner that "
    "looks at each reward. The bound is vacuous while it exceeds H, the largest possible loss. "
    "The needle experiment shows that in general no method avoids A^H.",
)
