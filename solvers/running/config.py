"""What the user asks of a run, before a preset fills in the rest."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from typing import Any, Literal

from rlx.solvers.feedback import FEEDBACKS
from rlx.solvers.feedback.draws import SEED
from rlx.solvers.feedback.episodes import BONUS
from rlx.solvers.feedback.feedback import Feedback
from rlx.solvers.methods import METHODS
from rlx.solvers.methods.method import Method
from rlx.solvers.methods.own import OwnMethod
from rlx.solvers.methods.parameters import ETA, TAU
from rlx.solvers.problem.model import Model
from rlx.solvers.running.by_pair import ByPair
from rlx.solvers.running.metric import Metric
from rlx.solvers.support.parameters import Choice, Parameter, Real, Whole

MOST_STEPS = 1_000_000_000

STEPS = Whole("steps", "How many steps to take.", 1000, low=0, high=MOST_STEPS)
PRESET = Choice(
    "preset",
    "Fills in what is left open: textbook has one η and one τ; tuned aims at the true optimum.",
    choices=("textbook", "tuned"),
)
ITERATE = Choice(
    "iterate",
    "Report the last iterate, or the policy of the average occupancy so far.",
    "last",
    choices=("last", "average"),
)

Initial = ByPair | Literal["uniform", "random"]


@dataclass(frozen=True)
class RunConfig:
    """A method with its feedback and options. `given` has the parameter values that were typed."""

    method: Method
    given: Mapping[str, Any] = field(default_factory=dict)
    preset: str | None = None
    iterate: str = "last"
    changes: Mapping[int, Mapping[str, Any]] = field(default_factory=dict)
    """Values that take over at a later step."""
    feedback: Feedback = FEEDBACKS["exact"]
    features: ByPair | None = None
    initial: Initial = "uniform"
    """The first policy. With `uniform`, a user's method may choose another in its `init`."""
    method_is_open: bool = field(default=False, compare=False)
    """Whether the user named no method, so that `method` is chosen again for each model."""
    metrics: tuple[Metric, ...] = ()
    """The columns that the user has asked for besides those of every run."""

    @classmethod
    def open(cls) -> "RunConfig":
        """The configuration in which the method and every parameter are left to the defaults."""
        return cls(METHODS["rpg-pd"], method_is_open=True)

    def __post_init__(self) -> None:
        ITERATE.parse(self.iterate)

    @cached_property
    def parameters(self) -> tuple[Parameter, ...]:
        """All the run's parameters: the method's, the feedback's and the seed.

        If a user's method declares a parameter with the name of the seed or of a feedback's
        parameter, the method's declaration and its value serve for both.
        """
        own = {each.name for each in self.method.parameters}
        own |= {BONUS.name} if self.method.bonus is None else set()
        others = (
            replace(each, default=self.method.bonus) if each is BONUS else each
            for each in (*self.feedback.parameters, SEED)
            if each.name not in own
        )
        return tuple(
            replace(each, decays=True) if isinstance(each, Real) else each
            for each in (*self.method.parameters, *others)
        )

    @property
    def is_exact(self) -> bool:
        """Whether the method receives the exact Q, neither sampled nor fitted."""
        return not self.feedback.is_sampled and self.features is None

    @property
    def can_batch(self) -> bool:
        """Whether several runs may step as one batch, as far as the method and metrics go."""
        return self.method.batched and all(each.batched for each in self.metrics)

    def with_method(self, method: Method) -> "RunConfig":
        """This configuration with another method.

        The feedback becomes the new method's default if it was the old method's default, or if it
        was exact and the new method needs samples.
        """
        name = self.feedback.name
        is_open = name == self.method.feedback or (method.needs_samples and name == "exact")
        feedback = FEEDBACKS[method.feedback] if is_open else self.feedback
        features = self.features if method.takes_features else None
        return replace(
            self, method=method, method_is_open=False, feedback=feedback, features=features
        )

    @property
    def uses_seed(self) -> bool:
        """Whether the seed can matter. A user's own method may draw in ways that cannot be seen."""
        drawing = self.feedback.is_sampled or self.initial == "random"
        return drawing or isinstance(self.method, OwnMethod)

    def settled_for(self, model: Model) -> "RunConfig":
        """This configuration with the default method for the model, if the user named no method.

        The default is rpg-pd if the model is built in, a preset or a parameter is given, or Q is
        not exact. Otherwise it is newton-pd.
        """
        if not self.method_is_open:
            return self
        given = (values.items() for values in (self.given, *self.changes.values()))
        tuning = any(name != SEED.name and value is not None for name, value in chain(*given))
        wants_rpg_pd = model.is_built_in or self.preset or tuning or not self.is_exact
        return replace(self, method=METHODS["rpg-pd" if wants_rpg_pd else "newton-pd"])

    def preset_for(self, model: Model) -> str:
        """The given preset, or else the default.

        The default is textbook if the model is built in or η or τ is given, and otherwise tuned.
        """
        plain = model.is_built_in or self.given.keys() & {ETA.name, TAU.name}
        return str(PRESET.parse(self.preset or ("textbook" if plain else "tuned")))
