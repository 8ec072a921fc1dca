"""The experiment `imitation`: behaviour cloning finds the rewarding leaf without a search."""

from functools import partial

import numpy as np

from rlx.export.chart import Chart
from rlx.export.text import counted
from rlx.instances.lab.certificate import Check
from rlx.instances.lab.learner_oracles import Demonstrations
from rlx.instances.lab.tree import Expert, expert_certificate, needle_tree
from rlx.lab.curves import LabNumber, bound, chance_chart, exact, measured, simulated, upper
from rlx.lab.estimates import Estimates, Outcomes, Trials
from rlx.lab.experiment import Claim, Experiment, JointLimit, LearnerTask, Study, runs_parameter
from rlx.lab.learner_parameter import learner_parameter
from rlx.lab.pictures import Candidates, Description, RunStep, SteppedRun, TextTable
from rlx.lab.searching import ACTIONS, DEPTH, DEPTH_LIMIT, tree_parts
from rlx.solvers.lab.needle import ceiling
from rlx.solvers.lab.supervised import best_success, clone, cloning_success
from rlx.solvers.support.arrays import Ints
from rlx.solvers.support.parameters import Real, Values, Whole

_MOST_NOISE = 0.45
"""The largest probability of a flipped label. At 1/2 a label would carry no information."""


class Imitation(Study):
    def __init__(self, values: Values, seed: int) -> None:
        super().__init__(values, seed)
        self.tree = needle_tree(values["A"], values["H"])
        self.leaf = self.hidden(self.tree.leaves)
        self.count: int = values["n"]
        self.noise: float = values["eta"]
        self.counts = np.arange(1, max(self.count, 31) + 1, 2)

    def certificate(self) -> list[Check]:
        expert = Expert(self.tree, np.array([self.leaf]), self.tree.horizon, 0, self.random(2))
        return expert_certificate(self.tree, self.leaf, expert)

    def _demonstrations(
        self, hidden: Ints, count: int, random: np.random.Generator
    ) -> tuple[Ints, Ints]:
        expert = Expert(self.tree, hidden, count * self.tree.horizon, self.noise, random)
        return expert.demonstrate(count)

    def simulations(self) -> list[Trials]:
        return [Trials(self._trial, self.runs)]

    def _trial(self, runs: int, random: np.random.Generator) -> Outcomes:
        hidden = random.integers(self.tree.leaves, size=runs)
        states, labels = self._demonstrations(hidden, self.counts[-1], random)
        return {"cloning": clone(states, labels, self.tree.actions, self.counts) == hidden[:, None]}

    def figures(self, estimates: Estimates) -> list[LabNumber]:
        horizon, labels = self.tree.horizon, self.count * self.tree.horizon
        return [
            LabNumber("labels", "labels", labels),
            LabNumber(
                "success", "cloning's success", cloning_success(horizon, self.noise, self.count)
            ),
            measured("cloning", "cloning's success", estimates["cloning"], self.counts, self.count),
            LabNumber(
                "best_success",
                "success if the states are read too",
                best_success(self.noise, self.count),
            ),
            upper(
                "ceiling", "success with as many queries instead", ceiling(self.tree.leaves, labels)
            ),
        ]

    def charts(self, estimates: Estimates) -> list[Chart]:
        horizon, counts = self.tree.horizon, self.counts.tolist()
        labels = horizon * self.counts
        curves = (
            exact("cloning", labels, [cloning_success(horizon, self.noise, n) for n in counts]),
            bound("no expert", labels, [ceiling(self.tree.leaves, q) for q in labels]),
            exact("reading the states", labels, [best_success(self.noise, n) for n in counts]),
            simulated("cloning", labels, estimates["cloning"]),
        )
        return [chance_chart("Success", curves, "labels", horizon * self.count)]

    def description(self) -> Description:
        rewards = "Entering one leaf pays 1, but the learner never sees a reward."
        return {
            **tree_parts(self.tree, rewards, self.leaf),
            "Access": [
                f"An expert walks to that leaf n = {counted(self.count, 'time')}, and labels each "
                f"state with its action. A label is wrong with chance η = {self.noise:g}."
            ],
            "Task": ["Name the leaf that pays."],
        }

    def reason(self) -> str:
        return (
            "A label rules out whole subtrees, where a query rules out one leaf. Wrong labels make "
            "cloning need a few repeats. A learner that also reads the expert's states needs "
            "fewer, since those give away every action but the last."
        )

    def task(self) -> LearnerTask:
        ceiling = partial(best_success, self.noise)
        return LearnerTask(
            Demonstrations, (self.tree, self.noise), ceiling, self.count, 13, least=1
        )

    def stepped_run(self) -> SteppedRun:
        actions, horizon = self.tree.actions, self.tree.horizon
        states, labels = self._demonstrations(np.array([self.leaf]), self.count, self.random(1))
        reached = clone(states, labels, actions, np.arange(self.count + 1))[0].tolist()

        def at(t: int, reveal: bool) -> RunStep:
            votes = [
                [f"votes for {action}:", *map(str, (labels[0, :t] == action).sum(axis=0))]
                for action in range(actions)
            ]
            text = f"Walk {t} has the labels {''.join(map(str, labels[0, t - 1]))}. "
            text += f"The majority leads to leaf {reached[t]}"
            text += ", which pays." if reached[t] == self.leaf else ", which pays nothing."
            tree = Candidates(
                np.zeros(self.tree.leaves, dtype=np.bool_),
                actions,
                current=reached[t] if t else None,
                found=self.leaf if t and reached[t] == self.leaf else None,
                hidden=self.leaf if reveal else None,
            )
            tallies = TextTable([["layer", *map(str, range(horizon))], *votes])
            return RunStep(text * (t > 0), (tallies, tree), {"labels": t * horizon})

        about = "Behaviour cloning takes each state's most frequent label."
        return SteppedRun(about, "walk", self.count, at)


