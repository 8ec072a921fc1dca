"""Newton's method on the saddle equations, with a regularisation τ that falls to 0.

For each τ, the saddle of V_r + λ·V_g + τH is a policy that is soft-greedy for r + λ·g, with
multipliers λ at which it meets every budget. A step makes it soft-greedy for the present Q,

    log π += Q_{r+λ′·g−τ log π} / τ,

with the λ′ at which the new policy would meet the budgets if the visits w stayed as they are
(`pricing.py`). Then τ falls, by more if that prediction was accurate. The saddles lead to the
optimum, where the method stops. It is related to CPO (Achiam, Held, Tamar and Abbeel, 2017).

A policy depends on Q and τ alone, and not on its past. So an action that a penalty had ruled out
returns in one step, and no floor on log π has to be weighed against the size of the penalties.

Here V_g is the slack, H the entropy, Σw the sum of the state visits (the effective horizon), and A
the number of actions. A *price* is a multiplier divided by τ. A *penalty* is a huge amount by which
a model forbids an action.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from rlx.solvers.feedback.observation import Observation
from rlx.solvers.methods.method import Method, State, filled
from rlx.solvers.methods.pricing import Pricing
from rlx.solvers.problem.problem import Problem
from rlx.solvers.support.arrays import Floats
from rlx.solvers.support.cache import per_model
from rlx.solvers.support.parameters import Settings

LEAST_LOG = -300.0
"""The floor on log π. e⁻³⁰⁰ times any amount in a model is negligible, and is not denormal."""

FINAL_TAU, LEAST_TOLERANCE = 1e-7, 1e-11
"""The method stops once τ·Σw is this share of the value, and each violation this share of its
budget."""
ROUNDING = 1e-15
"""What each unit of Σw adds to the relative error of a total."""
NOISE = 1e-13
"""The rounding error of an advantage, as a share of its Q."""

FIRST_TOLERANCE, MOST_TOLERANCE = 1e-3, 0.1
"""The first and the largest share by which budgets are relaxed. The share shrinks as τ falls. With
it, even an equality constraint has a strictly feasible policy."""
LEAST_PRICE = 1e-10
"""Using a whole budget is charged at least this share of the value. So an action that costs 1e30 is
never taken, whereas the exact multiplier of 1e-30 would leave it tied with the other actions."""

LARGEST_TAU_RATIO = 8.0
"""τ falls by at most this factor in one step."""
USUAL_MODEL_ERROR = 0.1
"""As in a trust region, τ falls faster when the linearisation was accurate. The linearisation's
error is the larger of the share of the visits that moved, and the error in λ·slack divided by τ·Σw.
At this error τ halves; at a quarter of it τ falls by 4; at four times as much τ stays."""
LARGEST_USEFUL_TAU = 10.0
"""As a multiple of the mean |reward|. Above this, τ skips down to the model's next |reward|."""

PRICE_GROWTH = 2.0
"""In one step, no price λ_i·budget_i grows past this many times the highest before it."""
STALLED_STEPS = 3
"""A step is stalled if it neither meets the budgets nor moves. For this many such steps, prices may
grow ever faster. After that only an action with a large penalty can meet the budgets, so τ rises
instead."""
LOOKAHEADS, LOOKAHEAD_WEIGHT = 3, 0.3
"""If the new policy visits states that had little weight, the prices are found again, up to so
many times, with those states weighted by this share of their new visits."""
STEPS_BEFORE_AVERAGING = 5
"""After so many steps at one τ the policy may be cycling, so states that it left keep a weight."""
MEMORY_DECAY = 0.7
"""The share of such a weight, and of the highest price, that is left a step later."""
STEPS_BEFORE_RELAXING, RELAXATION = 12, 100.0
"""After so many steps at one τ, the budgets are loosened again. At the final τ, the tests for
stopping are loosened by this factor instead."""
RECHECK_EVERY = 16
"""After converging it checks again every so many steps, since estimates can change."""
NEGLIGIBLE_VALUE = 1e-12
"""A value below this share of the smallest reward counts as 0."""


