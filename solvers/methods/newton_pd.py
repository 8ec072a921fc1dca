"""Newton's method on the saddle equations, with a temperature τ that falls to nothing.

At a temperature τ, the saddle of V_r + λ·V_g + τH is a policy that is soft-greedy for r + λ·g, with
prices at which it meets every budget. A step makes the policy soft-greedy for the present Q,

    log π += Q_{r+λ′·g−τ log π} / τ,

with the λ′ at which the new policy would meet the budgets if the visits w stayed as they are
(`pricing.py`). Then τ falls, and the faster the better that prediction was. The saddles lead to
the optimum, where the method stops. It is related to CPO (Achiam, Held, Tamar and Abbeel, 2017).

A policy depends on Q and τ alone, and not on its past. So an action that a penalty had ruled out
returns in one step, and no floor on log π has to be weighed against the size of the penalties.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from rlx.solvers.feedback.observation import Observation
from rlx.solvers.methods.method import Method, State, filled
from rlx.solvers.methods.pricing import Pricing
from rlx.solvers.methods.scales import scales_of
from rlx.solvers.support.arrays import Floats
from rlx.solvers.support.parameters import Settings

LEAST_LOG = -300.0
"""e⁻³⁰⁰ of the largest number that a model may hold is nothing, and its square is not denormal."""

COLDEST, LEAST_LEEWAY = 1e-7, 1e-11
"""Where it ends: τ·Σw as a share of the value, and a violation as a share of the budget."""
ROUNDING = 1e-15
"""What each unit of Σw adds to the relative error of a total."""
NOISE = 1e-13
"""The relative error of an advantage, beside its Q."""

FIRST_LEEWAY, MOST_LEEWAY = 1e-3, 0.1
"""Budgets start this much looser, and tighten as τ falls. That gives an equality an inside."""
AVERSION = 1e-10
"""The share of the value at which a whole budget is priced in any case. An action that costs 1e30
then stays out altogether, where its exact price of 1e-30 would keep it on the brink."""

FASTEST_COOLING = 8.0
"""τ falls by this factor at most in one step."""
FAIR_STRAIN = 0.1
"""τ halves after a step that moved this share of the visits, or whose priced slack was off by this
share of τ·Σw. A quarter of that strain halves it again, and four times as much leaves it."""
WARMEST = 10.0
"""In mean rewards. A τ above it, and above the next size of reward, has nothing to act on."""

PRICE_GROWTH = 2.0
"""No price exceeds this many times the dearest before it, each measured on its own budget."""
STUCK = 3
"""For so many steps that neither meet the budgets nor move, prices may grow ever faster. After
that only a penalty can meet them, and τ rises ever faster to its size."""
TRIALS, TRIAL_WEIGHT = 3, 0.3
"""A step that goes where it has not looked is priced again, with this share of its new visits."""
PATIENCE = 5
"""After so many steps at one τ the policy may be swinging, so states that it left keep counting."""
FADING = 0.7
"""What is left, a step later, of the weight of such a state, and of the dearest price."""
LONG_WAIT, LENIENCE = 12, 100.0
"""After so many, the budgets are loosened again. At the least τ it settles for less instead."""
RECHECK = 16
"""Once at rest, it looks again every so many steps, since estimates can change."""


class Progress(NamedTuple):
    """The method's memory, as the last step left it."""

    tau: float
    leeway: float
    visits: Floats
    weights: Floats
    """What the last pricing took the visits to be."""
    aim: Floats
    """The slack that it predicted."""
    dearest: float = 0.0
    """The highest recent price of a whole budget. A price that has lapsed can return at once."""
    is_priced: bool = False
    """Whether the aim meets the budgets. If not, the bound on the prices was in the way."""
    waited: int = 0
    """Steps since τ last fell."""
    stuck: int = 0
    """Steps in a row that neither met the budgets nor moved."""
    at_rest: bool = False

    @classmethod
    def of(cls, state: State) -> "Progress":
        fields: list[Any] = [each if each.ndim else each.item() for each in state.memory]
        return cls(*fields)

    @property
    def memory(self) -> tuple[Floats, ...]:
        return tuple(map(np.asarray, self))


