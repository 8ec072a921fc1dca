"""The experiment `linear-q`, in which only Q* is linear in the features.

Learning takes exponentially many samples (a) without a gap between the best action's value and the
others', or (b) without a generative model, and polynomially many (c) with both.
"""

from rlx.lab.experiment import Claim, Experiment, JointLimit, Study, runs_parameter
from rlx.lab.learner_parameter import learner_parameter
from rlx.lab.linear_q.generative import GenerativeSetting
from rlx.lab.linear_q.no_gap import NoGapSetting
from rlx.lab.linear_q.online import OnlineSetting
from rlx.lab.linear_q.study import ACTION_COUNTS, LinearQ
from rlx.solvers.support.parameters import Choice, Values, Whole

SETTINGS: dict[str, type[LinearQ]] = {"a": NoGapSetting, "b": OnlineSetting, "c": GenerativeSetting}
_LEARNERS = tuple(dict.fromkeys(name for each in "bac" for name in SETTINGS[each].LEARNERS))


def _study(values: Values, seed: int) -> Study:
    return SETTINGS[values["setting"]](values, seed)


EXPERIMENT = Experiment(
    name="linear-q",
    summary="A linear Q* is not enough: it takes both a gap and a generative model.",
    claim="If only Q* is linear, the cost is exponential in min(d, H) (a) with a generative "
    "model and no gap (Weisz et al., 2021), or (b) online with a gap (Wang, Wang and Kakade, "
    "2021). With both (c) it is polynomial (Du et al., 2020).",
    claims=(
        Claim(
            "(a) With a linear Q* and a simulator but no gap, learning is exponential.",
            "linear Q*, no gap",
            "simulator",
            "e^min(d,H)",
            True,
            (("setting", "a"),),
        ),
        Claim(
            "(b) With a linear Q* and a gap but no simulator, learning is exponential.",
            "linear Q*, a gap",
            "online",
            "e^min(d,H)",
            True,
            (("setting", "b"),),
        ),
        Claim(
            "(c) With a linear Q*, a gap and a simulator, learning is polynomial.",
            "linear Q*, a gap",
            "simulator",
            "poly(d, H)",
            False,
            (("setting", "c"),),
        ),
    ),
    parameters=(
        Choice(
            "setting",
            "a: a simulator but no gap. b: a gap but no simulator. c: both.",
            "b",
            symbol="setting",
            choices=tuple(SETTINGS),
        ),
        Choice(
            "m",
            "Actions, one of which is the hidden best one.",
            1024,
            symbol="actions m",
            choices=ACTION_COUNTS,
        ),
        Whole("H", "The horizon.", 30, symbol="horizon H", low=2, high=40),
        Whole(
            "budget",
            "Queries in a; episodes, up to 2,000, in b; in c, your own learner's queries.",
            100,
            low=0,
            high=10**6,
        ),
        Whole("n", "In c, the rollouts from each pair of the design.", 5000, low=1, high=20_000),
        learner_parameter(*_LEARNERS),
        runs_parameter(500),
    ),
    limits=(
        JointLimit("n", lambda v: {"symbol": "rollouts n" * (v["setting"] == "c")}, ""),
        JointLimit(
            "budget",
            lambda v: SETTINGS[v["setting"]].BUDGET,
            "it counts episodes in setting {setting}",
        ),
        JointLimit(
            "learner",
            lambda v: {"choices": SETTINGS[v["setting"]].LEARNERS},
            "the setting is {setting}",
        ),
    ),
    study=_study,
    proof="The claims and the leaking graph are the papers'. The two bounds, with their "
    "constants, are rlx's own. Compare with a world that has no a*. A learner "
    "notices the difference only by playing "
    "a* or through a last-layer reward.\n"
    "(a) N queries and a guess name N + 1 of m actions. The last layer's coins have means of at "
    "most b = (3/4)^H, so by Pinsker's inequality they add at most √(−N ln(1 − b²))/2.\n"
    "(b) Each step leaks with probability at least 1/4, so an episode tries at most 4 actions on "
    "average and reaches the last layer with probability at most (3/4)^(H−1). K episodes succeed "
    "with probability at most (4K + 1)/m + K(3/4)^(H−1).\n"
    "(c) A G-optimal design spreads a fit's error at most √d times. Once that is below half the "
    "gap, the greedy policy is exactly optimal, so rollouts are unbiased and errors do not "
    "compound.",
    caveat="The runs have d = 32 and m ≤ 1,024. That m can be exponential in d is a packing "
    "argument, which no run shows. At these sizes design-rollouts costs far more than online "
    "search. The chart Cost lets d = H grow, and sets the proved bounds against each other until "
    "they cross. design-rollouts is simulated on a tenth of the runs. The default n keeps its "
    "errors below half the gap, as the proof assumes. That is enough but not needed: at n = 500 "
    "most layers err by more, on actions too poor to matter, and it still succeeds. probe exploits "
    "the θ that all layers share here, which the general setting does not promise.",
)
