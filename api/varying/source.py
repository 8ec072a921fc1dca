"""Varies one number of the model that the explorer shows."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from rlx.exploration.source import ModelSource
from rlx.export.rows import constraint_names
from rlx.jobs.axes import axis_values
from rlx.jobs.models import CRITERION_NUMBERS
from rlx.solvers.problem.constraint import BUDGET
from rlx.solvers.problem.model import Model
from rlx.solvers.support.parameters import Real, Whole
from rlx.varying.sensitivity import Sensitivity


def variable_parameters(source: ModelSource) -> list[Real | Whole]:
    """The model's own numbers, γ, horizon and budgets. Each default is the present value."""
    model = source.model
    own = [] if source.needs_consent else source.parameters
    criterion = [(CRITERION_NUMBERS.get(x), value) for x, value in model.criterion.options.items()]
    budgets = [
        (replace(BUDGET, name=f"budget_{name}", symbol=f"{name} budget"), each.budget)
        for name, each in zip(constraint_names(model), model.constraints, strict=True)
    ]
    return [
        replace(parameter, default=value)
        for parameter, value in (*own, *criterion, *budgets)
        if isinstance(parameter, Real | Whole) and value is not None and parameter.name != "seed"
    ]


def default_range(parameter: Real | Whole) -> tuple[float, float]:
    """The range to vary over: the present value ± 50%, within the parameter's limits.

    A real parameter goes at most half way to a limit.
    """
    value = parameter.default
    reach = abs(value) / 2 or 1.0
    if isinstance(parameter, Whole):
        steps = max(1, math.floor(reach / parameter.stride)) * parameter.stride
        return max(value - steps, parameter.low), min(value + steps, parameter.high)
    low = max(value - reach, (value + parameter.low) / 2)
    high = min(value + reach, (value + parameter.high) / 2)
    return float(f"{low:.6g}"), float(f"{high:.6g}")


def source_at(source: ModelSource, name: str, value: float) -> ModelSource:
    """The source with another value for one of its `variable_parameters`."""
    for signal, budget in zip(
        constraint_names(source.model), source.model.constraints, strict=True
    ):
        if name == f"budget_{signal}":
            return source.with_constraint(replace(budget, budget=value))
    return source.with_parameter(name, value)


def vary_source(
    source: ModelSource, name: str, low: float, high: float, count: int = 21
) -> Sensitivity:
    """The optimum at the present value of a parameter, and at `count` evenly spaced ones."""
    parameter = next(each for each in variable_parameters(source) if each.name == name)

    def build(values: Mapping[str, Any]) -> Model:
        is_present = values[name] == parameter.default
        return (source if is_present else source_at(source, name, values[name])).model

    values = axis_values(parameter, f"{low}..{high}:{count}")
    result = Sensitivity(build, {name: parameter}, {name: [parameter.default, *values]})
    result.fill()
    return result
