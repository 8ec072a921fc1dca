"""The former arguments of a sweep, until the explorer calls `Sweep.of`."""

from typing import Any, NamedTuple


class MethodVariants(NamedTuple):
    config: Any
    kinds: Any
    givens: Any


class ModelVariant(NamedTuple):
    model: Any
    values: Any
