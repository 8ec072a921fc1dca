"""Optimism in the face of uncertainty (Azar, Osband and Munos, 2017; Efroni et al., 2020)."""

import numpy as np

from rlx.solvers.feedback.estimated_signals import known_signals
from rlx.solvers.feedback.observation import Observation
from rlx.solvers.methods.method import Method, State
from rlx.solvers.problem.model import Model
from rlx.solvers.support.arrays import Floats
from rlx.solvers.support.parameters import Settings, Values

_PENALTY_SHARE = 0.1
"""If most rewards lie within this share of the range from the best, the rest are penalties."""


class Ucbvi(Method):
    """`episodes` supplies the optimistic model. Under `generative` this is the plug-in planner."""

    name = "ucbvi"
    title = "optimistic planning"
    summary = "Plans on the estimated model, with a bonus for what it has seldom tried."
    formula = "π ← the best policy for r + bonus·range/√N on the estimated model"
    parameters = ()
    feedback, bonus = "episodes", 1.0
    charts = ("strong_regret", "value_gap")
    batched = reads_model = needs_samples = True
    takes_features = False

    def defaults(self, model: Model) -> Values:
        """A smaller default bonus, if large penalties make up most of the reward's range.

        The bonus then spans only from the median reward to the best.

        A known penalty, as on a cliff, is no reason to explore more. A random one keeps the full
        bonus, since an unlucky draw of it could hide a good action.
        """
        if model.constraints or not (signals := known_signals(model)).are_exact:
            return {}
        below_best = signals.known[0][signals.known[0] < signals.best[0]]
        if not len(below_best):
            return {}
        share = float((signals.best[0, 0] - np.median(below_best)) / signals.range[0, 0])
        return {"bonus": float(f"{share:.2g}")} if share < _PENALTY_SHARE else {}

    def step(self, state: State, at: Observation, p: Settings) -> State:
        return state.with_policy(at.solve())

    def shows(self, state: State, at: Observation, p: Settings) -> dict[str, Floats]:
        q = at.nearby(at.solve()).q(at.model.reward)
        return {"counts": at.counts, "bonus": at.bonus, "q": q}
