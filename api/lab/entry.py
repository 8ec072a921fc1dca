"""The lab's part of the public API."""

from collections import deque
from collections.abc import Callable
from typing import Any, Literal, TypedDict, Unpack

from rlx.instances.lab.seeds import SEED
from rlx.lab.own_learner import build_study
from rlx.lab.report import Report, read_spec, stream


class ExperimentOptions(TypedDict, total=False):
    """The parameters of all the experiments. `rlx list` says which each one takes."""

    A: int
    H: int
    K: int
    N: int
    S: int
    bits: int
    budget: int
    control: bool
    d: int
    delta: float
    eps: float
    eta: float
    learner: str | Callable[..., Any]
    m: int
    n: int
    q: int
    r: float
    runs: int
    setting: Literal["a", "b", "c"]
    world: int


def limits(experiment: str, seed: int = 0, **options: Unpack[ExperimentOptions]) -> Report:
    """Run an experiment of the statistical limits lab.

    Its parameters may stand in its name, as in `"needle:H=6"`, or be given as keywords. The same
    parameters and seed give the same result. `learner` may be your own: a class with a method
    `learn(self, oracle)`, or a function of the oracle.

    With 31 queries and one guess, no learner finds one leaf of 64 more than half the time:

    >>> import rlx
    >>> report = rlx.limits("needle", H=6, q=31)
    >>> report.passed, report.certificate["leaves"].value
    (True, 64)
    >>> report.figures["ceiling"].value
    0.5
    """
    named, values = read_spec(experiment, options)
    study = build_study(named, values, SEED.parse(seed))
    return deque(stream(named, study), maxlen=1)[0]