EXPERIMENT = Experiment(
    name="imitation",
    summary="A way out: an expert's labels find the needle with no search.",
    claim="Expert labels remove the search: one clean demonstration, H labels, solves the needle "
    "tree. With noisy ones, behaviour cloning takes only a few more.",
    claims=(
        Claim(
            "An expert removes the search: H true labels find the leaf that pays.",
            "an expert's labels",
            "expert",
            "H",
            exponential=False,
        ),
    ),
    parameters=(
        ACTIONS,
        DEPTH,
        Whole(
            "n",
            "Walks of the expert; odd, so votes never tie.",
            9,
            symbol="walks n",
            low=1,
            high=99,
            stride=2,
        ),
        Real(
            "eta",
            "The chance of a flipped label; 0 when A is above 2.",
            0.2,
            symbol="noise η",
            low=0,
            high=_MOST_NOISE,
            step=0.05,
        ),
        learner_parameter("cloning"),
        runs_parameter(1000),
    ),
    limits=(
        DEPTH_LIMIT,
        JointLimit(
            "eta", lambda v: {"high": _MOST_NOISE * (v["A"] == 2)}, "labels flip only if A = 2"
        ),
    ),
    study=Imitation,
    proof="The clone reaches the needle exactly when all H votes on the path are right. They are "
    "independent, so it succeeds with probability P(Bin(n, η) ≤ (n − 1)/2)^H. A vote errs with a "
    "chance that falls exponentially in n, so n of the order of ln H is enough.",
    caveat="The need for repeats in every layer is cloning's, and no lower bound. The expert's "
    "states are never noisy, so a learner that reads them knows every turn but the last from one "
    "demonstration, and succeeds with probability P(Bin(n, η) ≤ (n − 1)/2) at any depth. "
    "The tree is deterministic and the expert never leaves its path, so the clone meets no "
    "unseen state after a right vote. With random moves, its errors can compound. A label is a "
    "stronger thing than a query, so passing the needle's bound contradicts nothing.",
)
