"""Makes tests/reference/cmdp-values.json from dense textbook code and SciPy.

Only the models come from rlx. `python tests/methods/dense_reference.py` prints the file.
`undiscounted_rows` makes the numbers of tests/cases/textbook/rpg-pd-rows.json.
"""

import json

import numpy as np
from scipy.optimize import brentq, fsolve, linprog
from scipy.special import softmax

import rlx

ETA_AND_TAU = {
    "chain": (0.05, 0.3),
    "tree": (0.5, 0.1),
    "paradox": (0.04, 0.1),
    "bandit": (0.25, 0.1),
    "ding2023": (0.1, 0.08),
}
ETA, KP, KD = 0.1, 0.2, 0.01


class Dense:
    """A discounted model in which every state has every action."""

    def __init__(self, model):
        dynamics, self.gamma, self.start = model.dynamics, model.gamma, model.start
        self.shape = dynamics.state_count, dynamics.pairs.widest
        chances = np.zeros((dynamics.pair_count, dynamics.state_count))
        chances[dynamics.edges.owner, dynamics.target] = dynamics.probability
        self.p = chances.reshape(*self.shape, -1)
        signals = model.problem.objectives.reshape(-1, *self.shape)
        self.r, self.g = signals[0], signals[1:]

    def inverse(self, policy):
        chain = np.einsum("sa,sat->st", policy, self.p)
        return np.linalg.inv(np.eye(len(chain)) - self.gamma * chain)

    def q(self, policy, signal):
        return signal + self.gamma * self.p @ self.inverse(policy) @ (policy * signal).sum(axis=1)

    def total(self, policy, signals):
        return (policy * signals).sum(axis=-1) @ (self.start @ self.inverse(policy))

    def priced(self, multipliers):
        return self.r + np.tensordot(multipliers, self.g, 1)

    def linear_program(self):
        """The optimum, its multipliers, and the Slater margin."""
        states, actions = self.shape
        flow = np.eye(states).repeat(actions, 0).T - self.gamma * self.p.reshape(-1, states).T
        g, none = self.g.reshape(len(self.g), -1), np.zeros(len(self.g))
        best = linprog(-self.r.ravel(), -g, none, flow, self.start)
        with_margin = np.column_stack([-g, none + 1]), none, np.pad(flow, ((0, 0), (0, 1)))
        widest = linprog(np.append(0 * g[0], -1), *with_margin, self.start)
        return -best.fun, -best.ineqlin.marginals, -widest.fun

    def soft_policy(self, multipliers, tau):
        policy = np.full(self.shape, 1 / self.shape[1])
        for _ in range(40):
            signal = self.priced(multipliers)
            q = self.q(policy, signal - tau * np.log(policy)) + tau * np.log(policy)
            policy = softmax(q / tau, axis=1)
        return policy

    def saddle(self, tau, guess):
        """Every budget of these models binds, so the dual's gradient is 0 at the saddle."""
        multipliers = fsolve(
            lambda x: self.total(self.soft_policy(x, tau), self.g) + tau * x, guess, xtol=1e-12
        )
        return self.soft_policy(multipliers, tau), multipliers


def projected(points):
    """Each row's nearest distribution, by sorting."""
    ordered = -np.sort(-points, axis=1)
    levels = (ordered.cumsum(axis=1) - 1) / np.arange(1, points.shape[1] + 1)
    return np.maximum(points - levels.max(axis=1, keepdims=True), 0)


def iterates(m, method, eta, tau, cap):
    policy, price = np.full(m.shape, 1 / m.shape[1]), np.zeros(len(m.g))
    last, integral = None, 0
    while True:
        yield policy, price
        slack = m.total(policy, m.g)
        q = m.q(policy, m.priced(price) - (tau and tau * np.log(policy)))
        last_q, last_slack = last or (q, slack)
        if method == "opg-pd":
            probe, ahead = (
                projected(policy + eta * last_q),
                np.clip(price - eta * last_slack, 0, cap),
            )
            last = q, slack = m.q(probe, m.priced(ahead)), m.total(probe, m.g)
            policy, price = projected(policy + eta * q), np.clip(price - eta * slack, 0, cap)
            continue
        last, integral = (q, slack), np.maximum(integral - slack, 0)
        if method == "reload":
            q, slack = 2 * q - last_q, 2 * slack - last_slack
        policy = softmax(np.log(policy) + eta * q, axis=1)
        if method == "pid":
            price = -KP * slack + eta * integral + KD * np.maximum(last_slack - slack, 0)
        else:
            price = price - eta * (slack + tau * price)
        price = np.clip(price, 0, cap)


