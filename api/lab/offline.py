"""Offline evaluation with linear values and the best coverage, and its reduction to control."""

from functools import cached_property

import numpy as np

from rlx.export.chart import Chart
from rlx.instances.lab import layered
from rlx.instances.lab.certificate import Check
from rlx.lab.curves import (
    Curve,
    Figure,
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
from rlx.lab.experiment import Experiment, MapRow, Study, Task, runs_parameter
from rlx.lab.layers import HORIZON_LIMIT, SHAPE, deepest, side_by_side, telling_apart
from rlx.lab.learner_parameter import learner_parameter
from rlx.lab.pictures import Frame, LayerValues, Stack, TextTable, Walk
from rlx.solvers.lab import least_squares, two_worlds
from rlx.solvers.lab.least_squares import STOP_REWARD, enters, lspe
from rlx.solvers.support.parameters import Choice, Values

_LEARNERS = ("optimal-test", "lspe")
_WAYS = ("down", "straight on")
"""Where each action leads in the picture."""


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
        ample = -(-4 * two_worlds.sufficient(self.r) // self.d)
        self.repeats = spaced(1, max(ample, self.n), 12, self.n, log=True)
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
        """Who says "world 1": (learners, worlds, runs, sizes)."""
        said = np.zeros((2, 2, runs, len(self.repeats)), dtype=np.bool_)
        for world, point in np.ndindex(2, len(self.repeats)):
            data = layered.dataset(self.worlds[world], runs, int(self.repeats[point]), random)
            said[:, world, :, point] = two_worlds.optimal_test(data, random), enters(lspe(data))
        hidden = random.integers(2, size=runs)
        wrong = said[:, hidden, np.arange(runs)] != hidden[:, None]
        outcomes = {"alarm": said[0, 0], "power": said[0, 1], "lspe right": ~wrong[1]}
        return outcomes | dict(zip(_LEARNERS, wrong, strict=True))

    @cached_property
    def _ceiling(self) -> Curve:
        return bound("ceiling", self.sizes, [two_worlds.ceiling(n, self.r) for n in self.sizes])

    @cached_property
    def _power(self) -> Curve:
        powers = [two_worlds.power(size, self.r) for size in self.sizes.tolist()]
        return exact("optimal-test", self.sizes, powers)

    @cached_property
    def _losses(self) -> tuple[Curve, Curve]:
        """Of the first choice, in a uniformly drawn world."""
        null, real = (
            np.array([least_squares.p_enters(self.k * n, bias, self.r) for n in self.repeats])
            for bias in self.biases
        )
        return (
            exact(
                "optimal-test", self.sizes, STOP_REWARD * (two_worlds.ERROR + 1 - self._power.y) / 2
            ),
            exact("lspe", self.sizes, STOP_REWARD * (null + 1 - real) / 2),
        )

    @cached_property
    def _needs(self) -> tuple[Curve, ...]:
        depths = range(2, deepest(self.d) + 1)
        signals = [layered.coin_mean(self.k, depth) for depth in depths]
        return (
            exact("N_star", depths, list(map(two_worlds.least_coins, signals))),
            bound("N_floor", depths, list(map(two_worlds.necessary, signals)), "≥", muted=False),
            bound("N_hoeffding", depths, list(map(two_worlds.sufficient, signals))),
        )

    def figures(self, estimates: Estimates) -> list[Figure]:
        at, index = (self.sizes, self.size), self.sizes.tolist().index(self.size)
        figures = [
            Figure("r", "coins' mean in world 1", self.r),
            Figure("N", "N, samples a layer", self.size),
            upper("ceiling", "any learner's success", float(self._ceiling.y[index])),
            Figure("N_star", "N needed (N_star)", two_worlds.least_coins(self.r)),
            lower("N_floor", "N needed (N_floor)", two_worlds.necessary(self.r)),
            upper("N_hoeffding", "N needed (N_hoeffding)", two_worlds.sufficient(self.r)),
            Figure("power", "best test's power", float(self._power.y[index])),
            measured("test_power", "best test's power", estimates["power"], *at),
            measured("test_false_alarms", "its error in world 0", estimates["alarm"], *at),
            Figure("lspe_deviation", "lspe's RMSE", float(self.deviations[0])),
            measured("lspe_rmse", "lspe's RMSE", estimates["squares"].root(), self.layers, 0),
            Figure("samples", "samples in all layers", self.horizon * self.size),
        ]
        if self.values["control"]:
            figures += [
                Figure(f"{key}_loss", f"{key}'s mean loss", float(curve.y[index]))
                for key, curve in zip(("test", "lspe"), self._losses, strict=True)
            ]
        return figures

    def charts(self, estimates: Estimates) -> list[Chart]:
        errors = (
            exact("deviation", self.layers, self.deviations),
            simulated("lspe", self.layers, estimates["squares"].root()),
        )
        powers = (self._power, simulated("optimal-test", self.sizes, estimates["power"]))
        marks, levels = (self.size,), (("0.9", 0.9),)
        successes = (self._ceiling, simulated("lspe", self.sizes, estimates["lspe right"]))
        charts = [
            chance_chart("Success", successes, "N", self.size, log_x=True),
            Chart("Error by layer", errors, "layer", "RMSE", log_y=True),
            Chart("Power", powers, "N", "power", True, y_range=(0, 1), levels=levels, marks=marks),
            growth_chart("Samples needed", self._needs, "N", self.horizon),
        ]
        if self.values["control"]:
            runs = [simulated(n, self.sizes, estimates[n].scaled(STOP_REWARD)) for n in _LEARNERS]
            losses = (*self._losses, *runs)
            charts.insert(1, Chart("Loss in control", losses, "N", "loss", True, marks=marks))
        return charts

    def opening(self, reveal: bool) -> Frame:
        titled = {f"World {i}: the start is worth {i}": each for i, each in enumerate(self.worlds)}
        text = (
            "Numbers are rewards. To value the start x from a fixed dataset is to tell the worlds "
            "apart. Values are linear in features, and x's are √k times the mean of the "
            f"k = d/2 = {self.k} others', so each layer back multiplies x's value by √k."
        )
        return Frame(text, (side_by_side(titled, {}),))

    def reason(self) -> str:
        return (
            "The worlds' data differ only in the coins' mean, 0 or a tiny r = k^(−H/2). Telling "
            "such coins apart takes of the order of 1/r² = k^H flips: "
            f"{two_worlds.least_coins(self.r):,} to be right 9 times in 10. "
            f"With N = {self.size:,} flips, success ≤ {two_worlds.ceiling(self.size, self.r):.3g}."
        )

    def task(self) -> Task:
        return telling_apart(self.worlds[0], self.worlds[1], self.n, int(self.repeats[-1]))

    def walk(self) -> Walk:
        random = self.random(1)
        data = layered.dataset(self.instance, 1, self.n, random)
        fit, truth = lspe(data), self.instance.x_values()
        fitted = LayerValues("lspe", truth, fit.values[0])
        errors = fitted.errors
        verdicts = bool(two_worlds.optimal_test(data, random)[0]), bool(enters(fit)[0])

        def frame(t: int, reveal: bool) -> Frame:
            layer = max(self.horizon - t, 0)
            picture = Stack(self.k, layer, [fitted])
            text = f"Layer {layer}: least squares (lspe) estimates V(x) as "
            text += f"{fit.values[0, layer]:.4g}, and it is {truth[layer]:.4g}."
            if t > self.horizon:
                text = self._choices(verdicts)
            elif t > 1 and errors[layer + 1]:
                ratio = errors[layer] / errors[layer + 1]
                text += f" The error is {ratio:.4g} times that of layer {layer + 1}."
            weights = [
                [f"fitted Q of the moves {way}", *(f"{round(w, 12) + 0.0:.3g}" for w in row)]
                for way, row in zip(_WAYS, fit.weights[0, layer].reshape(2, self.k), strict=True)
            ]
            return Frame(text, (picture, TextTable(weights)), {"layer": layer})

        return Walk("steps", self.horizon + self.values["control"], frame)

    def _choices(self, verdicts: tuple[bool, bool]) -> str:
        losses = [STOP_REWARD * (entered != self.values["world"]) for entered in verdicts]
        told = [
            f"{name} {'enters' if entered else 'stops'} and loses {loss:g}"
            for name, entered, loss in zip(_LEARNERS, verdicts, losses, strict=True)
        ]
        return f"Take 0.5 and stop, or enter? {'; '.join(told)}."


EXPERIMENT = Experiment(
    name="offline",
    summary="Linear values and perfect coverage still leave offline evaluation exponential.",
    claim="Every policy's Q is linear, and the data have the best coverage. Evaluation still "
    "takes about (d/2)^H samples (Wang, Foster and Kakade, 2020).",
    rows=(
        MapRow(
            "Linear values and ideal data still take about (d/2)^H samples to value a state.",
            "all Q^π linear, coverage",
            "offline",
            "(d/2)^H",
            exponential=True,
        ),
        MapRow(
            "To choose between a sure 0.5 and entering at x also takes about (d/2)^H samples.",
            "the same, for control",
            "offline",
            "(d/2)^H",
            True,
            (("control", True),),
        ),
    ),
    parameters=(
        *SHAPE,
        Choice("world", "The start's true value in the run that you step.", 1, choices=(0, 1)),
        Choice(
            "control",
            "Adds a first choice: take 0.5 and stop, or enter.",
            False,
            choices=(False, True),
        ),
        learner_parameter("lspe"),
        runs_parameter(1000),
    ),
    limits=(HORIZON_LIMIT,),
    study=Offline,
    instance="Each layer has k = d/2 states that the data cover and a state x, the start, that "
    "they miss. Action 0 leads to the next x, and action 1 stays. The covered pairs have the unit "
    "vectors as features, and x has the sum of k of them over √k. Only the last layer's rewards "
    "are random: ±1 coins of mean 0 in world 0, and r = k^(−H/2) in world 1, where the start is "
    "worth 1. lspe is backward least squares; optimal-test is the Neyman-Pearson test on all N "
    "coins, which errs 10% of the time in world 0.",
    proof="The worlds' data differ only in the coins' mean, and an error below 1/2 tells them "
    "apart. To be right 90% of the time in both, the coins' divergence −(N/2) ln(1 − r²) must "
    "reach 0.8 ln 9, which gives N_floor ≈ 3.5 k^H. No test beats Neyman and Pearson's, so its "
    "N_star ≈ 6.6 k^H is exact. Hoeffding's inequality shows only that N_hoeffding is enough. "
    "With control on, the wrong first choice loses exactly 0.5, so choosing well is the same test.",
    caveat="lspe's error, which grows √k times a layer, is one learner's; the bound on all of them "
    "comes from the test. The test fixes its error in world 0 at 10%, so its mean loss stays above "
    "0.025 while lspe's goes to 0. Data at x, or online access, would make this instance easy.",
)
