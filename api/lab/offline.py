"""The experiment `offline`: evaluation is exponential despite linear values and ideal coverage.

The learner must tell world 0, whose start is worth 0, from world 1, whose start is worth 1. With
`control` it must instead choose between a reward of 0.5 and entering the instance.
`rlx.instances.lab.layered` defines the worlds, and the symbols k, r and x.
"""

from functools import cached_property

import numpy as np

from rlx.export.chart import Chart
from rlx.export.text import number
from rlx.instances.lab import layered
from rlx.instances.lab.certificate import Check
from rlx.lab.curves import (
    WORDS,
    LabCurve,
    LabNumber,
    bound,
    chance_chart,
    exact,
    growth_chart,
    lower,
    measured,
    simulated,
    spaced,
    upper,
)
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
from rlx.solvers.lab import least_squares, two_worlds
from rlx.solvers.lab.least_squares import STOP_REWARD, enters, lspe
from rlx.solvers.support.arrays import Floats
from rlx.solvers.support.parameters import Choice, Values

_LEARNERS = ("optimal-test", "lspe")
_SIZE_LABEL = "samples a layer N"


class Offline(Study):
    def __init__(self, values: Values, seed: int) -> None:
        super().__init__(values, seed)
        self.d: int = values["d"]
        self.horizon: int = values["H"]
        self.n: int = values["n"]
        self.k = self.d // 2
        self.r = layered.coin_mean(self.k, self.horizon)
        self.biases = (0.0, self.r)
        self.worlds = [layered.hard(self.k, self.horizon, bias) for bias in self.biases]
        self.instance = self.worlds[values["world"]]
        most = -(-4 * two_worlds.sufficient(self.r) // self.d)
        self.repeats = spaced(1, max(most, self.n), 12, self.n, log=True)
        self.sizes, self.size = self.d * self.repeats, self.d * self.n
        self.layers = np.arange(self.horizon)
        growth = float(self.k) ** (self.horizon - self.layers)
        coins, bias = self.k * self.n, self.biases[values["world"]]
        self.deviations = np.sqrt(least_squares.variance(coins, bias) * growth)

    def certificate(self) -> list[Check]:
        null, real = self.worlds
        checks = layered.worlds_certificate(null, real, self.random(2))
        return checks + (layered.control_certificate(null, real) if self.values["control"] else [])

    def simulations(self) -> list[Trials]:
        return [Trials(self._errors, self.runs), Trials(self._verdicts, self.runs)]

    def _errors(self, runs: int, random: np.random.Generator) -> Outcomes:
        fit = lspe(layered.dataset(self.instance, runs, self.n, random))
        return {"squares": (fit.values - self.instance.x_values()) ** 2}

    def _verdicts(self, runs: int, random: np.random.Generator) -> Outcomes:
        """How the two learners do at naming the world, at each size of the dataset."""
        # Whether each says "world 1", (learners, worlds, runs, sizes).
        said = np.zeros((2, 2, runs, len(self.repeats)), dtype=np.bool_)
        for world, point in np.ndindex(2, len(self.repeats)):
            data = layered.dataset(self.worlds[world], runs, int(self.repeats[point]), random)
            said[:, world, :, point] = two_worlds.optimal_test(data, random), enters(lspe(data))
        hidden = random.integers(2, size=runs)
        wrong = said[:, hidden, np.arange(runs)] != hidden[:, None]
        # "alarm" and "power" are the optimal test's false and true positives.
        outcomes = {"alarm": said[0, 0], "power": said[0, 1], "lspe right": ~wrong[1]}
        return outcomes | dict(zip(_LEARNERS, wrong, strict=True))

    @cached_property
    def _ceiling(self) -> LabCurve:
        return bound("ceiling", self.sizes, [two_worlds.ceiling(n, self.r) for n in self.sizes])

    @cached_property
    def _power(self) -> LabCurve:
        powers = [two_worlds.power(size, self.r) for size in self.sizes.tolist()]
        return exact("optimal-test", self.sizes, powers)

    @cached_property
    def _lspe_success(self) -> Floats:
        """At each dataset size, the probability that least squares identifies a random world."""
        null, real = (
            np.array([least_squares.p_enters(self.k * n, bias, self.r) for n in self.repeats])
            for bias in self.biases
        )
        return np.asarray((1 - null + real) / 2)

    @cached_property
    def _losses(self) -> tuple[LabCurve, LabCurve]:
        """Each learner's expected loss from choosing to stop or enter, in a random world."""
        return (
            exact(
                "optimal-test", self.sizes, STOP_REWARD * (two_worlds.ERROR + 1 - self._power.y) / 2
            ),
            exact("lspe", self.sizes, STOP_REWARD * (1 - self._lspe_success)),
        )

    @cached_property
    def _samples_needed(self) -> tuple[LabCurve, ...]:
        depths = range(2, deepest(self.d) + 1)
        means = [layered.coin_mean(self.k, depth) for depth in depths]
        return (
            exact("N_star", depths, list(map(two_worlds.least_coins, means))),
            bound("N_floor", depths, list(map(two_worlds.necessary, means)), "≥", muted=False),
            bound("N_hoeffding", depths, list(map(two_worlds.sufficient, means))),
        )

    def figures(self, estimates: Estimates) -> list[LabNumber]:
        at, index = (self.sizes, self.size), self.sizes.tolist().index(self.size)
        figures = [
            LabNumber("r", "mean r of a coin in world 1", self.r),
            LabNumber("N", "samples a layer, N", self.size),
            upper("ceiling", "any learner's success", float(self._ceiling.y[index])),
            LabNumber("N_star", "N needed for 90% success", two_worlds.least_coins(self.r)),
            lower("N_floor", "that N, by KL divergence", two_worlds.necessary(self.r)),
            upper(
                "N_hoeffding", "that N, by Hoeffding's inequality", two_worlds.sufficient(self.r)
            ),
            LabNumber("power", "best test's success in world 1", float(self._power.y[index])),
            measured("test_power", "best test's success in world 1", estimates["power"], *at),
            measured("test_false_alarms", "its error rate in world 0", estimates["alarm"], *at),
            LabNumber("lspe_deviation", "least squares' RMS error", float(self.deviations[0])),
            measured(
                "lspe_rmse", "least squares' RMS error", estimates["squares"].root(), self.layers, 0
            ),
            LabNumber("samples", "samples in all layers", self.horizon * self.size),
        ]
        if self.values["control"]:
            figures += [
                LabNumber(f"{key}_loss", f"mean loss of {curve.words}", float(curve.y[index]))
                for key, curve in zip(("test", "lspe"), self._losses, strict=True)
            ]
        return figures

    def charts(self, estimates: Estimates) -> list[Chart]:
        errors = (
            exact("deviation", self.layers, self.deviations),
            simulated("lspe", self.layers, estimates["squares"].root()),
        )
        powers = (self._power, simulated("optimal-test", self.sizes, estimates["power"]))
        marks, levels = (self.size,), (("90%", 0.9),)
        successes = (
            self._ceiling,
            exact("lspe", self.sizes, self._lspe_success),
            simulated("lspe", self.sizes, estimates["lspe right"]),
        )
        charts = [
            chance_chart("Success", successes, _SIZE_LABEL, self.size, log_x=True),
            Chart("Error by layer", errors, "layer", "RMS error", log_y=True),
            Chart(
                "Power",
                powers,
                _SIZE_LABEL,
                "success in world 1",
                True,
                y_range=(0, 1),
                levels=levels,
                marks=marks,
            ),
            growth_chart("Samples needed", self._samples_needed, _SIZE_LABEL, self.horizon),
        ]
        if self.values["control"]:
            runs = [simulated(n, self.sizes, estimates[n].scaled(STOP_REWARD)) for n in _LEARNERS]
            losses = (*self._losses, *runs)
            charts.insert(
                1, Chart("Loss in control", losses, _SIZE_LABEL, "mean loss", True, marks=marks)
            )
        return charts

    def description(self) -> Description:
        hidden = (
            f"Either r = 0 (world 0) or r = 1/{number(1 / self.r)} (world 1), so the start is "
            "worth 0 or 1. Every policy has these values, and a Q linear in φ."
        )
        task = "Estimate the value of the start, to within less than 1/2."
        if self.values["control"]:
            task = "Choose between a sure 0.5 and entering at the start."
        unit = layered.hard(self.k, self.horizon, r=1)
        return layered_description({"x": unit}, hidden, self.n, task)

    def reason(self) -> str:
        success = number(two_worlds.ceiling(self.size, self.r), 3)
        return (
            "The data of the two worlds differ only in the mean of the last coins, 0 or a tiny r. "
            "To tell such coins apart takes about 1/r² = (d/2)^H flips: "
            f"{two_worlds.least_coins(self.r):,} to be right 9 times in 10. With the N = d·n = "
            f"{self.size:,} here, no learner's chance is above {success}."
        )

    def task(self) -> LearnerTask:
        return telling_apart(self.worlds[0], self.worlds[1], self.n, int(self.repeats[-1]))

    def stepped_run(self) -> SteppedRun:
        random = self.random(1)
        data = layered.dataset(self.instance, 1, self.n, random)
        fit, exact_values = lspe(data), self.instance.x_values()
        errors = fit_errors(exact_values, fit.values[0])
        verdicts = bool(two_worlds.optimal_test(data, random)[0]), bool(enters(fit)[0])

        def at(t: int, reveal: bool) -> RunStep:
            layer = max(self.horizon - t, 0)
            table = fit_table(layer, {"": (exact_values, fit.values[0])})
            so_far, marked = errors * (self.layers >= layer), layer if t else None
            pictures = (
                table,
                Bars("error of the estimate", "layer", so_far, marked, top=errors.max()),
            )
            if t == 0:
                return RunStep("", pictures)
            text = f"Layer {layer}: the estimate of V(x) is off by {number(errors[layer], 3)}."
            if t > self.horizon:
                text = self._choices(verdicts)
            elif t > 1 and errors[layer + 1]:
                ratio = errors[layer] / errors[layer + 1]
                text += f" That is {number(ratio)} times the error in layer {layer + 1}."
            return RunStep(text, pictures, {"layer": layer})

        about = "Least squares fits Q to the data, from the last layer back to the first."
        return SteppedRun(about, "step", self.horizon + self.values["control"], at)

    def _choices(self, verdicts: tuple[bool, bool]) -> str:
        losses = [STOP_REWARD * (entered != self.values["world"]) for entered in verdicts]
        sentences = [
            f"{WORDS[name].capitalize()} {'enters' if entered else 'stops'} and loses {loss:g}."
            for name, entered, loss in zip(_LEARNERS, verdicts, losses, strict=True)
        ]
        return f"Take 0.5 and stop, or enter? {' '.join(sentences)}"


EXPERIMENT = Experiment(
    name="offline",
    summary="Linear values and perfect coverage still leave offline evaluation exponential.",
    claim="Every policy's Q is linear, and the data have the best coverage. Evaluation still "
    "takes about (d/2)^H samples (Wang, Foster and Kakade, 2020).",
    claims=(
        Claim(
            "With linear values and ideal data, valuing a state takes (d/2)^H samples.",
            "linear Q^π",
            "offline",
            "(d/2)^H",
            exponential=True,
        ),
        Claim(
            "Choosing between a sure 0.5 and entering at x also takes (d/2)^H samples.",
            "linear Q^π, control",
            "offline",
            "(d/2)^H",
            True,
            (("control", True),),
        ),
    ),
    parameters=(
        *SHAPE,
        Choice(
            "world",
            "The start's true value in the run that you step.",
            1,
            symbol="true world",
            choices=(0, 1),
        ),
        Choice(
            "control",
            "Adds a first choice: take 0.5 and stop, or enter.",
            False,
            symbol="control",
            choices=(False, True),
        ),
        learner_parameter("lspe"),
        runs_parameter(1000),
    ),
    limits=(HORIZON_LIMIT,),
    study=Offline,
    proof="The worlds' data differ only in the coins' mean, and an error below 1/2 tells them "
    "apart. To be right 90% of the time in both, the coins' divergence −(N/2) ln(1 − r²) must "
    "reach 0.8 ln 9, which takes N ≥ 3.5 k^H. The best test is Neyman and Pearson's, which "
    "needs about 6.6 k^H. Hoeffding's inequality shows only that 18.4 k^H are enough. "
    "With control on, the wrong first choice loses exactly 0.5, so choosing well is the same test.",
    caveat="The error that grows √k times a layer is that of least squares alone. The bound on "
    "all learners comes from the best test. That test fixes its error rate in world 0 at 10%, so "
    "its mean loss stays above 0.025. A simulated point may lie above a bound by chance. Data at "
    "x, or online access, would make this instance easy.",
)
