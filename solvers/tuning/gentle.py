"""The largest η that a preset gives to a method that is not told the true Q.

Presets size their steps for exact gradients, and `tuned` takes a whole round of policy iteration in
one. Noise, or a fit that is right only near the present policy, would then throw the policy about.
"""

import math

from rlx.solvers.feedback.sampled import SAMPLES
from rlx.solvers.feedback.simulator import simulator_of
from rlx.solvers.problem.evaluation import Evaluation
from rlx.solvers.problem.model import Model
from rlx.solvers.reference import optimum
from rlx.solvers.running.config import RunConfig
from rlx.solvers.support.cache import per_model
from rlx.solvers.support.parameters import Values

_NOISE_IN_A_STEP = 0.1
"""In log π. Over a thousand steps it adds up to about 3, which a fair advantage outruns."""
_FITTED_SHARE = 0.03
"""Of the step η = 1/τ. On the built-ins, three times as much already upsets some fits."""


def largest_step(model: Model, config: RunConfig, values: Values) -> float:
    largest = math.inf
    if config.feedback.stays_noisy and (noise := _rollout_noise(model)):
        largest = _NOISE_IN_A_STEP * math.sqrt(values[SAMPLES.name]) / noise
    if config.features and (tau := config.method.regularisation(values).tau):
        largest = min(largest, _FITTED_SHARE / tau)
    return largest


@per_model
def _rollout_noise(model: Model) -> float:
    """The standard deviation of one rollout's sum of f = r + λ*·g, where the optimum goes.

    The sum's square has the mean Q of the signal f·(2Q_f − f).
    """
    best = optimum(model)
    at, signal = Evaluation(model, best.policy), model.problem.lagrangian_reward(best.multipliers)
    q = at.q(signal)
    weight = at.occupancy * simulator_of(model).live_slots
    variance = (at.q(signal * (2 * q - signal)) - q**2)[weight > 0] @ weight[weight > 0]
    return math.sqrt(variance / weight.sum()) if 0 < variance < math.inf else 0.0
