"""The experiment `linear-policy`: a linear optimal policy is easy to imitate and hard to find.

The instance is a binary tree of depth H with one rewarding leaf. In each layer the optimal action
maximises θ·φ(s, a), for known features φ and hidden weights θ. Searching by reward takes about 2^H
queries, while a perceptron that is given the optimal actions makes O(H) mistakes.
"""

from collections.abc import Sequence

import numpy as np

from rlx.export.chart import Chart
from rlx.instances.lab.certificate import Check
from rlx.instances.lab.learner_oracles import FeaturedTreeQueries
from rlx.instances.lab.margin import MARGIN, LinearPolicy, margin_tree, node_inputs
from rlx.instances.lab.tree import Expert, NeedleTree
from rlx.lab.curves import LabNumber, bound, exact, growth_chart, measured, simulated, upper
from rlx.lab.estimates import Estimates, Outcomes, Trials
from rlx.lab.experiment import Claim, Experiment, runs_parameter
from rlx.lab.learner_parameter import learner_parameter
from rlx.lab.pictures import Bars, Description, RunStep, Scores, SteppedRun
from rlx.lab.searching import QUERIES, QUERY_LIMIT, TreeSearch
from rlx.solvers.lab.needle import queries_for_90
from rlx.solvers.lab.supervised import PerceptronUpdate, mistake_bound, perceptron
from rlx.solvers.support.arrays import Ints
from rlx.solvers.support.parameters import Values, Whole

_DEEPEST = 11
"""The largest H. Each of a layer's 2^(H−1) states needs its own vector, of 1,024 available."""
_DEPTHS = np.arange(2, _DEEPEST + 1)


def _train_perceptrons(
    tree: NeedleTree, hidden: Ints, random: np.random.Generator
) -> list[tuple[Ints, list[PerceptronUpdate]]]:
    """Train one perceptron for each layer on an expert's labels.

    `hidden` (runs) is each run's rewarding leaf. Returns, for each layer, the optimal actions
    (runs, states) and the list of the perceptron's updates.
    """
    expert = Expert(tree, hidden, len(tree.children), 0, random)
    labels = map(expert.label, range(tree.horizon))
    return [(each, perceptron(node_inputs(layer), each)) for layer, each in enumerate(labels)]


