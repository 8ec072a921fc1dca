"""A certificate is a list of numbers measured on a built instance, each with its requirement."""

from dataclasses import dataclass

TOLERANCE = 1e-9
"""Far above the rounding errors of these small instances, and far below their action gaps."""


@dataclass(frozen=True)
class Check:
    """One assumption: the number that was measured, what it should be, and whether it is."""

    key: str
    label: str
    value: float
    requirement: str
    passed: bool


def equal(key: str, label: str, value: float, wanted: float) -> Check:
    return Check(key, label, value, f"= {wanted:.4g}", bool(abs(value - wanted) <= TOLERANCE))


def at_most(key: str, label: str, value: float, limit: float) -> Check:
    return Check(key, label, value, f"≤ {limit:.4g}", bool(value <= limit + TOLERANCE))


def at_least(key: str, label: str, value: float, limit: float) -> Check:
    return Check(key, label, value, f"≥ {limit:.4g}", bool(value >= limit - TOLERANCE))


def positive(key: str, label: str, value: float) -> Check:
    return Check(key, label, value, "> 0", bool(value > TOLERANCE))
