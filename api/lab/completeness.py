"""The experiment `completeness`: with linear Bellman backups, least squares amplifies no error.

It runs least-squares value iteration on the hard instance of `offline` and on a Bellman-complete
twin. `rlx.instances.lab.layered` defines both, and the symbols k, r and x.
"""

import math

import numpy as np

from rlx.export.chart import Chart
from rlx.export.text import number
from rlx.instances.lab import layered
from rlx.instances.lab.certificate import Check, equal, positive
from rlx.instances.lab.layered import Layered
from rlx.lab.curves import LabNumber, exact, growth_chart, measured, simulated
from rlx.lab.estimates import Estimates, Outcomes, Trials
from rlx.lab.experiment import Claim, Experiment, LearnerTask, Study, runs_parameter
from rlx.lab.layers import (
    HORIZON_LIMIT,
    SHAPE,
    deepest,
    fit_errors,
    fit_table,
    layered_description,
    telling_apart,
)
from rlx.lab.learner_parameter import learner_parameter
from rlx.lab.pictures import Bars, Description, RunStep, SteppedRun
from rlx.solvers.lab.least_squares import lsvi, variance
from rlx.solvers.support.parameters import Real, Values


class Completeness(Study):
    def __init__(self, values: Values, seed: int) -> None:
        super().__init__(values, seed)
        self.k: int = values["d"] // 2
        self.horizon: int = values["H"]
        self.n: int = values["n"]
        self.depths = np.arange(2, deepest(values["d"]) + 1)
        self.instances = self._hard_and_twin(self.horizon)

    def _hard_and_twin(self, horizon: int) -> dict[str, Layered]:
        return {
            "hard": layered.hard(self.k, horizon, layered.coin_mean(self.k, horizon)),
            "twin": layered.twin(self.k, horizon, self.values["r"]),
        }

    def _rmse(self, name: str, horizon: int) -> float:
        """The exact root mean square error of the estimate of the start's value."""
        if name == "twin":
            return math.sqrt(variance(self.k * self.n, self.values["r"]))
        return math.sqrt(
            variance(self.k * self.n, layered.coin_mean(self.k, horizon), self.k**horizon)
        )

    def certificate(self) -> list[Check]:
        random, checks = self.random(2), []
        for name, instance in self.instances.items():
            residual = instance.realizability(random)
            checks += [
                equal(
                    f"{name}_realizability", f"{name}: largest error of a linear Q^π", residual, 0
                ),
                equal(
                    f"{name}_coverage",
                    f"{name}: distance of the covariance from I/d",
                    instance.coverage(),
                    0,
                ),
            ]
        hard, twin = self.instances.values()
        thetas = hard.test_thetas(random)
        residual_without_rewards = layered.hard(self.k, self.horizon, 0).backup_residual(thetas[:1])
        return [
            *checks,
            equal(
                "twin_residual",
                "twin: largest error of a linear backup",
                twin.backup_residual(thetas),
                0,
            ),
            positive(
                "hard_incomplete",
                "hard: largest error of a linear backup",
                hard.backup_residual(thetas),
            ),
            equal(
                "hard_residual",
                "hard: that error at θ = φ(x) and r = 0",
                residual_without_rewards,
                math.sqrt(self.k) - 1,
            ),
        ]

    def simulations(self) -> list[Trials]:
        return [Trials(self._trial, self.runs)]

    def _trial(self, runs: int, random: np.random.Generator) -> Outcomes:
        squares = {name: np.zeros((runs, len(self.depths))) for name in self.instances}
        for point, depth in enumerate(self.depths.tolist()):
            for name, instance in self._hard_and_twin(depth).items():
                fit = lsvi(layered.dataset(instance, runs, self.n, random))
                # Rounded, so that an exact fit does not show as an error of 1e-16.
                squares[name][:, point] = (fit.values[:, 0] - instance.start_value).round(13) ** 2
        return squares

    def figures(self, estimates: Estimates) -> list[LabNumber]:
        figures = []
        for name in self.instances:
            label, runs = f"{name}: RMS error at the start", estimates[name].root()
            figures += [
                LabNumber(f"{name}_rmse", label, self._rmse(name, self.horizon)),
                measured(f"{name}_lsvi", label, runs, self.depths, self.horizon),
            ]
        return figures

    def charts(self, estimates: Estimates) -> list[Chart]:
        depths, names = self.depths.tolist(), self.instances
        curves = (
            *(exact(name, depths, [self._rmse(name, h) for h in depths]) for name in names),
            *(simulated(name, depths, estimates[name].root()) for name in names),
        )
        return [growth_chart("Error at the start", curves, "RMS error", self.horizon)]

    def description(self) -> Description:
        k, horizon = self.k, self.horizon
        units = {"hard x": layered.hard(k, horizon, r=1), "twin x": layered.twin(k, horizon, r=1)}
        mean = f"1/{number(1 / layered.coin_mean(k, horizon))}"
        hidden = f"The hard instance has r = {mean}, and its twin has r = {self.values['r']:g}."
        parts = layered_description(units, hidden, self.n, "Estimate the value of the start.")
        return {name: part for name, part in parts.items() if name != "Values"}

    def reason(self) -> str:
        return (
            f"x has no data, so a linear fit reads its value off the k = {self.k} states that do. "
            "The hard instance takes √k times their mean, which multiplies the error in every "
            "layer. The twin takes just their mean, so its error never grows."
        )

    def task(self) -> LearnerTask:
        null = layered.twin(self.k, self.horizon, 0)
        return telling_apart(null, self.instances["twin"], self.n, most=25)

    def stepped_run(self) -> SteppedRun:
        random = self.random(1)
        fits = {
            f"{name}: ": (each.x_values(), lsvi(layered.dataset(each, 1, self.n, random)).values[0])
            for name, each in self.instances.items()
        }
        hard, twin = (fit_errors(*fit) for fit in fits.values())

        def at(t: int, reveal: bool) -> RunStep:
            layer = self.horizon - t
            so_far, marked = hard * (np.arange(self.horizon) >= layer), layer if t else None
            level = ("twin", float(twin[layer])) if t else None
            bars = Bars("error of hard", "layer", so_far, marked, level, hard.max())
            text = ""
            if t:
                text = (
                    f"Layer {layer}: the estimate of V(x) is off by {number(hard[layer], 3)} on "
                    f"the hard instance, and by {number(twin[layer], 3)} on its twin."
                )
            return RunStep(text, (fit_table(layer, fits), bars))

        about = "Least-squares value iteration fits both instances."
        return SteppedRun(about, "step", self.horizon, at)


