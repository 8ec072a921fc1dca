"""A way out: when Bellman backups stay linear, least squares does not amplify its errors."""

import math

import numpy as np

from rlx.export.chart import Chart
from rlx.instances.lab import layered
from rlx.instances.lab.certificate import Check, equal, positive
from rlx.instances.lab.layered import Layered
from rlx.lab.curves import Figure, exact, growth_chart, measured, simulated
from rlx.lab.estimates import Estimates, Outcomes, Trials
from rlx.lab.experiment import Experiment, MapRow, Study, Task, runs_parameter
from rlx.lab.layers import HORIZON_LIMIT, SHAPE, deepest, side_by_side, telling_apart
from rlx.lab.learner_parameter import learner_parameter
from rlx.lab.pictures import Frame, LayerValues, Stack, Walk
from rlx.solvers.lab.least_squares import lsvi, variance
from rlx.solvers.support.parameters import Real, Values


class Completeness(Study):
    def __init__(self, values: Values, seed: int) -> None:
        super().__init__(values, seed)
        self.k: int = values["d"] // 2
        self.horizon: int = values["H"]
        self.n: int = values["n"]
        self.depths = np.arange(2, deepest(values["d"]) + 1)
        self.instances = self._pair(self.horizon)

    def _pair(self, horizon: int) -> dict[str, Layered]:
        return {
            "hard": layered.hard(self.k, horizon, layered.coin_mean(self.k, horizon)),
            "twin": layered.twin(self.k, horizon, self.values["r"]),
        }

    def _rmse(self, name: str, horizon: int) -> float:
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
                equal(f"{name}_realizability", f"{name}: residual of Q^π", residual, 0),
                equal(f"{name}_coverage", f"{name}: covariance − I/d", instance.coverage(), 0),
            ]
        hard, twin = self.instances.values()
        thetas = hard.test_thetas(random)
        bare = layered.hard(self.k, self.horizon, 0).backup_residual(thetas[:1])
        return [
            *checks,
            equal("twin_residual", "twin: backups' residual", twin.backup_residual(thetas), 0),
            positive("hard_incomplete", "hard: backups' residual", hard.backup_residual(thetas)),
            equal("hard_residual", "hard: at θ = φ(x), r = 0", bare, math.sqrt(self.k) - 1),
        ]

    def simulations(self) -> list[Trials]:
        return [Trials(self._trial, self.runs)]

    def _trial(self, runs: int, random: np.random.Generator) -> Outcomes:
        squares = {name: np.zeros((runs, len(self.depths))) for name in self.instances}
        for point, depth in enumerate(self.depths.tolist()):
            for name, instance in self._pair(depth).items():
                fit = lsvi(layered.dataset(instance, runs, self.n, random))
                # Rounded, so that an exact fit does not show as an error of 1e-16.
                squares[name][:, point] = (fit.values[:, 0] - instance.start_value).round(13) ** 2
        return squares

    def figures(self, estimates: Estimates) -> list[Figure]:
        figures = []
        for name in self.instances:
            label, runs = f"{name}: LSVI's RMSE", estimates[name].root()
            figures += [
                Figure(f"{name}_rmse", label, self._rmse(name, self.horizon)),
                measured(f"{name}_lsvi", label, runs, self.depths, self.horizon),
            ]
        return figures

    def charts(self, estimates: Estimates) -> list[Chart]:
        depths, names = self.depths.tolist(), self.instances
        curves = (
            *(exact(name, depths, [self._rmse(name, h) for h in depths]) for name in names),
            *(simulated(name, depths, estimates[name].root()) for name in names),
        )
        return [growth_chart("Error at the start", curves, "RMSE", self.horizon)]

    def opening(self, reveal: bool) -> Frame:
        titles = ("Hard: backups are not linear", "Its twin: backups are linear")
        mean = "mean of the moves down"
        facts = {"x's features": (f"{math.sqrt(self.k):.3g} × {mean}", mean)}
        text = (
            "Numbers are rewards. The two differ in x's features, x's rewards and the coins. "
            "A backup turns one layer's values into those of the layer before."
        )
        titled = dict(zip(titles, self.instances.values(), strict=True))
        return Frame(text, (side_by_side(titled, facts),))

    def reason(self) -> str:
        return (
            f"x has no data, so a linear fit reads its value off the k = {self.k} states that do. "
            "The hard instance takes √k times their mean, which multiplies the error in every "
            "layer. The twin takes just their mean, so its error never grows."
        )

    def task(self) -> Task:
        null = layered.twin(self.k, self.horizon, 0)
        return telling_apart(null, self.instances["twin"], self.n, ample=25)

    def walk(self) -> Walk:
        random = self.random(1)
        fits = [
            LayerValues(
                name, each.x_values(), lsvi(layered.dataset(each, 1, self.n, random)).values[0]
            )
            for name, each in self.instances.items()
        ]

        def frame(t: int, reveal: bool) -> Frame:
            layer = self.horizon - t
            hard, twin = (abs(fit.errors[layer]) for fit in fits)
            text = f"Layer {layer}: the same least-squares value iteration misses V(x) by "
            text += f"{hard:.3g} on the hard instance, and by {twin:.3g} on its twin."
            return Frame(text, (Stack(self.k, layer, fits),))

        return Walk("layers", self.horizon, frame)


EXPERIMENT = Experiment(
    name="completeness",
    summary="A way out: linear Bellman backups keep least squares from amplifying errors.",
    claim="Let Bellman backups keep linear functions linear, and the data cover the features. "
    "Then least-squares value iteration needs polynomially many samples.",
    rows=(
        MapRow(
            "If Bellman backups stay linear, least squares needs only polynomial data.",
            "linear backups, coverage",
            "offline",
            "poly(d, H)",
            exponential=False,
        ),
    ),
    parameters=(
        *SHAPE,
        Real("r", "The twin's last reward, and its start's value.", 0.5, low=0, high=1, step=0.1),
        learner_parameter("lsvi"),
        runs_parameter(1000),
    ),
    limits=(HORIZON_LIMIT,),
    study=Completeness,
    instance="LSVI is least-squares value iteration. "
    "The offline experiment's hard instance, in world 1, stands beside a twin with the "
    "same moves and data design. In the twin φ(x) is the mean of k covered features instead of "
    "their sum over √k, x pays only r, in the last layer, and the last coins have the mean r "
    "instead of k^(−H/2). That makes it a linear MDP. Both "
    "have linear Q^π and perfect coverage. The certificate backs up max_a ⟨θ, φ⟩ one layer for 21 "
    "directions θ: the result is linear in the twin, and is not in the hard instance.",
    proof="Under completeness every regression has a linear truth, whatever errors the later "
    "layers made, so errors add up instead of multiplying. In the twin the estimate at x is an "
    "average, and the RMSE is √((1 − r²)/(kn)) at every horizon. In the hard instance it is √k "
    "times an average in every layer, and the RMSE is √((k^H − 1)/(kn)).",
    caveat="One twin illustrates the theorem and does not prove it, and the certificate tries 21 "
    "directions, not all. Completeness is a strong assumption: adding a feature can break it. At "
    "r = 1 the twin's coins are certain, and its error of 0 has no place on the log axis.",
)
