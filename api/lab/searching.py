"""What the experiments on a tree with one rewarding leaf share: parameters, and the search."""

from collections.abc import Sequence
from functools import partial
from typing import ClassVar

import numpy as np

from rlx.export.chart import Chart
from rlx.export.text import number
from rlx.instances.lab.learner_oracles import TreeQueries
from rlx.instances.lab.tree import NeedleTree, TreeOracle
from rlx.lab.curves import LabNumber, bound, chance_chart, exact, measured, simulated, spaced, upper
from rlx.lab.estimates import Estimates, Outcomes, Trials
from rlx.lab.experiment import JointLimit, LearnerTask, Study, largest_exponent
from rlx.lab.pictures import Candidates, Description, RunStep, SteppedRun
from rlx.solvers.lab import needle
from rlx.solvers.support.parameters import Values, Whole

MOST_LEAVES = 4096
"""A thousand runs that each try every leaf still take about a second."""
_LEARNERS = {
    "sweep": 'The learner "sweep" tries the leaves in order, and then guesses the next.',
    "random": 'The learner "random" tries leaves at random, repeats included, and never guesses.',
}


def deepest(actions: int) -> int:
    return largest_exponent(actions, MOST_LEAVES)


ACTIONS = Whole("A", "Actions at each node.", 2, symbol="actions A", low=2, high=5)
DEPTH = Whole(
    "H",
    "The tree's depth; it has A^H leaves, at most 4,096.",
    8,
    symbol="horizon H",
    low=1,
    high=12,
)
QUERIES = Whole(
    "q",
    "The budget of queries, at most one a leaf.",
    127,
    symbol="queries q",
    low=0,
    high=MOST_LEAVES,
)
DEPTH_LIMIT = JointLimit(
    "H", lambda v: {"high": deepest(v["A"])}, "A^H is at most 4,096 and A = {A}"
)
QUERY_LIMIT = JointLimit(
    "q", lambda v: {"high": v.get("A", 2) ** v["H"]}, "that is the number of leaves at H = {H}"
)


def tree_parts(tree: NeedleTree, rewards: str, hidden: int | None = None) -> Description:
    """The parts of a description that are about the tree itself."""
    untried = np.zeros(tree.leaves, dtype=np.bool_)
    moves = (
        f"From the root, each of H = {tree.horizon} steps takes one of A = {tree.actions} "
        f"branches, and so leads to one of {tree.leaves:,} leaves."
    )
    return {
        "Moves": [moves, Candidates(untried, tree.actions, hidden=hidden)],
        "Rewards": [rewards],
    }


class TreeSearch(Study):
    """A study of the learners `sweep` and `random` on a tree, and of the bound on any learner."""

    OWN_ORACLE: ClassVar[type[TreeQueries]] = TreeQueries

    def __init__(self, values: Values, seed: int, tree: NeedleTree) -> None:
        super().__init__(values, seed)
        self.tree, self.leaves = tree, tree.leaves
        self.leaf = self.hidden(self.leaves)
        self.budget: int = values["q"]
        self.budgets = spaced(0, self.leaves, 9, self.budget)
        every = range(self.leaves + 1)
        self._ceiling = bound("ceiling", every, [needle.ceiling(self.leaves, q) for q in every])
        self._random = exact(
            "random", every, [needle.random_success(self.leaves, q) for q in every]
        )

    def simulations(self) -> Sequence[Trials]:
        return [Trials(self._search, self.runs)]

    def _search(self, runs: int, random: np.random.Generator) -> Outcomes:
        hidden = random.integers(self.leaves, size=runs)
        searches = {
            name: learner(TreeOracle(self.tree, hidden, self.leaves), self.leaves, random)
            for name, learner in needle.LEARNERS.items()
        }
        won = {name: s.answers(self.budgets) == hidden[:, None] for name, s in searches.items()}
        return won | {"to hit": searches["sweep"].first_hit[:, None] + 1}

    def figures(self, estimates: Estimates) -> Sequence[LabNumber]:
        leaves, at = self.leaves, (self.budgets, self.budget)
        return [
            upper("ceiling", "any learner's success", needle.ceiling(leaves, self.budget)),
            measured("sweep_success", "sweep's success", estimates["sweep"], *at),
            LabNumber("random", "random's success", needle.random_success(leaves, self.budget)),
            measured("random_success", "random's success", estimates["random"], *at),
            LabNumber("q_for_90", "queries for 90% success", needle.queries_for_90(leaves)),
            LabNumber("mean_queries_to_hit", "sweep's mean queries until a hit", (leaves + 1) / 2),
            measured("queries_to_hit", "sweep's mean queries until a hit", estimates["to hit"]),
        ]

    def success_chart(self, estimates: Estimates) -> Chart:
        runs = (simulated(name, self.budgets, estimates[name]) for name in needle.LEARNERS)
        return chance_chart(
            "Success", (self._ceiling, *runs, self._random), "queries q", self.budget
        )

    def task(self) -> LearnerTask:
        ceiling = partial(needle.ceiling, self.leaves)
        return LearnerTask(self.OWN_ORACLE, self.tree, ceiling, self.budget, self.leaves)

    def search_task(self) -> Description:
        """The parts "Access" and "Task" of the description."""
        return {
            "Access": ["A simulator: one query gives the reward of any state and action."],
            "Task": [f"Name the leaf that pays, after q = {self.budget:,} queries."],
        }

    def counting(self) -> str:
        """The counting argument for the bound on success, as a sentence for `reason`."""
        return (
            f"With q = {self.budget:,} queries and one last guess, a learner covers at most "
            f"{min(self.budget + 1, self.leaves):,} of the {self.leaves:,} leaves, so its chance "
            f"is at most {number(needle.ceiling(self.leaves, self.budget), 3)}."
        )

    def stepped_run(self) -> SteppedRun:
        oracle = TreeOracle(self.tree, np.array([self.leaf]), self.budget)
        search = needle.LEARNERS[self.values["learner"]](oracle, self.budget, self.random(1))
        steps = min(self.budget, int(search.first_hit[0]) + 1)

        def at(t: int, reveal: bool) -> RunStep:
            tried, hits = search.tried[0, :t], search.hits[0, :t]
            ruled_out = np.zeros(self.leaves, dtype=np.bool_)
            ruled_out[tried[~hits]] = True
            current = int(tried[-1]) if t else None
            found = current if hits.any() else None
            text = ""
            if found is not None:
                text = f"Query {t}: leaf {found} pays. That is the needle."
            elif t:
                left = self.leaves - int(ruled_out.sum())
                text = f"Query {t}: leaf {current} pays nothing. {left:,} leaves are left."
            if t == steps and found is None:
                text = f"{text} {self._ending(int(search.answers(np.array([t]))[0, 0]))}".lstrip()
            hidden = self.leaf if reveal else None
            picture = Candidates(ruled_out, self.tree.actions, current, found, hidden)
            return RunStep(text, (picture,), {"queries q": t})

        return SteppedRun(_LEARNERS[self.values["learner"]], "query", steps, at)

    def _ending(self, answer: int) -> str:
        if answer == needle.NO_ANSWER:
            return "No queries are left, and it has no answer."
        verdict = "right" if answer == self.leaf else "wrong"
        return f"No queries are left, and the guess of leaf {answer} is {verdict}."
