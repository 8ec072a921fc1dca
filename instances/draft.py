"""The draft: a model as a reader finds it, before the user's options complete it."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from rlx.instances.starts import Start
from rlx.solvers.mdp.dynamics import Dynamics
from rlx.solvers.problem.branches import Branches
from rlx.solvers.problem.layout import Layout
from rlx.solvers.problem.log import Log
from rlx.solvers.problem.timing import Timing
from rlx.solvers.support.arrays import Floats, Ints

REWARD = "reward"
"""The signal that is maximised unless the user names another."""

END = "(end)"
"""The terminal state that is added where episodes end in a state that also goes on."""

DISCOUNT_NAMES = ("gamma", "discount", "discount_factor", "beta")
START_NAMES = (
    *("start", "start_state", "start_distribution", "initial", "initial_state"),
    *("initial_distribution", "rho", "rho0", "mu", "mu0", "p0", "s0"),
)
"""What files call their discount and their start, best first."""


@dataclass(frozen=True, eq=False)
class Draft:
    """Dynamics and signals, with no criterion, objective or budgets yet."""

    dynamics: Dynamics
    signals: Mapping[str, Floats]
    """Each signal's amount by state-action pair. The reward, if there is one, is among them."""
    discounts: Mapping[str, Any] = field(default_factory=dict)
    """The source's own candidates for the discount γ, by the name that it gives each."""
    start: Start | None = None
    """The source's own start."""
    start_origin: str = "the file's distribution"
    """How the start is described to the user, if it is spread over several states."""
    name: str = "model"
    layout: Layout | None = None
    """This field and the next four are as in `Model`."""
    left_out: Mapping[str, str] = field(default_factory=dict)
    groups: Mapping[str, Ints] = field(default_factory=dict)
    branches: Branches | None = None
    timing: Timing = field(default_factory=Timing)
    terminal_values: Mapping[str, Floats] = field(default_factory=dict)
    """By state, under the source's own headings, which are yet to be matched with signals."""
    log: Log | None = None
    notes: tuple[str, ...] = ()
    """Sentences for the user on the choices that were made in reading the source."""
    check_labels: Callable[[Collection[str]], None] = lambda meant: None
    """Raises an error for a state that may be a typo, unless its label is in the argument."""