class NewtonMemory(NamedTuple):
    """The method's memory, as the last step left it."""

    tau: float
    tolerance: float
    """The share by which the budgets are loosened."""
    visits: Floats
    weights: Floats
    """The weights of the states with which the last prices were found."""
    predicted_slack: Floats
    highest_price: float = 0.0
    """The highest recent λ_i·budget_i/τ. A price that has fallen may return to it in one step."""
    is_feasible: bool = False
    """Whether the prediction meets the budgets. If not, the prices were at their upper bound."""
    steps_at_tau: int = 0
    """Steps since τ last fell."""
    stalled: int = 0
    """Steps in a row that neither met the budgets nor moved."""
    has_converged: bool = False

    @classmethod
    def of(cls, state: State) -> "NewtonMemory":
        fields: list[Any] = [each if each.ndim else each.item() for each in state.memory]
        return cls(*fields)

    @property
    def memory(self) -> tuple[Floats, ...]:
        return tuple(map(np.asarray, self))


class NewtonPd(Method):
    """log π += Q_{r+λ′·g−τ log π}/τ, with the λ′ that meets the linearised budgets, as τ → 0."""

    name = "newton-pd"
    title = "Newton primal-dual"
    summary = "Solves for λ at each step, and ends at the exact optimum with nothing to tune."
    formula = "log π += (Q_r + λ′·Q_g + τ·Q_H)/τ, with a τ that falls to 0"
    parameters = ()

    def step(self, state: State, at: Observation, p: Settings) -> State:
        if not at.visits.any():  # Under a total, the episode may be over before it begins.
            return state
        if not state.memory:
            here = _Linearisation(state, at)
            return here.step(here.first_memory(), [state.multipliers])
        past = NewtonMemory.of(state)
        if past.has_converged and at.t % RECHECK_EVERY:
            return state
        here, prices = _Linearisation(state, at), state.multipliers / past.tau
        relaxation = RELAXATION if past.steps_at_tau >= STEPS_BEFORE_RELAXING else 1.0
        if (
            past.stalled <= STALLED_STEPS
            and here.has_final_tau(past)
            and here.is_greedy(past.tau, relaxation)
        ):
            if here.meets_budgets(past.tau, relaxation):
                return state._replace(memory=past._replace(has_converged=True).memory)
            # Among tied actions, Q/τ is now rounding, which would keep breaking the budgets.
            return here.step(
                here.next_memory(past)._replace(tau=past.tau), [prices], only_repair=True
            )
        # Two guesses: λ stays constant (it offsets reward), or falls with τ (it offsets entropy).
        now = here.next_memory(past)
        return here.step(now, [prices * np.clip(past.tau / now.tau, 1, LARGEST_TAU_RATIO), prices])

    def explain(self, state: State, at: Observation, p: Settings, i: int) -> str:
        if state.memory and NewtonMemory.of(state).has_converged:
            return "the same, at the optimum"
        return filled("the least price at which slack {} is predicted to be ≥ 0", i, at.slack)


