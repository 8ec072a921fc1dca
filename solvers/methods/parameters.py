"""The parameters that methods share."""

from rlx.solvers.parameters import PerConstraint, Real

_MOST = 1e150

ETA = Real(
    "eta",
    "Step size: how far the policy moves toward its better actions.",
    symbol="η",
    low=0,
    high=_MOST,
    ends="(]",
)
ETA_DUAL = PerConstraint(
    "eta_dual",
    "Dual step: how fast λ reacts to slack. It is η unless set apart.",
    symbol="η_λ",
    low=0,
    high=_MOST,
    ends="(]",
)
TAU = Real(
    "tau",
    "Regularisation: more of it damps the orbit, and moves the limit off the optimum.",
    symbol="τ",
    low=0,
    high=_MOST,
)
TAU_DUAL = Real(
    "tau_dual",
    "Dual weight: the limit breaks a budget by τ_λ·λ*. It is τ unless set apart.",
    symbol="τ_λ",
    low=0,
    high=_MOST,
)
