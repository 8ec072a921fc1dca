"""What the three settings of `linear-q` share: the instance, and the charts that compare them.

`rlx.instances.lab.leaking` defines the instance and its symbols. The settings are (a) a generative
model without a gap, (b) online episodes with a gap, and (c) a generative model with a gap.
"""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from typing import ClassVar

import numpy as np

from rlx.export.chart import Chart
from rlx.export.text import number
from rlx.instances.lab.leaking import Leaking, gold_geometry, largest_q_error
from rlx.instances.lab.leaking_oracles import GraphOracle, ShrinkingOracle
from rlx.instances.lab.vectors import DIMENSION
from rlx.lab.curves import LabNumber, bound, chance_chart, lower, measured, simulated
from rlx.lab.estimates import Estimates, Outcomes, Trial, Trials
from rlx.lab.experiment import Study
from rlx.lab.pictures import (
    Bars,
    Candidates,
    Description,
    Diagram,
    Illustration,
    RunStep,
    SteppedRun,
    TextTable,
)
from rlx.solvers.lab import design, linear_q
from rlx.solvers.lab.linear_q import generative_ceiling, online_ceiling
from rlx.solvers.support.arrays import Bools, Floats, Ints
from rlx.solvers.support.parameters import Values

ACTION_COUNTS = (64, 128, 256, 512, 1024)
PROBE_QUERIES = DIMENSION * design.PROBE_REPEATS
PACKING = "As m can be exponential in d, both ways are exponential."
_EXAMPLE_STATE, _EXAMPLE_STAR, _EXAMPLE_ACTIONS = 32, 34, (0, 2, 14, 34)
"""A state whose actions have each of the three values of p, with a stand-in for a*."""


def roll_out(
    instance: Leaking, rollouts: int, runs: int, random: np.random.Generator
) -> tuple[Bools, Floats, Ints]:
    """Simulate the learner `design-rollouts`, with a new hidden action a* in each run.

    Returns three arrays (runs): whether it finds a*, its largest error in Q, and its query count.
    """
    geometry = instance.geometry
    stars = random.integers(geometry.size, size=runs)
    oracle = GraphOracle(instance, stars, None, random)
    theta = design.design_rollouts(oracle, design.Design(geometry), rollouts)
    errors = largest_q_error(geometry, stars, theta).max(axis=1)
    return design.guess_best_action(geometry, theta[:, 0]) == stars, errors, oracle.counter.used


@cache
def cost_chart() -> Chart:
    """A chart of proved bounds on the samples for 50% success, as d = H grows from 32.

    Settings (a) and (b) share one curve, the smaller of their lower bounds, since the two would
    overlap. The bound of (b) counts episodes, and holds for samples as each episode takes one or
    more.
    """
    sizes = [DIMENSION, *range(256, 3073, 256)]
    needed = [
        min(
            linear_q.budget_for_half(each, max(linear_q.packed_actions(d), ACTION_COUNTS[-1]), d)
            for each in (generative_ceiling, online_ceiling)
        )
        for d in sizes
    ]
    curves = (
        bound("a and b", sizes, needed, "≥", muted=False),
        bound("c", sizes, [design.samples_enough(d, d) for d in sizes], muted=False),
    )
    return Chart("Cost", curves, "size d = H", "samples for 50% success", log_y=True)