EXPERIMENT = Experiment(
    name="completeness",
    summary="A way out: linear Bellman backups keep least squares from amplifying errors.",
    claim="Let Bellman backups keep linear functions linear, and the data cover the features. "
    "Then least-squares value iteration needs polynomially many samples.",
    claims=(
        Claim(
            "If Bellman backups stay linear, least squares needs only polynomial data.",
            "linear backups",
            "offline",
            "poly(d, H)",
            exponential=False,
        ),
    ),
    parameters=(
        *SHAPE,
        Real(
            "r",
            "The twin's last reward, and its start's value.",
            0.5,
            symbol="twin's r",
            low=0,
            high=1,
            step=0.1,
        ),
        learner_parameter("lsvi"),
        runs_parameter(1000),
    ),
    limits=(HORIZON_LIMIT,),
    study=Completeness,
    proof="Under completeness every regression has a linear truth, whatever errors the later "
    "layers made, so errors add up instead of multiplying. In the twin the estimate at x is an "
    "average, and the RMS error is √((1 − r²)/(kn)) at every horizon. In the hard instance it is "
    "√k times an average in every layer, and the RMS error is √((k^H − 1)/(kn)).",
    caveat="One twin illustrates the theorem and does not prove it, and the certificate tries 21 "
    "directions, not all. Completeness is a strong assumption: adding a feature can break it. At "
    "r = 1 the twin's coins are certain, and its error of 0 has no place on the log axis.",
)
