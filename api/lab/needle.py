"""The experiment `needle`: finding a tree's one rewarding leaf takes exponentially many queries."""

import numpy as np

from rlx.export.chart import Chart
from rlx.export.text import counted
from rlx.instances.lab.certificate import Check
from rlx.instances.lab.tree import TreeOracle, needle_tree
from rlx.lab.curves import exact, growth_chart
from rlx.lab.estimates import Estimates
from rlx.lab.experiment import Claim, Experiment, runs_parameter
from rlx.lab.learner_parameter import learner_parameter
from rlx.lab.pictures import Candidates, Description, RunStep
from rlx.lab.searching import (
    ACTIONS,
    DEPTH,
    DEPTH_LIMIT,
    QUERIES,
    QUERY_LIMIT,
    TreeSearch,
    deepest,
    tree_parts,
)
from rlx.solvers.lab import needle
from rlx.solvers.support.errors import InputError
from rlx.solvers.support.parameters import Values


class Needle(TreeSearch):
    def __init__(self, values: Values, seed: int) -> None:
        super().__init__(values, seed, needle_tree(values["A"], values["H"]))

    def certificate(self) -> list[Check]:
        return self.tree.certificate(self.leaf, self.values["A"], self.values["H"])

    def description(self) -> Description:
        rewards = "Entering one hidden leaf pays 1. Every other move pays 0."
        return {**tree_parts(self.tree, rewards), **self.search_task()}

    def reason(self) -> str:
        return (
            "All other rewards are 0, so a miss rules out one leaf and says nothing of the rest. "
            + self.counting()
        )

    def charts(self, estimates: Estimates) -> list[Chart]:
        actions = self.tree.actions
        depths = range(1, deepest(actions) + 1)
        costs = exact("best learner", depths, [needle.queries_for_90(actions**h) for h in depths])
        growth = growth_chart("Queries for 90% success", (costs,), "queries", self.tree.horizon)
        return [self.success_chart(estimates), growth]


class NeedleGame:
    """The user as the learner, with the same oracle and budget; each round hides a new leaf."""

    def __init__(self, study: Needle, round: int) -> None:
        self._study = study
        self._leaf = int(study.random(2, round).integers(study.leaves))
        self._oracle = TreeOracle(study.tree, np.array([self._leaf]), study.budget)
        self._ruled_out = np.zeros(study.leaves, dtype=np.bool_)
        self._found: int | None = None
        self._message = f"One of {study.leaves:,} leaves pays. Queries left: {study.budget:,}."
        self.selected = 0
        self.over = False

    @property
    def queries(self) -> int:
        return int(self._oracle.queries.used[0])

    def select(self, leaf: int) -> None:
        self.selected = leaf % self._study.leaves

    def pick(self) -> None:
        """Query the selected leaf or, once the budget is spent, give it as the answer."""
        leaf, budget = self.selected, self._study.budget
        if self.over:
            raise InputError("This round is over; r hides a new needle.")
        if self._ruled_out[leaf]:
            raise InputError(f"You have already tried leaf {leaf}.")
        if self.queries == budget:
            verdict = "right" if leaf == self._leaf else f"wrong: it was leaf {self._leaf}"
            self._end(f"Your guess of leaf {leaf} is {verdict}.")
        elif needle.query_leaves(self._oracle, np.array([[leaf]]))[0, 0]:
            self._found = leaf
            self._end(f"Leaf {leaf} pays! You found it with query {self.queries}.")
        else:
            self._ruled_out[leaf] = True
            left = budget - self.queries
            rest = f"Queries left: {left:,}." if left else "No queries are left: pick your guess."
            self._message = f"Leaf {leaf} misses. {rest}"
            untried = np.flatnonzero(~self._ruled_out)
            self.selected = int(untried[np.searchsorted(untried, leaf) % len(untried)])

    def reveal(self) -> None:
        if not self.over:
            self._end(f"The needle was leaf {self._leaf}.")

    def _end(self, news: str) -> None:
        self._message, self.over = news, True

    def shown(self) -> RunStep:
        study = self._study
        used = counted(self.queries, "query", "queries")
        odds = f"{min(self.queries + 1, study.leaves):,} in {study.leaves:,}"
        text = f"{self._message} After {used}, no strategy's chance is above {odds}."
        hidden = self._leaf if self.over else None
        ruled_out = self._ruled_out.copy()
        picture = Candidates(ruled_out, study.tree.actions, self.selected, self._found, hidden)
        return RunStep(text, (picture,), {"queries q": self.queries})


EXPERIMENT = Experiment(
    name="needle",
    summary="One leaf of a tree pays, and finding it takes on the order of A^H queries.",
    claim="Supervised learning needs about ln K examples to choose among K hypotheses. To choose "
    "among K = A^H policies can take about K queries, even with a simulator.",
    claims=(
        Claim(
            "Finding the one leaf that pays takes about A^H queries, whatever the learner.",
            "few policies",
            "simulator",
            "A^H",
            exponential=True,
        ),
    ),
    parameters=(
        ACTIONS,
        DEPTH,
        QUERIES,
        learner_parameter("sweep", "random"),
        runs_parameter(1000),
    ),
    limits=(DEPTH_LIMIT, QUERY_LIMIT),
    study=Needle,
    proof="Fix the learner's coin flips and answer 0 to everything. It then queries at most q "
    "leaves and names one more. If the hidden leaf is none of these q + 1, the real run is this "
    "same run, and it fails. So over a uniform hidden leaf no learner succeeds with probability "
    "above (q + 1)/A^H, which sweep attains.",
    caveat="The bound is a proof about all learners, while the runs show only two. It bounds an "
    "average over hidden leaves, so one run may be lucky, and a simulated mean may cross it by "
    "noise. A task with structure can be far easier.",
)
