"""The experiment `occam`: supervised learning's cost depends on the hypotheses, not the inputs."""

from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from rlx.export.chart import Chart
from rlx.export.text import counted, number
from rlx.instances.lab.certificate import Check
from rlx.instances.lab.learner_oracles import ExampleDraws
from rlx.instances.lab.noisy_bit import ExampleOracle, NoisyBit
from rlx.lab.curves import LabCurve, LabNumber, bound, exact, measured, simulated, spaced, upper
from rlx.lab.estimates import Estimates, Outcomes, Trials
from rlx.lab.experiment import (
    DELTA,
    Claim,
    Experiment,
    JointLimit,
    LearnerTask,
    Study,
    accuracy_parameter,
    runs_parameter,
)
from rlx.lab.learner_parameter import learner_parameter
from rlx.lab.pictures import Bars, Description, RunStep, SteppedRun
from rlx.solvers.lab import occam
from rlx.solvers.support.parameters import Real, Values, Whole

_NOISES = np.arange(100) * 0.005
"""The label noise rates over which the curve "worst noise" takes its maximum."""
_FLOOR = 1e-4
"""The bottom of the log axis: a thousand runs cannot measure a smaller mean."""


def _curve_name(instance: NoisyBit) -> str:
    return f"2^{instance.bits} inputs"