class _Linearisation:
    """The problem linearised at the present policy. A price is a multiplier divided by τ."""

    def __init__(self, state: State, at: Observation) -> None:
        self.state, self.at, self.pairs = state, at, at.model.pairs
        self.log_policy = np.maximum(state.log_policy, LEAST_LOG)
        self.entropy_signal = at.model.uniform_log_policy() - self.log_policy
        self.visits = np.maximum(at.visits, 0.0)
        self.length = float(self.visits.sum())
        self.scales, occupancy = _scales_of(at.model), np.maximum(at.occupancy, 0.0)
        value, self.size = self.scales.of_value(occupancy), self.scales.of_slack(occupancy)
        self.mean_reward = value / self.length
        self.reward = at.model.reward + (LEAST_PRICE * value / self.size) @ self.scales.costs
        self.least_tolerance = LEAST_TOLERANCE + ROUNDING * self.length
        self.final_tau = max(FINAL_TAU, NOISE * self.length) * self.mean_reward

    def has_final_tau(self, past: NewtonMemory) -> bool:
        """Whether τ is so small that rounding, or the least relaxation of budgets, outweighs it."""
        worth = self.least_tolerance * float(self.state.multipliers @ self.size) / self.length
        return past.tau <= 2 * max(self.final_tau, worth)

    def meets_budgets(self, tau: float, relaxation: float) -> bool:
        """Whether no budget is violated, and complementary slackness holds: λ·slack ≤ τ·Σw."""
        slack = self.at.slack / relaxation
        broken = (slack < -10 * self.least_tolerance * self.size).any()
        return not broken and self.state.multipliers @ slack.clip(0) <= tau * self.length

    def is_greedy(self, tau: float, relaxation: float) -> bool:
        """Whether no state could gain more than τ. With the budgets met, the duality gap is then
        at most (2 + log A)·τ·Σw."""
        at, multipliers = self.at, self.state.multipliers
        q = at.q(self.entropy_signal + (self.reward + multipliers @ at.model.margins) / tau)
        gains = self.pairs.log_sum_exp(self.log_policy + self._advantage(q))
        terms = self.pairs.sum(at.policy * np.abs(q)) + multipliers @ self.size / tau
        # In states that are never visited, the values of a total or an average need not settle.
        ignored = (self.visits == 0) & (relaxation > 1)
        return bool((ignored | (gains <= relaxation + NOISE * terms)).all())

    def first_memory(self) -> NewtonMemory:
        """The first memory. τ starts at max |r|, so that each scale of reward acts in turn."""
        tau = float(self.scales.rewards.max()) or 1.0
        return NewtonMemory(tau, FIRST_TOLERANCE, self.visits, self.visits, self.at.slack)

    def next_memory(self, past: NewtonMemory) -> NewtonMemory:
        """τ, the tolerance and the weights for this step, from how well the last was predicted."""
        moved = np.abs(self.visits - past.visits).sum()
        missed = self.state.multipliers @ np.abs(self.at.slack - past.predicted_slack) / past.tau
        model_error = max(moved, missed) / self.length / USUAL_MODEL_ERROR
        ratio = (
            float(np.clip(2 / np.sqrt(model_error), 1, LARGEST_TAU_RATIO))
            if past.is_feasible
            else 1.0
        )
        ratio, tolerance = (
            (1.0, 0.0) if self.has_final_tau(past) else (ratio, past.tolerance / ratio)
        )
        tau, rewards = past.tau / ratio, self.scales.rewards
        if ratio > 1 and (next_size := float(np.max(rewards, initial=0, where=rewards < past.tau))):
            tau = min(tau, max(next_size, LARGEST_USEFUL_TAU * self.mean_reward))
        is_stalled = not past.is_feasible and (
            model_error < 0.01 or past.steps_at_tau > 2 * STEPS_BEFORE_RELAXING
        )
        stalled = past.stalled + 1 if is_stalled else 0
        if stalled > STALLED_STEPS:
            tau = min(tau * 2.0 ** (2 ** min(stalled - STALLED_STEPS, 6)), float(rewards.max()))
        steps_at_tau = past.steps_at_tau + 1 if ratio < 1.2 else 0
        if steps_at_tau % STEPS_BEFORE_RELAXING == 0 < steps_at_tau and not self.has_final_tau(
            past
        ):
            tolerance = MOST_TOLERANCE
        return past._replace(
            tau=max(tau, self.final_tau),
            tolerance=min(tolerance, tau / self.mean_reward),
            visits=self.visits,
            weights=np.maximum(
                self.visits, MEMORY_DECAY * past.weights * (steps_at_tau >= STEPS_BEFORE_AVERAGING)
            ),
            highest_price=past.highest_price * ratio * MEMORY_DECAY,
            steps_at_tau=steps_at_tau,
            stalled=stalled,
        )

    def step(self, now: NewtonMemory, guesses: list[Floats], only_repair: bool = False) -> State:
        """The next state. `guesses` are prices from which the search for them may start.

        With `only_repair`, the policy moves only as far as it must to meet the budgets.
        """
        at, tolerance = self.at, (self.least_tolerance + now.tolerance) * self.size
        signals = np.vstack([self.entropy_signal + self.reward / now.tau, at.model.margins])
        advantages = self._advantage(at.q(signals))
        if only_repair:
            in_use = self.log_policy > LEAST_LOG
            advantages[0, in_use] = -guesses[0] @ advantages[1:, in_use]
        pricing = Pricing(
            self.pairs,
            now.weights,
            self.log_policy + advantages[0],
            advantages[1:],
            at.slack + tolerance,
            self.size,
            self.scales.opposite,
        )
        guess = min(guesses, key=pricing.objective)
        highest_price = max((guess * self.size).max(initial=0), now.highest_price)
        highest = (
            PRICE_GROWTH ** (1 + min(now.stalled, STALLED_STEPS)) * highest_price + self.length
        ) / self.size
        for lookaheads_left in reversed(range(LOOKAHEADS + 1)):
            prices, log_policy = pricing.solve(guess, highest, tolerance / 10)
            log_policy = np.maximum(log_policy, LEAST_LOG)
            if not (lookaheads_left and len(prices)):
                break
            # The Lagrangian improves by Σ w′·gains at the new visits w′; the pricing assumed w.
            visits, gains = at.nearby(np.exp(log_policy)).visits, pricing.gains(prices).clip(0)
            if visits @ gains <= 2 * pricing.weights @ gains + USUAL_MODEL_ERROR**2 * self.length:
                break
            pricing = replace(
                pricing, weights=np.maximum(pricing.weights, LOOKAHEAD_WEIGHT * visits)
            )
        predicted_slack = pricing.gradient(log_policy) - tolerance
        is_feasible = bool(
            (predicted_slack >= -2 * tolerance - 5 * self.least_tolerance * self.size).all()
        )
        highest_price = max((prices * self.size).max(initial=0), now.highest_price)
        now = now._replace(
            weights=pricing.weights,
            predicted_slack=predicted_slack,
            highest_price=highest_price,
            is_feasible=is_feasible,
            has_converged=False,
        )
        return State(log_policy, prices * now.tau, now.memory)

    def _advantage(self, q: Floats) -> Floats:
        return q - self.pairs.spread(self.pairs.sum(self.at.policy * q))