class NewtonPd(Method):
    """log π += Q_{r+λ′·g−τ log π}/τ, with the λ′ that meets the linearised budgets, as τ → 0."""

    name = "newton-pd"
    summary = "Solves for λ at each step, and ends at the exact optimum with nothing to tune."
    formula = "log π += (Q_r + λ′·Q_g + τ·Q_H)/τ, with a τ that falls to 0"
    parameters = ()

    def step(self, state: State, at: Observation, p: Settings) -> State:
        if not at.visits.any():  # Under a total, the episode may be over before it begins.
            return state
        if not state.memory:
            here = _Linearisation(state, at)
            return here.step(here.first_progress(), [state.multipliers])
        past = Progress.of(state)
        if past.at_rest and at.t % RECHECK:
            return state
        here, prices = _Linearisation(state, at), state.multipliers / past.tau
        lenience = LENIENCE if past.waited >= LONG_WAIT else 1.0
        if past.stuck <= STUCK and here.is_cold(past) and here.is_greedy(past.tau, lenience):
            if here.meets_budgets(past.tau, lenience):
                return state._replace(memory=past._replace(at_rest=True).memory)
            # Among tied actions, Q/τ is now rounding, which would shake the budgets for ever.
            return here.step(here.next_progress(past)._replace(tau=past.tau), [prices], mend=True)
        # Prices that answer the reward stay as τ falls, and those that answer the entropy fall too.
        now = here.next_progress(past)
        return here.step(now, [prices * np.clip(past.tau / now.tau, 1, FASTEST_COOLING), prices])

    def explain(self, state: State, at: Observation, p: Settings, i: int) -> str:
        if state.memory and Progress.of(state).at_rest:
            return "the same, at the optimum"
        return filled("the least price at which slack {} is predicted to be ≥ 0", i, at.slack)


