"""Fills in the parameters that the user leaves open."""

import math
from collections.abc import Mapping
from typing import Any

from rlx.solvers.feedback import FEEDBACKS
from rlx.solvers.feedback.episodes import BONUS
from rlx.solvers.feedback.observation import needs_samples
from rlx.solvers.feedback.sampled import SAMPLES
from rlx.solvers.feedback.simulator import simulator_of
from rlx.solvers.methods.method import Regularisation
from rlx.solvers.methods.parameters import ETA, SHARED, changed
from rlx.solvers.problem.evaluation import Evaluation
from rlx.solvers.problem.model import Model
from rlx.solvers.reference import optimum, saddle
from rlx.solvers.running.config import STEPS, RunConfig
from rlx.solvers.running.run import Run
from rlx.solvers.support.cache import per_model
from rlx.solvers.support.errors import InputError, listed, option
from rlx.solvers.support.parameters import Parameter, Settings, Values, checked
from rlx.solvers.support.schedule import Schedule, value_at, values_at
from rlx.solvers.tuning.tuned import filled, reward_spread, rounded, tuned

_PLAIN_STEP = 0.1
"""The η for τ = 0. No step size is stable there, so this is simply the one that the papers use."""
_NOISE_IN_A_STEP = 0.1
"""The noise allowed in one step of log π. In a thousand steps it adds up to about 3."""
_FITTED_SHARE = 0.03
"""With features, η is at most this share of 1/τ. At three times this, some built-ins diverge."""


def prepare(model: Model, config: RunConfig) -> Run:
    """The run that a configuration asks for."""
    config = config.settled_for(model)
    later = {
        STEPS.parse(t): checked_values(model, config, given) for t, given in config.changes.items()
    }
    run = Run.of(model, config, resolve(model, config))
    for t in sorted(later):
        run = run.changed_at(t, changed(run.phases[-1].values, later[t]))
    return run


def check_fit(model: Model, config: RunConfig) -> None:
    """Refuse a method, feedback and features that do not go together on this model."""
    method = config.method
    method.check(model)
    if method.needs_samples and not config.feedback.is_sampled:
        raise needs_samples(method.name)
    config.feedback.check(model)
    if config.features and not method.takes_features:
        raise InputError(
            f"{method.name} keeps a table with an entry for each state and action, so it takes no "
            f"{option('features')}. npg-pd and rpg-pd do."
        )
    if config.features and not model.stages.is_uniform:
        raise InputError(
            "Features need the same states and actions at every step, and this model's "
            "transitions depend on the step."
        )


def checked_values(model: Model, config: RunConfig, given: Mapping[str, Any]) -> Values:
    """The given values, parsed. A run that has no τ, or no bonus, accepts only 0 for it."""
    method, declared = config.method, {each.name for each in config.parameters}
    given = {name: value for name, value in given.items() if value is not None}
    for shared in SHARED:
        if shared.name in given.keys() - declared and not _is_zero(shared, given.pop(shared.name)):
            names = listed(each.name for each in method.parameters) or "no parameters"
            raise InputError(f"{method.name} has no {shared.name}; it takes {names}.")
    if BONUS.name in given.keys() - declared and _is_zero(BONUS, given[BONUS.name]):
        del given[BONUS.name]
    if BONUS.name in given.keys() - declared and method.bonus is None:
        raise InputError(f"{method.name} does not explore by optimism, so it has no bonus.")
    for name in given.keys() - declared:
        if takers := [f.name for f in FEEDBACKS.values() if name in (p.name for p in f.parameters)]:
            raise InputError(
                f"{config.feedback.name} feedback has no {name}. Choose one that does: "
                f"{listed(takers)}."
            )
    values = checked(config.parameters, given)
    for name, value in values.items():
        if isinstance(first := value_at(value, 0), tuple) and len(first) != len(model.constraints):
            count = len(model.constraints)
            raise InputError(f"{name} needs one number, or {count}: one for each constraint.")
    return values


def _is_zero(parameter: Parameter, given: Any) -> bool:
    try:
        return not parameter.parse(given)
    except InputError:
        return False