class _Scales:
    """The sizes of a problem's totals, which a penalty on unused actions does not inflate."""

    def __init__(self, problem: Problem) -> None:
        magnitudes = np.abs(problem.objectives)
        least = magnitudes.min(axis=1, initial=np.inf, where=magnitudes > 0)
        least[np.isinf(least)] = 1.0
        budgets = np.array([abs(each.budget) for each in problem.constraints])
        names = np.array([each.signal for each in problem.constraints])
        self.rewards = magnitudes[0].copy()
        self.opposite = (names[:, None] == names) & ~np.eye(len(names), dtype=bool)
        """Which constraints bound the same signal from the two sides."""
        self.costs = np.minimum(problem.margins, 0.0) * ~self.opposite.any(axis=1)[:, None]
        """What each pair takes from each budget that has no opposite."""
        self._gains = np.maximum(problem.margins, 0.0)
        self._least_value = NEGLIGIBLE_VALUE * float(least[0])
        self._budgets = np.where(budgets > 0, budgets, least[1:])

    def of_value(self, occupancy: Floats) -> float:
        """The total of |r|."""
        return self._least_value + float(self.rewards @ occupancy)

    def of_slack(self, occupancy: Floats) -> Floats:
        """The size of each slack: the budget plus the total of the positive part of its margin."""
        sizes = self._budgets + self._gains @ occupancy
        opposite: Floats = np.where(self.opposite, sizes, np.inf).min(axis=1, initial=np.inf)
        return np.minimum(sizes, opposite)


@per_model
def _scales_of(problem: Problem) -> _Scales:
    return _Scales(problem)
