"""Plain data for the lab's pictures of an instance and of one run. `rlx.tui.lab` draws them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from rlx.solvers.support.arrays import Bools, Floats


@dataclass(frozen=True, eq=False)
class Bars:
    """A bar chart with one bar for each index from 0."""

    title: str
    """What a bar's height is."""
    x_label: str
    heights: Floats
    marked: int | None = None
    level: tuple[str, float] | None = None
    """A named height to draw a line at."""
    top: float = 0.0
    """The axis reaches at least this height, so that it stays put from step to step."""


@dataclass(frozen=True, eq=False)
class Candidates:
    """The possible hidden answers: a tree's leaves or, if `branching` is None, actions."""

    ruled_out: Bools
    branching: int | None = None
    current: int | None = None
    found: int | None = None
    hidden: int | None = None
    """The answer, once the user has asked to see it."""


@dataclass(frozen=True)
class EpisodePath:
    """The states of an episode, and a label for each move between them."""

    states: Sequence[str]
    moves: Sequence[str]


@dataclass(frozen=True, eq=False)
class Scores:
    """Each state's score on a number line. The `positive` ones should lie right of zero."""

    title: str
    scores: Floats
    positive: Bools
    margin: float | None = None
    """If given, it labels the interval around zero in which no score lies."""


@dataclass(frozen=True)
class TextTable:
    """A small table whose first column names the rows."""

    rows: Sequence[Sequence[str]]
    align: str = "<>"
    """`<` or `>` for each column; the last mark repeats."""


@dataclass(frozen=True)
class Diagram:
    """Lines that are shown as they are, in at most 66 columns."""

    lines: Sequence[str]


Illustration = str | Bars | Candidates | EpisodePath | Scores | TextTable | Diagram
"""A string is a paragraph."""

Description = Mapping[str, Sequence[Illustration]]
"""An instance, by the names of its parts, such as `Moves`, `Rewards` and `Features`."""


@dataclass(frozen=True)
class RunStep:
    """What one step of a run did, in words and in pictures."""

    text: str
    pictures: tuple[Illustration, ...]
    cursors: Mapping[str, float] = field(default_factory=dict)
    """Where this step lies on the charts, by the label of their x axis."""


@dataclass(frozen=True)
class SteppedRun:
    """One seeded run of one learner, which can be seen at any step from 0 to `steps`."""

    about: str
    """What the learner does."""
    unit: str
    """What one step is, such as `query`."""
    steps: int
    at: Callable[[int, bool], RunStep]
    """Takes the step, and whether to reveal the hidden answer."""