class Occam(Study):
    def __init__(self, values: Values, seed: int) -> None:
        super().__init__(values, seed)
        self.instance = NoisyBit(values["K"], values["bits"], values["eta"])
        other = replace(self.instance, bits=1024 if values["bits"] <= 256 else 64)
        self.copies = (self.instance, other)
        self.size: int = values["N"]
        self.sizes = spaced(1, max(self.size, 10), 12, self.size, log=True)
        self.excess = 0.5 - self.instance.noise

    def certificate(self) -> list[Check]:
        return self.instance.certificate()

    def simulations(self) -> list[Trials]:
        return [Trials(self._trial, self.runs, min(100, 100_000 // self.size))]

    def _trial(self, runs: int, random: np.random.Generator) -> Outcomes:
        outcomes = {}
        for copy in self.copies:
            oracle = ExampleOracle(copy, runs, self.sizes[-1], random)
            errors = occam.error_counts(oracle, copy.hypotheses, self.sizes)
            outcomes[_curve_name(copy)] = occam.last_best(-errors) != 0
        return outcomes

    def figures(self, estimates: Estimates) -> list[LabNumber]:
        hypotheses, delta, eps = (self.values[name] for name in ("K", "delta", "eps"))
        wrong = float(occam.p_wrong(hypotheses, [self.instance.noise], self.size)[0])
        own = estimates[_curve_name(self.instance)].scaled(self.excess)
        return [
            LabNumber("p_wrong", "chance of a wrong hypothesis", wrong),
            LabNumber("mean_excess", "mean excess error", self.excess * wrong),
            measured("erm_excess", "mean excess error", own, self.sizes, self.size),
            upper(
                "bound", "excess error, by Occam's bound", occam.bound(hypotheses, delta, self.size)
            ),
            upper(
                "N_for_eps",
                f"examples for an excess of {eps:g}",
                occam.size_for(hypotheses, delta, eps),
            ),
        ]

    @cached_property
    def _exact_and_bound_curves(self) -> tuple[LabCurve, ...]:
        hypotheses, sizes = self.instance.hypotheses, self.sizes.tolist()
        noises = np.append(_NOISES, self.instance.noise)
        means = np.array([(0.5 - noises) * occam.p_wrong(hypotheses, noises, n) for n in sizes])
        return (
            exact("mean", sizes, means[:, -1]),
            exact("worst noise", sizes, means[:, :-1].max(axis=1)),
            bound(
                "Occam", sizes, [occam.bound(hypotheses, self.values["delta"], n) for n in sizes]
            ),
        )

    def charts(self, estimates: Estimates) -> list[Chart]:
        names = map(_curve_name, self.copies)
        runs = [simulated(name, self.sizes, estimates[name].scaled(self.excess)) for name in names]
        mean, worst, limit = self._exact_and_bound_curves
        curves = (limit, *runs, mean, worst)
        chart = Chart("Excess error", curves, "examples N", "excess error", log_x=True, log_y=True)
        return [replace(chart, y_range=(_FLOOR, 10), marks=(self.size,), floor=_FLOOR)]

    def description(self) -> Description:
        instance = self.instance
        return {
            "Examples": [
                f"An input is {instance.bits} fair random bits. Its label is a copy of bit 0, "
                f"flipped with chance η = {instance.noise:g}."
            ],
            "Rules": [
                f"There are K = {instance.hypotheses} rules, or hypotheses. Hypothesis j says that "
                "the label is bit j.",
                Bars("true error rate", "hypothesis", instance.true_errors(), marked=0),
            ],
            "Task": [
                f"Pick a hypothesis after N = {self.size:,} examples. Its excess error is how much "
                "more often it errs than the best one."
            ],
        }

    def reason(self) -> str:
        delta = self.values["delta"]
        limit = occam.bound(self.instance.hypotheses, delta, self.size)
        return (
            "N examples measure the error of one hypothesis to about 1/√N. To be that close for "
            "all K at once takes only ln K times as many. The number of inputs plays no part. "
            f"With N = {self.size:,} the excess error is at most {number(limit, 3)}, except with "
            f"chance δ = {delta:g}."
        )

    def task(self) -> LearnerTask:
        ceiling = partial(occam.ceiling, self.instance.hypotheses, self.instance.noise)
        return LearnerTask(ExampleDraws, self.instance, ceiling, self.size, 10, least=1, log=True)

    def stepped_run(self) -> SteppedRun:
        oracle = ExampleOracle(self.instance, 1, self.size, self.random(1))
        errors = occam.error_counts(oracle, self.instance.hypotheses, np.arange(self.size) + 1)[0]
        errors = np.vstack((np.zeros_like(errors[0]), errors))

        def at(t: int, reveal: bool) -> RunStep:
            counts, leader = errors[t], int(occam.last_best(-errors[t]))
            text = (
                f"Example {t} fools {(counts - errors[t - 1]).sum()} of the {len(counts)}. "
                f"Hypothesis {leader} leads with {counted(counts[leader], 'mistake')}, and its "
                f"excess error is {number(self.excess * (leader != 0), 3)}."
            )
            rates, guessing = counts / max(t, 1), ("guessing", 0.5)
            bars = Bars(
                "error rate so far", "hypothesis", rates, leader if t else None, guessing, 1
            )
            return RunStep(text * (t > 0), (bars,), {"examples N": t})

        about = "Empirical risk minimisation picks the hypothesis with the fewest mistakes."
        return SteppedRun(about, "example", self.size, at)


EXPERIMENT = Experiment(
    name="occam",
    summary="Supervised learning needs only ln K examples, however many inputs there are.",
    claim="With probability 1 − δ, the best of K hypotheses on N examples has excess error at most "
    "√(2 ln(2K/δ)/N). The number of inputs does not matter.",
    claims=(
        Claim(
            "Picking the best of K rules, to within ε, takes about ln K / ε² examples.",
            "K hypotheses",
            "examples",
            "ln K / ε²",
            exponential=False,
        ),
    ),
    parameters=(
        Whole(
            "K", "Hypotheses; number j predicts bit j.", 16, symbol="hypotheses K", low=2, high=64
        ),
        Whole(
            "bits",
            "Bits of an input, at least K, so |X| = 2^bits.",
            64,
            symbol="input bits",
            low=2,
            high=1024,
        ),
        Real(
            "eta",
            "The chance of a flipped label.",
            0.4,
            symbol="noise η",
            low=0,
            high=0.49,
            step=0.01,
        ),
        Whole("N", "Examples.", 400, symbol="examples N", low=1, high=5000),
        DELTA,
        accuracy_parameter(0.1),
        learner_parameter("erm"),
        runs_parameter(1000),
    ),
    limits=(
        JointLimit("bits", lambda v: {"low": v["K"]}, "each of K = {K} hypotheses reads its own"),
    ),
    study=Occam,
    proof="By Hoeffding's inequality one hypothesis' empirical error strays from its true error by "
    "more than √(ln(2K/δ)/(2N)) with probability at most δ/K. So with probability 1 − δ none of "
    "the K does. The chosen one looks no worse than the best, and each is off by at most that "
    "much, which doubles it. Nothing here counts the inputs.",
    caveat="The bound is for the worst distribution. At a fixed η the mean excess falls "
    "exponentially in N, far below it; only the curve of the worst noise η for each N has "
    "its slope. At η = 0 the best hypothesis never errs, so one check fails, "
    "but the bound still holds.",
)