class LinearQ(Study):
    LEARNERS: ClassVar[tuple[str, ...]]
    BUDGET: ClassVar[Values] = {}
    """What this setting changes in the declaration of the parameter `budget`."""

    def __init__(self, values: Values, seed: int) -> None:
        super().__init__(values, seed)
        self.m: int = values["m"]
        self.horizon: int = values["H"]
        self.budget: int = values["budget"]
        self.geometry = gold_geometry(self.m)
        self.instance = Leaking(self.geometry, self.horizon)
        self.design = design.Design(self.geometry)
        self.star = self.hidden(self.m)
        self.depths = np.union1d([2, 3, 4, 5, 6, 8, 12, 20, 30, 40], [self.horizon])

    @abstractmethod
    def own_simulation(self) -> Trials:
        """The runs of this setting's learners. `simulations` adds runs that compare settings."""

    @abstractmethod
    def own_figures(self, estimates: Estimates) -> Sequence[LabNumber]:
        """The numbers of this setting alone."""

    @abstractmethod
    def success_chart(self, estimates: Estimates) -> Chart:
        """The success of this setting's learners, against their budget."""

    def rollout_simulation(self, trial: Trial) -> Trials:
        """Rollouts cost far more than the other learners, so they get a tenth of the runs."""
        return Trials(trial, max(self.runs // 10, 5), batch=5)

    def simulations(self) -> list[Trials]:
        probes = Trials(self._probes, self.runs, batch=50)
        return [self.own_simulation(), probes, self.rollout_simulation(self._costs)]

    def _probes(self, runs: int, random: np.random.Generator) -> Outcomes:
        """Whether `probe` finds a* at each horizon, (runs, depths), in settings (a) and (c)."""
        stars = random.integers(self.m, size=runs)
        targets = np.zeros((2, len(self.depths), runs, DIMENSION))
        for point, depth in enumerate(self.depths.tolist()):
            instance = Leaking(self.geometry, depth)
            tree = ShrinkingOracle(instance, stars, PROBE_QUERIES, random)
            graph = GraphOracle(instance, stars, DIMENSION, random)
            targets[0, point] = design.probe_tree(tree, self.design)
            targets[1, point] = design.probe_graph(graph, self.design)
        named = design.guess_best_action(
            self.geometry, self.design.fit(targets.reshape(-1, DIMENSION))
        )
        won = named.reshape(targets.shape[:-1]) == stars
        return {"probe in a": won[0].T, "probe in c": won[1].T}

    def _costs(self, runs: int, random: np.random.Generator) -> Outcomes:
        return {"costs": roll_out(self.instance, self.values["n"], runs, random)[2][:, None]}

    def figures(self, estimates: Estimates) -> list[LabNumber]:
        queries, episodes = (
            linear_q.budget_for_half(ceiling, self.m, self.horizon)
            for ceiling in (generative_ceiling, online_ceiling)
        )
        return [
            *self.own_figures(estimates),
            lower("queries_for_half", "(a): queries for 50% success", queries),
            lower("episodes_for_half", "(b): episodes for 50% success", episodes),
            measured("rollout_queries", "(c): queries of design-rollouts", estimates["costs"]),
        ]

    def charts(self, estimates: Estimates) -> list[Chart]:
        probes = tuple(
            simulated(n, self.depths, estimates[n]) for n in ("probe in a", "probe in c")
        )
        measured_cost = simulated("this run of c", [DIMENSION], estimates["costs"])
        return [
            self.success_chart(estimates),
            replace(cost_chart(), series=(*cost_chart().series, measured_cost)),
            chance_chart("Reading the last layer", probes, "horizon H", self.horizon),
        ]

    def described(self, access: str, shrinking: bool = False) -> Description:
        """The description of the leaking graph or, if `shrinking`, of the shrinking tree.

        `access` is a sentence that says how the learner may sample it.
        """
        last = self.horizon - 1
        if shrinking:
            weight, state, gap = "w·", "(i, w)", "The lead of a* shrinks with w."
            graph = [
                "        ┌─ best a* ─ pays w·p ──────→ end",
                "(i, w)──┤",
                "        └─ other a ─ pays −w·p/2 ───→ (a, w·p) in the next layer",
            ]
            ending = "pays +1 or −1, with mean w·p·⟨v_a, v*⟩."
            states = "A state is an index i and a weight w. The start has a uniform i and w = 1."
        else:
            weight, state, gap = "", "(i)", "a* leads by a gap of 1/16 or more."
            graph = [
                "     ┌─ best a* ─ pays p ───────────────────────→ end",
                "(i)──┤                      ┌─ chance p ────────→ (a), next layer",
                "     └─ other a ─ pays −p/2 ┴─ chance 1 − p ────→ end",
            ]
            ending = "pays p·⟨v_a, v*⟩ and ends."
            states = "Each layer has m states, numbered like the actions. The start is uniform."
        pair = f"{state[:-1]}, a)"
        chances = linear_q.LARGEST_P ** np.arange(self.horizon, dtype=np.float64)
        fading = "largest weight w" if shrinking else "best chance that an episode gets this far"
        return {
            "Actions": [
                f"There are m = {self.m:,}. Action a has a known unit vector v_a in d = "
                f"{DIMENSION} dimensions. Any two overlap by ⟨v_i, v_a⟩ = −1/4, 0 or 1/4."
            ],
            "Task": ["Name the best action, a*, which is hidden. Its vector is v*."],
            "States": [f"{states} State i offers every action but i."],
            "Factor": ["For state i and action a, p = ⟨v_i, v_a⟩ + 1/2: 1/4, 1/2 or 3/4."],
            "Moves": [
                Diagram([f"In layers 0 to {last - 1}, from state i with action a:", *graph]),
                f"In layer {last}, every action {ending}",
            ],
            "Features": [f"φ{pair} = {weight}p·v_a, in every layer."],
            "Values": [
                f"Q* = ⟨φ, v*⟩, which is linear. {gap} In state a*, which "
                "lacks that action, the largest ⟨φ, v*⟩ is best."
            ],
            "Access": [access],
            "Vectors": [
                "Entry x of v_(32j + k) is ±1/√32. It is negative if j & x³ and k & x have an odd "
                "number of ones in all. Here & is the bitwise AND, and x³ is taken in the field "
                "GF(32)."
            ],
            "Fading": [Bars(fading, "layer", chances)],
            "Example": self._example(),
        }

    def _example(self) -> list[Illustration]:
        """A few actions of one state in the first layer, with their vectors written out."""
        actions = np.array(_EXAMPLE_ACTIONS)
        p = self.geometry.p[_EXAMPLE_STATE, actions]
        rewards, _ = self.instance.outcome(_EXAMPLE_STAR, 0, np.array(_EXAMPLE_STATE), actions)
        q = p * self.geometry.overlaps[actions, _EXAMPLE_STAR]

        def signs(action: int) -> str:
            return "".join("+" if entry > 0 else "−" for entry in self.geometry.vectors[action])

        rows = [["", "signs of v (entries ±1/√32)", "p", "pays", "Q*"]]
        rows += [[f"i = {_EXAMPLE_STATE}", signs(_EXAMPLE_STATE), "", "", ""]]
        for action, *numbers in zip(_EXAMPLE_ACTIONS, p, rewards, q, strict=True):
            rows.append([f"a = {action}", signs(action), *map(number, numbers)])
        intro = f"State {_EXAMPLE_STATE} of layer 0, if a* were {_EXAMPLE_STAR}:"
        return [intro, TextTable(rows, "<<>")]

    def verdict(self, action: int) -> str:
        return f"It names action {action}, which is {'right' if action == self.star else 'wrong'}."

    def probe_run(
        self,
        targets: Floats,
        repeats: int,
        introduce: Callable[[int], tuple[str, tuple[Illustration, ...]]],
    ) -> SteppedRun:
        """The stepped run of `probe`, which queries one state-action pair of the design per step.

        `targets` (d) are the estimates of Q* at the pairs, each from `repeats` queries.
        `introduce(t)` returns the text and pictures for the result of step t.
        """

        def at(t: int, reveal: bool) -> RunStep:
            hidden, untried = self.star if reveal else None, np.zeros(self.m, dtype=np.bool_)
            if t == 0:
                return RunStep("", (Candidates(untried, hidden=hidden),))
            theta = self.design.fit(np.where(np.arange(DIMENSION) < t, targets, 0)[None])[0]
            best = int(design.guess_best_action(self.geometry, theta))
            news, pictures = introduce(t)
            ending = self.verdict(best) if t == DIMENSION else f"Action {best} leads."
            text = f"Pair {t} of {DIMENSION}: {news} {ending}"
            actions = Candidates(untried, None, best, None, hidden)
            return RunStep(text, (*pictures, actions), {"queries": t * repeats})

        about = 'The learner "probe" reads v* off the last layer, one coordinate from each pair.'
        return SteppedRun(about, "pair", DIMENSION, at)