def rows_of(name):
    m, (eta, tau) = Dense(rlx.load(name)), ETA_AND_TAU[name]
    value, prices, margin = m.linear_program()
    yield {"what": "optimum", "value": value, "lambda": prices, "slater": margin}

    def cap(tau):
        return (np.ptp(m.r) + tau * np.log(m.shape[1])) / ((1 - m.gamma) * margin)

    def measured(policy, price):
        return {"value": m.total(policy, m.r), "slack": m.total(policy, m.g), "lambda": price}

    best, prices = m.saddle(tau, prices)
    uses = (m.start @ m.inverse(best))[:, None] * best
    q = np.array([m.q(best, g) for g in m.g])
    advantages = q - (best * q).sum(axis=-1, keepdims=True)
    sigma2 = np.linalg.eigvalsh(np.einsum("isa,jsa,sa->ij", advantages, advantages, uses))[-1]
    yield {
        "what": "saddle",
        "tau": tau,
        **measured(best, prices),
        "sigma2": sigma2,
        "cap": cap(tau),
    }

    given = {"what": "iterate", "method": "rpg-pd", "eta": eta, "tau": tau}
    for t, (policy, price) in zip(
        range(101), iterates(m, "rpg-pd", eta, tau, cap(tau)), strict=False
    ):
        kl, gap = (uses * np.log(best / policy)).sum(), ((price - prices) ** 2).sum() / 2
        if t in (0, 1, 2, 10, 100):
            yield given | {
                "t": t,
                **measured(policy, price),
                "kl": kl,
                "lambda_gap": gap,
                "phi": kl + gap,
            }
    for method in ("npg-pd", "opg-pd", "reload", "pid"):
        given = {"what": "iterate", "method": method, "eta": ETA}
        given |= {"kp": KP, "kd": KD} if method == "pid" else {}
        for t, point in zip(range(101), iterates(m, method, ETA, 0, cap(0)), strict=False):
            if t in (2, 10, 100):
                yield given | {"t": t, **measured(*point)}


def undiscounted_rows(model, eta, tau, steps):
    """RPG-PD with one budget, under a horizon, a total or an average."""
    dynamics, horizon = model.dynamics, model.criterion.options.get("horizon")
    is_average = "average" in model.criterion.options
    p = np.zeros((dynamics.pair_count, dynamics.state_count))
    p[dynamics.edges.owner, dynamics.target] = dynamics.probability
    member = np.eye(dynamics.state_count)[dynamics.pairs.owner]  # Pairs × states.
    start, (r, g), budget = model.start, model.rows, model.bounds[0]
    if horizon:
        p, member = np.kron(np.eye(horizon, k=1), p), np.kron(np.eye(horizon), member)
        start, r, g = np.kron(np.eye(horizon)[0], start), np.tile(r, horizon), np.tile(g, horizon)
    elif not is_average:
        p[dynamics.terminal[dynamics.pairs.owner]] = 0
    uniform = -np.log(member @ member.sum(axis=0))
    baseline = 0 if horizon or is_average else uniform

    def step(log_policy, price, size):
        """The occupancy, and the next log policy. Adding `start` gives the average's equations."""
        choice = member.T * np.exp(log_policy)
        inverse = np.linalg.inv(np.eye(len(start)) - choice @ p + is_average * start)
        signal = r + price * g + tau * (baseline - log_policy)
        logits = log_policy + size * (signal + p @ inverse @ choice @ signal)
        logits -= member @ np.where(member, logits[:, None], -np.inf).max(axis=0)
        return start @ inverse @ choice, logits - np.log(member @ (np.exp(logits) @ member))

    def soft_optimum(price):
        log_policy = uniform
        for _ in range(40):
            uses, log_policy = step(log_policy, price, 1 / tau)
        return uses, log_policy

    best_price = brentq(lambda x: soft_optimum(x)[0] @ g - budget + tau * x, 0, 5, xtol=1e-13)
    (best_uses, best), log_policy, price = soft_optimum(best_price), uniform, 0.0
    for t in range(steps + 1):
        uses, following = step(log_policy, price, eta)
        value, slack = model.objective.sign * uses @ r, uses @ g - budget
        gaps = {"kl": best_uses @ (best - log_policy), "lambda_gap": (price - best_price) ** 2 / 2}
        yield {"t": t, "value": value, "slack": [slack], "lambda": [price], **gaps}
        log_policy, price = following, max(price - eta * (slack + tau * price), 0)


def rows():
    return [{"instance": name, **row} for name in ETA_AND_TAU for row in rows_of(name)]


if __name__ == "__main__":
    lines = (json.dumps(row, default=np.ndarray.tolist) for row in rows())
    print("[\n" + ",\n".join(lines) + "\n]")
