"""Q-learning, UCBVI and RPG-PD from episodes, one seed at a time, as a skilled user writes them.

Each walks its episode in plain Python, which is quicker than any NumPy call for each move, and
measures the true value of every policy that it plays.
"""

from bisect import bisect_right

import numpy as np

from rlx.solvers.problem.model import Model
from rlx.solvers.support.arrays import Floats


class Explorer:
    """For a small model with one start, and with the same actions in every state.

    Arrays have a first axis of steps: the horizon's, or a single one under a discount.
    """

    def __init__(self, model: Model) -> None:
        dynamics, stages, self.gamma = model.dynamics, model.stages, model.gamma
        self.has_steps, self.start = model.criterion.has_steps, int(model.start.argmax())
        self.shape = self.steps, self.states, _ = (
            stages.count,
            dynamics.state_count,
            stages.pairs.widest,
        )
        by_pair = np.zeros((dynamics.pair_count, self.states))
        by_pair[dynamics.edges.owner, dynamics.target] = dynamics.probability
        self.chances = by_pair[stages.model_pair].reshape(*self.shape, -1)
        self.ends = self.chances.cumsum(axis=-1)[..., :-1].tolist()
        self.objectives = model.problem.objectives.reshape(-1, *self.shape)
        self.reward, self.identity = self.objectives[0], np.eye(self.states)

    def episode(self, choose: list) -> list[tuple[int, int, int, int]]:
        """The step, state, action and next state of each move. `choose` has cumulative chances."""
        length = self.steps if self.has_steps else self.rng.geometric(1 - self.gamma)
        state, moves = self.start, []
        for t, (first, second) in enumerate(self.rng.random((length, 2)).tolist()):
            step = t if self.has_steps else 0
            action = bisect_right(choose[step][state], first)
            moves.append(
                (step, state, action, state := bisect_right(self.ends[step][state][action], second))
            )
        return moves

    def occupancy(self, policy: Floats, chances: Floats) -> Floats:
        chain = np.vecmat(policy, chances)
        if not self.has_steps:
            visits = np.linalg.solve(
                (self.identity - self.gamma * chain[0]).T, self.identity[self.start]
            )
            return visits[:, None] * policy
        visits = [self.identity[self.start]]
        for matrix in chain[:-1]:
            visits.append(visits[-1].dot(matrix))
        return np.array(visits)[..., None] * policy

    def value(self, policy: Floats) -> float:
        return float(np.vdot(self.occupancy(policy, self.chances), self.reward))


class QLearning(Explorer):
    def run(self, seed: int, steps: int, alpha: float = 0.1, epsilon: float = 0.1) -> float:
        """The sum of the true values."""
        self.rng, total, actions = np.random.default_rng(seed), 0.0, self.shape[-1]
        q, reward = np.zeros((self.steps + 1, *self.shape[1:])).tolist(), self.reward.tolist()
        rows = (1 - epsilon) * np.eye(actions) + epsilon / actions
        ends, greedy = rows.cumsum(axis=1)[:, :-1].tolist(), np.zeros(self.shape[:2], np.intp)
        choose = [[ends[0]] * self.states for _ in range(self.steps)]
        for _ in range(steps):
            total += self.value(rows[greedy])
            for step, state, action, reached in self.episode(choose):
                row, ahead = q[step][state], max(q[step + self.has_steps][reached])
                row[action] += alpha * (
                    reward[step][state][action] + self.gamma * ahead - row[action]
                )
                greedy[step, state] = best = row.index(max(row))
                choose[step][state] = ends[best]
        return total


class Ucbvi(Explorer):
    def run(self, seed: int, steps: int, bonus: float) -> float:
        """The sum of the true values. Without a horizon it plans by warm policy iteration."""
        self.rng, total, (_, states, actions) = np.random.default_rng(seed), 0.0, self.shape
        counts, one_hot, every = (
            np.zeros((states, actions, states)),
            np.eye(actions),
            np.arange(states),
        )
        policy, choice = np.full(self.shape, 1 / actions), np.zeros(states, np.intp)
        reward, scale = self.reward[0], bonus * np.ptp(self.reward)
        for _ in range(steps):
            total += self.value(policy)
            for _, state, action, reached in self.episode(
                policy.cumsum(axis=-1)[..., :-1].tolist()
            ):
                counts[state, action, reached] += 1
            tried = counts.sum(axis=-1)
            least_one = np.maximum(tried, 1)
            hoped = np.where(tried, reward, reward.max()) + scale / np.sqrt(least_one)
            chances = np.where(
                tried[..., None], counts / least_one[..., None], self.identity[:, None]
            )
            if self.has_steps:
                q, flat = [hoped], chances.reshape(-1, states)
                for _ in range(self.steps - 1):
                    q.append(hoped + flat.dot(q[-1].max(axis=1)).reshape(hoped.shape))
                policy = one_hot[np.array(q[::-1]).argmax(axis=-1)]
                continue
            while True:
                matrix = self.identity - self.gamma * chances[every, choice]
                q = hoped + self.gamma * (chances @ np.linalg.solve(matrix, hoped[every, choice]))
                if (q.max(axis=1) <= q[every, choice] + 1e-10).all():
                    break
                choice = q.argmax(axis=1)
            policy = one_hot[choice][None]
        return total


class RpgPd(Explorer):
    def run(self, seed: int, steps: int, eta: float, tau: float) -> float:
        """The sum of the true values, under a horizon whose steps differ."""
        self.rng, total = np.random.default_rng(seed), 0.0
        counts, log_policy = (
            np.zeros(self.chances.shape),
            np.full(self.shape, -np.log(self.shape[-1])),
        )
        best, prices = (
            self.objectives.max(axis=(1, 2, 3), keepdims=True),
            np.zeros(len(self.objectives)),
        )
        prices[0], flat = 1, self.objectives.reshape(len(prices), -1)
        for _ in range(steps):
            policy = np.exp(log_policy)
            total += (flat @ self.occupancy(policy, self.chances).ravel())[0]
            for move in self.episode(policy.cumsum(axis=-1)[..., :-1].tolist()):
                counts[move] += 1
            tried = counts.sum(axis=-1)
            chances = counts / np.maximum(tried, 1)[..., None]
            np.einsum("tsas->tsa", chances)[...] += tried == 0
            hoped = np.where(tried, self.objectives, best).reshape(flat.shape)
            slack = hoped[1:] @ self.occupancy(policy, chances).ravel()
            q = (prices @ hoped).reshape(self.shape) - tau * log_policy
            for t in reversed(range(self.steps - 1)):
                q[t] += chances[t] @ np.vecdot(policy[t + 1], q[t + 1])
            log_policy = log_policy + eta * q
            log_policy -= log_policy.max(axis=-1, keepdims=True)
            log_policy -= np.log(np.exp(log_policy).sum(axis=-1, keepdims=True))
            prices[1:] = np.maximum(prices[1:] - eta * (slack + tau * prices[1:]), 0)
        return total