class _Linearisation:
    """The present policy, as far as a step needs it. Prices y are multipliers over τ."""

    def __init__(self, state: State, at: Observation) -> None:
        self.state, self.at, self.pairs = state, at, at.model.pairs
        self.log_policy = np.maximum(state.log_policy, LEAST_LOG)
        self.surprise = at.model.uniform_log_policy() - self.log_policy
        self.visits = np.maximum(at.visits, 0.0)
        self.length = float(self.visits.sum())
        self.scales, occupancy = scales_of(at.model), np.maximum(at.occupancy, 0.0)
        value, self.size = self.scales.of_value(occupancy), self.scales.of_slack(occupancy)
        self.mean_reward = value / self.length
        self.reward = at.model.reward + (AVERSION * value / self.size) @ self.scales.debits
        self.least_leeway = LEAST_LEEWAY + ROUNDING * self.length
        self.coldest = max(COLDEST, NOISE * self.length) * self.mean_reward

    def is_cold(self, past: Progress) -> bool:
        """Whether rounding, or the worth of the least leeway, now matters more than τ does."""
        worth = self.least_leeway * float(self.state.multipliers @ self.size) / self.length
        return past.tau <= 2 * max(self.coldest, worth)

    def meets_budgets(self, tau: float, lenience: float) -> bool:
        """Whether none is broken, and what is left of them is worth at most τ·Σw."""
        slack = self.at.slack / lenience
        broken = (slack < -10 * self.least_leeway * self.size).any()
        return not broken and self.state.multipliers @ slack.clip(0) <= tau * self.length

    def is_greedy(self, tau: float, lenience: float) -> bool:
        """Whether no state could gain more than τ. With the budgets met, the duality gap is then
        at most (2 + log A)·τ·Σw."""
        at, multipliers = self.at, self.state.multipliers
        q = at.q(self.surprise + (self.reward + multipliers @ at.model.margins) / tau)
        gains = self.pairs.log_sum_exp(self.log_policy + self._advantage(q))
        terms = self.pairs.sum(at.policy * np.abs(q)) + multipliers @ self.size / tau
        # Where nothing leads, a criterion need not give values that ever settle.
        ignored = (self.visits == 0) & (lenience > 1)
        return bool((ignored | (gains <= lenience + NOISE * terms)).all())

    def first_progress(self) -> Progress:
        """It starts as warm as the largest reward, and so meets each size of reward in turn."""
        tau = float(self.scales.rewards.max()) or 1.0
        return Progress(tau, FIRST_LEEWAY, self.visits, self.visits, self.at.slack)

    def next_progress(self, past: Progress) -> Progress:
        """The temperature, the leeway and the weights for this step, by how the last one went."""
        moved = np.abs(self.visits - past.visits).sum()
        missed = self.state.multipliers @ np.abs(self.at.slack - past.aim) / past.tau
        strain = max(moved, missed) / self.length / FAIR_STRAIN
        cooling = float(np.clip(2 / np.sqrt(strain), 1, FASTEST_COOLING)) if past.is_priced else 1.0
        cooling, leeway = (1.0, 0.0) if self.is_cold(past) else (cooling, past.leeway / cooling)
        tau, rewards = past.tau / cooling, self.scales.rewards
        if cooling > 1 and (
            next_size := float(np.max(rewards, initial=0, where=rewards < past.tau))
        ):
            tau = min(tau, max(next_size, WARMEST * self.mean_reward))
        is_stuck = not past.is_priced and (strain < 0.01 or past.waited > 2 * LONG_WAIT)
        stuck = past.stuck + 1 if is_stuck else 0
        if stuck > STUCK:
            tau = min(tau * 2.0 ** (2 ** min(stuck - STUCK, 6)), float(rewards.max()))
        waited = past.waited + 1 if cooling < 1.2 else 0
        if waited % LONG_WAIT == 0 < waited and not self.is_cold(past):
            leeway = MOST_LEEWAY
        return past._replace(
            tau=max(tau, self.coldest),
            leeway=min(leeway, tau / self.mean_reward),
            visits=self.visits,
            weights=np.maximum(self.visits, FADING * past.weights * (waited >= PATIENCE)),
            dearest=past.dearest * cooling * FADING,
            waited=waited,
            stuck=stuck,
        )

    def step(self, now: Progress, guesses: list[Floats], mend: bool = False) -> State:
        """To `mend` is to move the policy only as far as the budgets ask."""
        at, leeway = self.at, (self.least_leeway + now.leeway) * self.size
        signals = np.vstack([self.surprise + self.reward / now.tau, at.model.margins])
        advantages = self._advantage(at.q(signals))
        if mend:
            in_use = self.log_policy > LEAST_LOG
            advantages[0, in_use] = -guesses[0] @ advantages[1:, in_use]
        pricing = Pricing(
            self.pairs,
            now.weights,
            self.log_policy + advantages[0],
            advantages[1:],
            at.slack + leeway,
            self.size,
            self.scales.opposite,
        )
        guess = min(guesses, key=pricing.objective)
        dearest = max((guess * self.size).max(initial=0), now.dearest)
        highest = (PRICE_GROWTH ** (1 + min(now.stuck, STUCK)) * dearest + self.length) / self.size
        for trials_left in reversed(range(TRIALS + 1)):
            prices, log_policy = pricing.solve(guess, highest, leeway / 10)
            log_policy = np.maximum(log_policy, LEAST_LOG)
            if not (trials_left and len(prices)):
                break
            # The Lagrangian gains Σ w′·gains, where the pricing expected Σ w·gains.
            visits, gains = at.nearby(np.exp(log_policy)).visits, pricing.gains(prices).clip(0)
            if visits @ gains <= 2 * pricing.weights @ gains + FAIR_STRAIN**2 * self.length:
                break
            pricing = replace(pricing, weights=np.maximum(pricing.weights, TRIAL_WEIGHT * visits))
        aim = pricing.gradient(log_policy) - leeway
        is_priced = bool((aim >= -2 * leeway - 5 * self.least_leeway * self.size).all())
        dearest = max((prices * self.size).max(initial=0), now.dearest)
        now = now._replace(
            weights=pricing.weights, aim=aim, dearest=dearest, is_priced=is_priced, at_rest=False
        )
        return State(log_policy, prices * now.tau, now.memory)

    def _advantage(self, q: Floats) -> Floats:
        return q - self.pairs.spread(self.pairs.sum(self.at.policy * q))