class LinearPolicyStudy(TreeSearch):
    OWN_ORACLE = FeaturedTreeQueries

    def __init__(self, values: Values, seed: int) -> None:
        super().__init__(values, seed, margin_tree(values["H"]))
        self.instance = LinearPolicy(self.tree, self.leaf)

    def certificate(self) -> list[Check]:
        return self.instance.certificate()

    def simulations(self) -> list[Trials]:
        return [*super().simulations(), Trials(self._mistakes, self.runs)]

    def _mistakes(self, runs: int, random: np.random.Generator) -> Outcomes:
        """The perceptrons' total mistakes on a tree of each depth in `_DEPTHS`, (runs, depths).

        It trains only on the deepest tree. The labels of that tree's first H layers are distributed
        like those of a tree of depth H, so a cumulative sum over the layers gives every depth.
        """
        tree = margin_tree(_DEEPEST)
        layers = _train_perceptrons(tree, random.integers(tree.leaves, size=runs), random)
        # A run that has already converged has the state −1 in the remaining updates.
        counts = [np.sum([each.states >= 0 for each in updates], axis=0) for _, updates in layers]
        return {"mistakes": np.cumsum(counts, axis=0).T[:, _DEPTHS - 1]}

    def figures(self, estimates: Estimates) -> Sequence[LabNumber]:
        horizon = self.tree.horizon
        return [
            *super().figures(estimates),
            measured("mistakes", "perceptron's mistakes", estimates["mistakes"], _DEPTHS, horizon),
            upper("max_mistakes_per_layer", "its mistakes in any one layer", mistake_bound(MARGIN)),
            LabNumber("labels", "labels that it is given", len(self.tree.children)),
        ]

    def charts(self, estimates: Estimates) -> list[Chart]:
        most_per_layer = mistake_bound(MARGIN)
        curves = (
            exact("queries for 90%", _DEPTHS, [queries_for_90(2 ** int(h)) for h in _DEPTHS]),
            simulated("total mistakes", _DEPTHS, estimates["mistakes"]),
            bound("total mistakes", _DEPTHS, most_per_layer * _DEPTHS),
        )
        growth = growth_chart("Searching and being told", curves, "count", self.tree.horizon)
        return [self.success_chart(estimates), growth]

    def description(self) -> Description:
        horizon = self.tree.horizon
        scores = node_inputs(horizon - 1) @ LinearPolicy(self.tree, 1).theta(horizon - 1)
        title = "θ·φ(s, 1) in the last layer, if leaf 1 is the one that pays"
        return {
            "Moves": [f"A binary tree of H = {horizon} steps has {self.leaves:,} leaves."],
            "Rewards": [
                "Entering one hidden leaf pays 1. Action 0 also pays 1/(2H) everywhere, so it is "
                "best except on the way to that leaf."
            ],
            "Features": [
                "φ(s, 1) = (v_s, 1)/√2 and φ(s, 0) = −φ(s, 1). The v_s are unit vectors in 32 "
                "dimensions whose overlaps are at most 1/4."
            ],
            "Margin": [
                "In each layer, some weights θ give every state's best action the larger θ·φ. Its "
                "smallest lead is the margin.",
                Scores(title, scores, scores > 0, 2 * np.abs(scores).min()),
            ],
            **self.search_task(),
        }

    def reason(self) -> str:
        return (
            "For any one state, some θ singles it out with this margin. So the same features fit "
            "whichever leaf pays, and a miss still rules out just one leaf. " + self.counting()
        )

    def stepped_run(self) -> SteppedRun:
        """The perceptron's run, or a search that also shows the hidden θ's scores when revealed."""
        if self.values["learner"] == "perceptron":
            return self._perceptron_run()
        search, last_layer = super().stepped_run(), self.tree.horizon - 1
        scores = node_inputs(last_layer) @ self.instance.theta(last_layer)
        last_q = self.tree.optimal_q(np.array([self.leaf]))[last_layer][0]
        action_1_is_best = last_q.argmax(axis=1) == 1
        hidden_scores = Scores(
            "θ·φ(s, 1) in the last layer, for the hidden θ", scores, action_1_is_best
        )

        def at(t: int, reveal: bool) -> RunStep:
            step = search.at(t, reveal)
            return RunStep(step.text, step.pictures + (hidden_scores,) * reveal, step.cursors)

        return SteppedRun(search.about, search.unit, search.steps, at)

    def _perceptron_run(self) -> SteppedRun:
        """A run with one step for each of the perceptron's mistakes, layer by layer."""
        layers = _train_perceptrons(self.tree, np.array([self.leaf]), self.random(1))
        steps = [
            (layer, labels[0] == 1, mistake_number, update)
            for layer, (labels, updates) in enumerate(layers)
            for mistake_number, update in enumerate(updates, 1)
        ]

        def mistake_bars(t: int) -> Bars:
            so_far = np.array([step[0] for step in steps[:t]], dtype=np.intp)
            counts = np.bincount(so_far, minlength=len(layers)).astype(float)
            marked = steps[t - 1][0] if t else None
            return Bars("mistakes", "layer", counts, marked, ("bound", mistake_bound(MARGIN)))

        def at(t: int, reveal: bool) -> RunStep:
            if t == 0:
                return RunStep("", (mistake_bars(0),))
            layer, action_1_is_best, mistake_number, update = steps[t - 1]
            scores = node_inputs(layer) @ update.weights[0]
            finished = mistake_number == len(layers[layer][1])
            text = (
                f"Layer {layer}, mistake {mistake_number} of at most {mistake_bound(MARGIN)}: "
                f"state {update.states[0]} moves the weights. "
                + ("Now every state is on its side." if finished else "Some are still wrong.")
            )
            return RunStep(
                text,
                (Scores(f"θ·φ(s, 1) in layer {layer}", scores, action_1_is_best), mistake_bars(t)),
            )

        about = "The perceptron is told each state's best action."
        return SteppedRun(about, "mistake", len(steps), at)


EXPERIMENT = Experiment(
    name="linear-policy",
    summary="A linear optimal policy with a constant margin can still be a needle to find.",
    claim="A linear optimal policy with a constant margin can take exponentially many samples to "
    "find (Du, Kakade, Wang and Yang, 2020). With labels it is easy.",
    claims=(
        Claim(
            "A linear optimal policy with a wide margin still takes about 2^H queries.",
            "linear π*, a margin",
            "simulator",
            "2^H",
            exponential=True,
        ),
    ),
    parameters=(
        Whole("H", "The binary tree's depth.", 8, symbol="horizon H", low=2, high=_DEEPEST),
        QUERIES,
        learner_parameter("sweep", "random", "perceptron"),
        runs_parameter(1000),
    ),
    limits=(QUERY_LIMIT,),
    study=LinearPolicyStudy,
    proof="The features and the small rewards are the same for every hidden leaf, so they tell "
    "nothing, and every other path loses at least 1/2. The needle's bound (q + 1)/2^H therefore "
    "holds for finding a path that loses less. With labels, Novikoff's theorem limits the "
    "perceptron to 4/margin², so 19, mistakes a layer.",
    caveat="The perceptron makes few mistakes but is given the labels of all 2^H − 1 states, which "
    "rewards do not supply. The dimension is fixed at 33, enough for H ≤ 11; that it need only "
    "grow in proportion to H is a packing theorem, which no run shows.",
)
