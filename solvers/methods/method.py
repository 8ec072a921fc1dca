"""What a method is: a pure `init` and `step` over explicit state."""

from typing import NamedTuple

import numpy as np

from rlx.solvers.feedback.observation import Observation
from rlx.solvers.feedback.planning import greedy_policy, improved_policy
from rlx.solvers.methods.parameters import ETA, ETA_DUAL, TAU, TAU_DUAL
from rlx.solvers.problem.model import Model
from rlx.solvers.problem.problem import Problem
from rlx.solvers.support.arrays import Floats
from rlx.solvers.support.errors import InputError
from rlx.solvers.support.parameters import Parameter, Settings, Values

_ZERO = np.zeros(())
"""A 0-d array is faster in NumPy than a Python number, which must be converted at each use."""
_ROUNDING = 1e-13
"""A number this small, both absolutely and relative to its formula's others, is shown as 0."""


class State(NamedTuple):
    """All that a method carries from one step to the next."""

    log_policy: Floats
    """The log probability of each state-action pair in its state."""
    multipliers: Floats
    """λ, with one entry for each constraint."""
    memory: tuple[Floats, ...] = ()
    """Any further arrays, such as a table of Q."""

    def with_policy(self, policy: Floats, *memory: Floats) -> "State":
        """The state with these probabilities by pair, this memory, and the same multipliers."""
        with np.errstate(divide="ignore"):
            return State(np.log(policy), self.multipliers, memory)

    def copy(self) -> "State":
        """A deep copy, so that `+=` in a user's code cannot rewrite the run's past."""
        memory = tuple(np.copy(each) for each in self.memory)
        return State(self.log_policy.copy(), self.multipliers.copy(), memory)


class Regularisation(NamedTuple):
    """The τ and τ_λ of the saddle that a run is measured against. With τ = 0 it is the optimum."""

    tau: float = 0.0
    tau_dual: float = 0.0


class Method:
    """A rule that turns one policy into the next. Subclass it and write `step`.

    `step` must depend on its arguments alone, since going back in a run replays it.

    >>> import rlx
    >>> class NaturalGradient(rlx.Method):
    ...     def step(self, state, at, p):
    ...         q = at.q(at.model.reward)
    ...         return state._replace(log_policy=state.log_policy + p.eta * q)
    >>> print(rlx.run("riverswim", NaturalGradient, eta=1, steps=100).verdict)
    converged
    """

    name = ""
    title = ""
    """What an abbreviated name stands for, in at most 24 characters."""
    summary = ""
    formula = ""
    """The update in one line, which the explorer shows beside a step's numbers."""
    parameters: tuple[Parameter, ...] = (ETA, ETA_DUAL)
    feedback = "exact"
    """The feedback that it gets unless the user names another."""
    bonus: float | None = 0.0
    """The default of the `bonus` of `episodes`; None if optimism would have no effect on it."""
    charts: tuple[str, ...] = ()
    """The metrics that its charts lead with. By default these are the gaps to its reference."""
    batched = False
    """Whether `step` also works on a batch of runs, whose arrays have a further first axis."""
    needs_samples = False
    reads_model = False
    """Whether its step, or what it shows, needs the estimated model and not only evaluations."""
    takes_features = True
    ignores_budgets = False
    """Whether it maximises the objective alone. Its rows still measure any budget."""
    diagnostics: tuple[str, ...] = ()
    """The parts of `solvers/theory` that describe it: "proof" and "stability"."""

    def init(self, model: Problem, p: Settings) -> State:
        """The state at step 0. By default it has the uniform policy and λ = 0."""
        batch = np.shape(p.cap)[:-1]
        uniform = np.tile(model.uniform_log_policy(), (*batch, 1))
        return State(uniform, np.zeros((*batch, len(model.constraints))))

    def step(self, state: State, at: Observation, p: Settings) -> State:
        """The next state. `at` observes this state's policy, and `p` has each parameter by name."""
        raise NotImplementedError

    def estimates(self, state: State) -> dict[str, Floats]:
        """The state's estimates, if any: of V* as "values", by state, and of Q* as "q", by pair.

        The metrics `residual` and `q_error` measure these.
        """
        return {}

    def shows(self, state: State, at: Observation, p: Settings) -> dict[str, Floats]:
        """Named arrays, by state or by pair, that the explorer draws for one step.

        The explorer has titles for "values", "q", "counts", "bonus" and "gradient". It shows any
        other array under its name.
        """
        return self.estimates(state)

    def explain(self, state: State, at: Observation, p: Settings, i: int) -> str:
        """The update of multiplier `i`, with its numbers filled in."""
        return ""

    def check(self, model: Model) -> None:
        """Raise an `InputError` for a model on which a built-in method has no meaning."""

    def defaults(self, model: Model) -> Values:
        """For a built-in method, the defaults that depend on the model."""
        return {}

    def regularisation(self, values: Values) -> Regularisation:
        """The reference point of a run with these parameter values."""
        return Regularisation(values.get(TAU.name, 0.0), values.get(TAU_DUAL.name, 0.0))

    def sweep_axes(self) -> tuple[Parameter, ...]:
        """The one or two parameters that the explorer's sweep varies."""
        names = {each.name for each in self.parameters}
        return tuple(each for each in (ETA, TAU, ETA_DUAL) if each.name in names)[:2]


def natural_step(state: State, at: Observation, move: Floats) -> Floats:
    """The log policy after adding `move`, by pair, and renormalising each state."""
    return at.pairs.log_softmax(state.log_policy + move)


def greedy_step(at: Observation, q: Floats) -> Floats:
    """The policy that is greedy for Q. Ties go to the first action, unless that could cycle."""
    if at.model.criterion.has_bounded_episodes:
        return greedy_policy(at.pairs, q)
    return improved_policy(at.pairs, q, at.policy)


def clip(multipliers: Floats, p: Settings) -> Floats:
    """The nearest multipliers in [0, cap]."""
    clipped: Floats = np.minimum(np.maximum(multipliers, _ZERO), p.cap)
    return clipped


def refuse_average(method: Method, model: Model) -> None:
    """Refuse the average-reward criterion, where the Bellman operator has no fixed point."""
    if model.criterion.is_rate:
        raise InputError(
            f"Under a long-run average the values of {method.name} grow without bound. Give a "
            "discount or a horizon, or choose policy-iteration."
        )


def filled(formula: str, i: int, *numbers: Floats | float) -> str:
    """The formula with each {} replaced by a number, or by its entry for constraint `i`."""
    picked = [float(each[i] if isinstance(each, np.ndarray) else each) for each in numbers]
    noise = _ROUNDING * max(filter(np.isfinite, map(abs, picked)), default=0.0)
    shown = (0.0 if abs(x) <= min(noise, _ROUNDING) else x for x in picked)
    return formula.format(*(f"({x:.4g})" if x < 0 else f"{x:.4g}" for x in shown))
