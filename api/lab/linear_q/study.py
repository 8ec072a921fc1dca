"""What the three settings of `linear-q` share: the instance, and the charts that compare them."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import cache
from typing import ClassVar

import numpy as np

from rlx.export.chart import Chart
from rlx.instances.lab.leaking import Leaking, gold_geometry, largest_q_error
from rlx.instances.lab.leaking_oracles import GraphOracle, ShrinkingOracle
from rlx.instances.lab.vectors import DIMENSION
from rlx.lab.curves import Figure, bound, chance_chart, lower, measured, simulated
from rlx.lab.estimates import Estimates, Outcomes, Trial, Trials
from rlx.lab.experiment import Study
from rlx.lab.pictures import Frame, Haystack, Pictures, TextTable, Walk
from rlx.solvers.lab import design, linear_q
from rlx.solvers.lab.linear_q import generative_ceiling, online_ceiling
from rlx.solvers.support.arrays import Bools, Floats, Ints
from rlx.solvers.support.parameters import Values

ACTION_COUNTS = (64, 128, 256, 512, 1024)
PROBE_QUERIES = DIMENSION * design.PROBE_REPEATS
LINEAR = f"Linear: Q* = θ·φ, with known features φ in d = {DIMENSION} dimensions."
PACKING = "In d dimensions m can be exponential in d, so both ways are exponential."


def roll_out(
    instance: Leaking, rollouts: int, runs: int, random: np.random.Generator
) -> tuple[Bools, Floats, Ints]:
    """Whether `design-rollouts` names star, its largest Q error, and the queries that it takes."""
    geometry = instance.geometry
    stars = random.integers(geometry.size, size=runs)
    oracle = GraphOracle(instance, stars, None, random)
    theta = design.design_rollouts(oracle, design.Design(geometry), rollouts)
    errors = largest_q_error(geometry, stars, theta).max(axis=1)
    return design.name_star(geometry, theta[:, 0]) == stars, errors, oracle.counter.used


@cache
def cost_chart() -> Chart:
    """Proved bounds on the samples for 50% success, as d and H grow together from the lab's d.

    One curve serves a and b, whose own would lie too close to be told apart. An episode takes at
    least one sample.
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
    return Chart("Cost", curves, "d = H", "samples for 50% success", log_y=True)


class LinearQ(Study):
    LEARNERS: ClassVar[tuple[str, ...]]
    MOST_BUDGET: ClassVar[int] = 10**6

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
    def own_simulation(self) -> Trials: ...

    @abstractmethod
    def own_figures(self, estimates: Estimates) -> Sequence[Figure]: ...

    @abstractmethod
    def success_chart(self, estimates: Estimates) -> Chart: ...

    def rollout_simulation(self, trial: Trial) -> Trials:
        """Rollouts cost far more than the other learners, so they get a tenth of the runs."""
        return Trials(trial, max(self.runs // 10, 5), batch=5)

    def simulations(self) -> list[Trials]:
        probes = Trials(self._probes, self.runs, batch=50)
        return [self.own_simulation(), probes, self.rollout_simulation(self._costs)]

    def _probes(self, runs: int, random: np.random.Generator) -> Outcomes:
        stars = random.integers(self.m, size=runs)
        targets = np.zeros((2, len(self.depths), runs, DIMENSION))
        for point, depth in enumerate(self.depths.tolist()):
            instance = Leaking(self.geometry, depth)
            tree = ShrinkingOracle(instance, stars, PROBE_QUERIES, random)
            graph = GraphOracle(instance, stars, DIMENSION, random)
            targets[0, point] = design.probe_tree(tree, self.design)
            targets[1, point] = design.probe_graph(graph, self.design)
        named = design.name_star(self.geometry, self.design.fit(targets.reshape(-1, DIMENSION)))
        won = named.reshape(targets.shape[:-1]) == stars
        return {"probe in a": won[0].T, "probe in c": won[1].T}

    def _costs(self, runs: int, random: np.random.Generator) -> Outcomes:
        return {"costs": roll_out(self.instance, self.values["n"], runs, random)[2][:, None]}

    def figures(self, estimates: Estimates) -> list[Figure]:
        queries, episodes = (
            linear_q.budget_for_half(ceiling, self.m, self.horizon)
            for ceiling in (generative_ceiling, online_ceiling)
        )
        return [
            *self.own_figures(estimates),
            lower("queries_for_half", "a: queries for 50%", queries),
            lower("episodes_for_half", "b: episodes for 50%", episodes),
            measured("rollout_queries", "c: rollouts' queries", estimates["costs"], np.r_[0], 0),
        ]

    def charts(self, estimates: Estimates) -> list[Chart]:
        probes = tuple(
            simulated(n, self.depths, estimates[n]) for n in ("probe in a", "probe in c")
        )
        return [
            self.success_chart(estimates),
            cost_chart(),
            chance_chart("Reading the last layer", probes, "H", self.horizon),
        ]

    def rules(self, other: str, last: str) -> TextTable:
        """What each kind of move tells a learner."""
        star = f"the best action: it pays above 0, but hides among m = {self.m:,}"
        rows = [("playing star", star), ("playing another", other), ("the last layer", last)]
        return TextTable(rows, "<")

    def verdict(self, action: int) -> str:
        return f"It names {action}, which is {'right' if action == self.star else 'wrong'}."

    def probe_walk(
        self, targets: Floats, repeats: int, introduce: Callable[[int], tuple[str, Pictures]]
    ) -> Walk:
        """One design pair a step; `introduce` tells what its queries gave."""

        def frame(t: int, reveal: bool) -> Frame:
            theta = self.design.fit(np.where(np.arange(DIMENSION) < t, targets, 0)[None])[0]
            best = int(design.name_star(self.geometry, theta))
            news, pictures = introduce(t)
            ending = self.verdict(best) if t == DIMENSION else f"Action {best} leads."
            text = f"probe reads a coordinate of θ from pair {t} of {DIMENSION}: {news} {ending}"
            hidden = self.star if reveal else None
            actions = Haystack(np.zeros(self.m, dtype=np.bool_), None, best, None, hidden)
            return Frame(text, (*pictures, actions), {"queries": t * repeats})

        return Walk("pairs", DIMENSION, frame)