def declared_values(model: Model, config: RunConfig, given: Mapping[str, Any]) -> Values:
    """The given value or the default of each of the run's parameters, and of τ and τ_λ."""
    defaults = config.method.defaults(model)
    declared = {each.name: defaults.get(each.name, each.default) for each in config.parameters}
    unused = {name: 0.0 for name in Regularisation._fields if name not in declared}
    values = declared | unused | checked_values(model, config, given)
    # A user's method may have declared one of the feedback's parameters more loosely.
    checked(
        config.feedback.parameters,
        {
            p.name: value_at(values[p.name], 0)
            for p in config.feedback.parameters
            if p.name in values
        },
    )
    return values


def resolve(model: Model, config: RunConfig) -> Values:
    """A value for each parameter, with the preset's choice for those that are left open."""
    method, declared = config.method, declared_values(model, config, config.given)
    check_fit(model, config)
    # A preset sees neither the seed nor any draw, so no run is tuned to its luck.
    names = {*(each.name for each in method.parameters), *Regularisation._fields}
    values = values_at({name: value for name, value in declared.items() if name in names}, 0)
    if config.preset_for(model) == "tuned" and None in values.values():
        values = tuned(model, method, values, {k for k, v in config.given.items() if v is not None})
    values = declared | _textbook(model, values)
    # If the preset set η_λ = η or τ_λ = τ, they stay equal when η or τ is lowered or decays.
    overrides: Values = {n: value for n, value in declared.items() if isinstance(value, Schedule)}
    if declared.get(ETA.name, 0.0) is None and not config.is_exact:
        largest = _largest_step(model, config, values)
        overrides |= {ETA.name: rounded(largest)} if values[ETA.name] > largest else {}
    given = {name: declared[name] for name in declared if config.given.get(name) is not None}
    values = changed(values, overrides) | given
    for name, value in values.items():
        if value is None:
            raise InputError(f"{method.name} needs a value for {name}.")
    return values


def _textbook(model: Model, values: Values) -> Values:
    """Fill in open values with τ_λ = τ, and η_λ = η = τ/(τ² + σ²), at most 1.

    That η converges fastest near the saddle. σ² is defined in theory/stability.py.
    """
    p = Settings(**filled(values, tau=model.suggested_tau or rounded(0.1 * reward_spread(model))))
    p.tau_dual = p.tau if p.tau_dual is None else p.tau_dual
    eta = values.get(ETA.name, _PLAIN_STEP)
    if eta is None and p.tau > 0:
        eta = rounded(min(1.0, p.tau / (p.tau**2 + saddle(model, p.tau, p.tau_dual).sigma2)))
    return filled(vars(p), eta=eta or _PLAIN_STEP, eta_dual=eta or _PLAIN_STEP)


def _largest_step(model: Model, config: RunConfig, values: Values) -> float:
    """The largest η that a preset gives to a method that gets an estimated or fitted Q.

    Presets size their steps for exact gradients. With noise, or with a fit that is right only near
    the present policy, such a step would move the policy almost at random.
    """
    largest = math.inf
    if config.feedback.stays_noisy and (noise := _rollout_noise(model)):
        largest = _NOISE_IN_A_STEP * math.sqrt(values[SAMPLES.name]) / noise
    if config.features and (tau := config.method.regularisation(values).tau):
        largest = min(largest, _FITTED_SHARE / tau)
    return largest


@per_model
def _rollout_noise(model: Model) -> float:
    """The standard deviation of one rollout's sum of f = r + λ*·g, over the optimum's occupancy.

    The second moment of that sum is the Q of the signal f·(2Q_f − f).
    """
    best = optimum(model)
    at, signal = Evaluation(model, best.policy), model.problem.lagrangian_reward(best.multipliers)
    q = at.q(signal)
    weight = at.occupancy * simulator_of(model).live_pairs
    variance = (at.q(signal * (2 * q - signal)) - q**2)[weight > 0] @ weight[weight > 0]
    return math.sqrt(variance / weight.sum()) if 0 < variance < math.inf else 0.0
