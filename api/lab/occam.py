"""Supervised learning: the cost depends on the number of hypotheses, not of inputs."""

from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from rlx.export.chart import Chart
from rlx.instances.lab.certificate import Check
from rlx.instances.lab.learner_oracles import ExampleDraws
from rlx.instances.lab.noisy_bit import ExampleOracle, NoisyBit
from rlx.lab.curves import Curve, Figure, bound, exact, measured, simulated, spaced, upper
from rlx.lab.estimates import Estimates, Outcomes, Trials
from rlx.lab.experiment import (
    DELTA,
    Experiment,
    Limit,
    MapRow,
    Study,
    Task,
    accuracy_parameter,
    runs_parameter,
)
from rlx.lab.learner_parameter import learner_parameter
from rlx.lab.pictures import Bars, Frame, Walk
from rlx.solvers.lab import occam
from rlx.solvers.support.parameters import Real, Values, Whole

_NOISES = np.arange(100) * 0.005
_FLOOR = 1e-4


def _inputs(instance: NoisyBit) -> str:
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
            outcomes[_inputs(copy)] = occam.last_best(-errors) != 0
        return outcomes

    def figures(self, estimates: Estimates) -> list[Figure]:
        hypotheses, delta, eps = (self.values[name] for name in ("K", "delta", "eps"))
        wrong = float(occam.p_wrong(hypotheses, [self.instance.noise], self.size)[0])
        own = estimates[_inputs(self.instance)].scaled(self.excess)
        return [
            Figure("p_wrong", "P(ERM picks wrongly)", wrong),
            Figure("mean_excess", "mean excess error", self.excess * wrong),
            measured("erm_excess", "mean excess error", own, self.sizes, self.size),
            upper("bound", "excess error, by Occam", occam.bound(hypotheses, delta, self.size)),
            upper("N_for_eps", "N needed for ε", occam.size_for(hypotheses, delta, eps)),
        ]

    @cached_property
    def _known_curves(self) -> tuple[Curve, ...]:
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
        names = map(_inputs, self.copies)
        runs = [simulated(name, self.sizes, estimates[name].scaled(self.excess)) for name in names]
        mean, worst, limit = self._known_curves
        curves = (limit, *runs, mean, worst)
        chart = Chart("Excess error", curves, "N", "excess", log_x=True, log_y=True)
        return [replace(chart, y_range=(_FLOOR, 10), marks=(self.size,), floor=_FLOOR)]

    def opening(self, reveal: bool) -> Frame:
        text = (
            f"Hypothesis j of K = {self.instance.hypotheses} says that the label is the input's "
            "bit j. Only bit 0 tells anything. Excess error is how much more often the chosen one "
            "errs than the best."
        )
        return Frame(
            text, (Bars("true error, by hypothesis", self.instance.true_errors(), 0, 0.5),)
        )

    def reason(self) -> str:
        delta = self.values["delta"]
        return (
            "N examples measure one hypothesis' error to about 1/√N. To be that close for all K at "
            f"once takes only ln K times more. Nothing here counts the 2^{self.instance.bits} "
            f"inputs. At N = {self.size:,}, excess error ≤ "
            f"{occam.bound(self.instance.hypotheses, delta, self.size):.3g}, but for a chance "
            f"of {delta:g}."
        )

    def task(self) -> Task:
        ceiling = partial(occam.ceiling, self.instance.hypotheses, self.instance.noise)
        return Task(ExampleDraws, self.instance, ceiling, self.size, 10, least=1, log=True)

    def walk(self) -> Walk:
        oracle = ExampleOracle(self.instance, 1, self.size, self.random(1))
        errors = occam.error_counts(oracle, self.instance.hypotheses, np.arange(self.size) + 1)[0]
        title = "error so far, by hypothesis"

        def frame(t: int, reveal: bool) -> Frame:
            counts = errors[t - 1]
            erring = int((counts - (errors[t - 2] if t > 1 else 0)).sum())
            leader = int(occam.last_best(-counts))
            text = (
                f"Example {t} fools {erring} of {len(counts)}. Hypothesis {leader} leads with "
                f"{counts[leader]} wrong. Excess error: {self.excess * (leader != 0):.3g}."
            )
            return Frame(text, (Bars(title, counts / t, leader, 0.5),), {"N": t})

        return Walk("examples", self.size, frame)


EXPERIMENT = Experiment(
    name="occam",
    summary="Supervised learning needs only ln K examples, however many inputs there are.",
    claim="With probability 1 − δ, the best of K hypotheses on N examples has excess error at most "
    "√(2 ln(2K/δ)/N). The number of inputs does not matter.",
    rows=(
        MapRow(
            "Supervised learning needs about ln K / ε² examples, however many inputs exist.",
            "K hypotheses, supervised",
            "examples",
            "ln K / ε²",
            exponential=False,
        ),
    ),
    parameters=(
        Whole("K", "Hypotheses; number j predicts bit j.", 16, low=2, high=64),
        Whole("bits", "Bits of an input, at least K, so |X| = 2^bits.", 64, low=2, high=1024),
        Real("eta", "The chance of a flipped label.", 0.4, symbol="η", low=0, high=0.49, step=0.01),
        Whole("N", "Examples.", 400, low=1, high=5000),
        DELTA,
        accuracy_parameter(0.1),
        learner_parameter("erm"),
        runs_parameter(1000),
    ),
    limits=(Limit("bits", lambda v: {"low": v["K"]}, "each of K = {K} hypotheses reads its own"),),
    study=Occam,
    instance="An input is a string of fair bits, and its label is bit 0, flipped with probability "
    "η. Hypothesis 0 errs at rate η and every other at rate 1/2. Empirical risk minimisation (ERM) "
    "picks the fewest mistakes, with ties to the highest index. At η = 0 the best error is 0, so "
    "the certificate's agnostic line fails; the bound still holds.",
    proof="By Hoeffding's inequality one hypothesis' empirical error strays from its true error by "
    "more than √(ln(2K/δ)/(2N)) with probability at most δ/K. So with probability 1 − δ none of "
    "the K does. ERM's choice looks no worse than the best, and each is off by at most that much, "
    "which doubles it. Nothing here counts the inputs.",
    caveat="The bound is for the worst distribution. At a fixed η the mean excess falls "
    "exponentially in N, far below it; only the curve of the worst noise η for each N has "
    "its slope.",
)
