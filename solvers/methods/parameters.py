"""The parameters that methods share."""

from typing import ClassVar

from rlx.solvers.support.parameters import PerConstraint, Real, Values

_MOST = 1e150
"""The largest value of a parameter. Its square still fits a float."""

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


SHARED = (ETA, ETA_DUAL, TAU, TAU_DUAL)
"""The step sizes and weights, which presets choose."""


class Gain(PerConstraint):
    """A factor from slack to λ. The `tuned` preset rescales it to the model's units."""

    POWER: ClassVar[int] = 2
    """Its unit is that of the reward, divided by this power of the constraint's unit."""


class Weight(Gain):
    """A factor from slack to reward."""

    POWER = 1


WEIGHT = Weight(
    "weight", "How much reward a unit of slack counts for.", 1.0, low=0, high=_MOST, ends="(]"
)


def gain(name: str, help: str, default: float, symbol: str) -> Gain:
    return Gain(name, help, default, symbol=symbol, low=0, high=_MOST)


def changed(before: Values, given: Values) -> Values:
    """The values after a change: η_λ and τ_λ follow η and τ for as long as they equal them."""
    followers = {
        dual: given[primal]
        for primal, dual in (("eta", "eta_dual"), ("tau", "tau_dual"))
        if primal in given and before.get(dual) == before[primal]
    }
    return before | followers | given


def difference(before: Values, after: Values) -> Values:
    """The fewest values that `changed` needs to turn `before` into `after`."""
    differing = {name: value for name, value in after.items() if value != before[name]}
    primal = {name: value for name, value in differing.items() if not name.endswith("_dual")}
    implied = changed(before, primal)
    return primal | {name: value for name, value in after.items() if value != implied[name]}
