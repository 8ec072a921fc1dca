"""`vary`: from a MODEL whose parameters have several values to its exact optima."""

import inspect
import warnings
from collections.abc import Iterable, Mapping
from typing import Any

from rlx.instances.readers.tables.plain import read_columns
from rlx.jobs.axes import Several, axis_values
from rlx.jobs.models import ParametricModel
from rlx.solvers.criteria import CRITERION_OPTIONS
from rlx.solvers.support.errors import InputError, listed, option, quoted, unknown_name
from rlx.solvers.support.parameters import Values
from rlx.varying.sensitivity import Sensitivity
from rlx.varying.uncertainty import Uncertainty


def vary(
    model: Any,
    *,
    parameters: Mapping[str, Several] | None = None,
    gamma: Several = None,
    horizon: Several = None,
    constraints: str | Iterable[str] | None = None,
    draws: Any = None,
    switches: bool = True,
    jobs: int = 1,
    **options: Any,
) -> Sensitivity | Uncertainty:
    """The exact optimum for several values of a model's parameters, γ, horizon or budgets.

    `model` and the further `options` are as for `load`; `model` may also be a Python function that
    returns a model. Values are lists, or texts as in `"chain:slip=0..0.4:5"` and
    `constraints="risk<=0.1,0.2"`. Parameters vary one at a time, from their first values.
    `switches=False` saves the solves that locate the switches of the policy.

    `draws` is a table or a file with a column for each uncertain parameter, and a row for each
    draw. The result is then an `Uncertainty`. After Ctrl+C, it warns and returns what finished.

    >>> import rlx
    >>> result = rlx.vary("chain", constraints="effort<=1,2,4")
    >>> result["budget_effort"].tolist(), [point.status for point in result.points]
    ([1.0, 2.0, 4.0], ['optimal', 'optimal', 'optimal'])
    """
    options |= {"parameters": parameters, "gamma": gamma, "horizon": horizon}
    parametric = ParametricModel(model, options | {"constraints": constraints})
    result = planned(parametric, draws, switches)
    result.user_code = {model.__name__: model} if inspect.isroutine(model) else {}
    for note in parametric.notes:
        warnings.warn(note, stacklevel=2)
    try:
        result.fill(jobs)
    except KeyboardInterrupt:
        warnings.warn(f"Interrupted: {result!r}", stacklevel=2)
    return result


def planned(model: ParametricModel, draws: Any, switches: bool) -> Sensitivity | Uncertainty:
    """The analysis, with its input checked and no point solved yet."""
    axes = {name: axis_values(model.declared[name], given) for name, given in model.given.items()}
    varied = [name for name, values in axes.items() if len(set(values)) > 1]
    if draws is not None:
        if varied:
            raise InputError(
                f"With {option('draws')}, the table gives the values, so give {varied[0]} only one."
            )
        fixed = {name: values[0] for name, values in axes.items()}
        return Uncertainty(model.at, model.declared, [fixed | row for row in _rows(model, draws)])
    if not varied:
        own = [name for name in model.declared if name not in CRITERION_OPTIONS]
        raise InputError(
            f"Give a parameter several values, as in {option('gamma', '0.9,0.95,0.99')}, "
            f"{option('constraints', 'risk<=0..1:11')} or chain:slip=0.1,0.2."
            + f" This model has {listed(own)}."
            * bool(own)
        )
    return Sensitivity(model.at, model.declared, axes, switches)


def _rows(model: ParametricModel, draws: Any) -> list[Values]:
    """The checked values in each row. A column without a heading only numbers the rows."""
    columns = {name: cells for name, cells in read_columns(draws).items() if name}
    for name in columns.keys() - model.declared.keys():
        if name.startswith("budget_"):
            example = option("constraints", f"{name.removeprefix('budget_')}<=1")
            raise InputError(f"The column {quoted(name)} needs its budget, such as {example}.")
        raise unknown_name("parameter among the draws' columns:", name, model.declared)
    rows = []
    for number, cells in enumerate(zip(*columns.values(), strict=True), 1):
        try:
            rows.append(
                {x: model.declared[x].parse(v) for x, v in zip(columns, cells, strict=True)}
            )
        except InputError as error:
            raise InputError(f"In draw {number}, {error}") from None
    if not rows:
        raise InputError("The table of draws needs a header that names parameters, and a row.")
    return rows
