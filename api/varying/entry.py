"""The function `vary`, which solves a model exactly for several values of its parameters."""

import inspect
import warnings
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from rlx.instances.readers.tables.plain import read_columns
from rlx.jobs.axes import Several, axis_values, declared_variables, refuse_unused
from rlx.jobs.models import ParametricModel
from rlx.solvers.criteria import CRITERION_OPTIONS
from rlx.solvers.support.errors import InputError, listed, option, unknown_name
from rlx.solvers.support.expression import names_in
from rlx.solvers.support.parameters import Parameter, Values
from rlx.varying.sensitivity import Sensitivity
from rlx.varying.uncertainty import Uncertainty


def vary(
    model: Any,
    *,
    parameters: Mapping[str, Several] | None = None,
    gamma: Several = None,
    horizon: Several = None,
    constraints: str | Iterable[str] | None = None,
    let: Mapping[str, Several] | None = None,
    draws: Any = None,
    switches: bool = True,
    jobs: int = 1,
    **options: Any,
) -> Sensitivity | Uncertainty:
    """The exact optimum for several values of a model's parameters, γ, horizon or budgets.

    `model` and the further `options` are as for `load`; `model` may also be a Python function that
    returns a model. Values are lists, or texts as in `"chain:slip=0..0.4:5"` and
    `constraints="risk<=0.1,0.2"`. `let` names further numbers, for formulas and for the weights
    in an objective such as `"cost + price*failures"`. Parameters vary one at a time, from their
    first values. A *switch* is a value at which the optimal policy changes, and `switches=False`
    saves the solves that locate them.

    `draws` is a table or a file with a column for each uncertain parameter, and a row for each
    draw. The result is then an `Uncertainty`. After Ctrl+C, it warns and returns what finished.

    >>> import rlx
    >>> result = rlx.vary("chain", constraints="effort<=1,2,4")
    >>> result["budget_effort"].tolist(), [point.status for point in result.points]
    ([1.0, 2.0, 4.0], ['optimal', 'optimal', 'optimal'])
    """
    options |= {"parameters": parameters, "gamma": gamma, "horizon": horizon}
    parametric = ParametricModel(model, options | {"constraints": constraints})
    result = planned(parametric, let or {}, draws, switches)
    result.user_code = {model.__name__: model} if inspect.isroutine(model) else {}
    for note in parametric.notes:
        warnings.warn(note, stacklevel=2)
    try:
        result.fill(jobs)
    except KeyboardInterrupt:
        warnings.warn(f"Interrupted: {result!r}", stacklevel=2)
    return result


def planned(
    model: ParametricModel, let: Mapping[str, Several], draws: Any, switches: bool
) -> Sensitivity | Uncertainty:
    """The analysis, with its input checked and no point solved yet."""
    declared = declared_variables(let, taken=model.declared) | model.declared
    refuse_unused(let, model.objective, model.given)
    axes = {name: axis_values(declared[name], x) for name, x in {**let, **model.given}.items()}
    varied = [name for name, values in axes.items() if len(set(values)) > 1]
    if draws is not None and varied:
        raise InputError(f"The table of draws gives the values, so give {varied[0]} only one.")
    if draws is None and not varied:
        own = [name for name in declared if name not in CRITERION_OPTIONS]
        raise InputError(
            f"Give a parameter several values, as in {option('gamma', '0.9,0.95,0.99')}, "
            f"{option('constraints', 'risk<=0..1:11')} or chain:slip=0.1,0.2."
            + (f" This model has {listed(own)}." if own else "")
        )
    if draws is None:
        result: Sensitivity | Uncertainty = Sensitivity(model.at, declared, axes, switches)
    else:
        fixed = {name: values[0] for name, values in axes.items()}
        result = Uncertainty(model.at, declared, [fixed | row for row in _rows(declared, draws)])
    if let.keys() & set(names_in(model.objective)):
        result.value_label = result.value_label.replace(
            result.model.objective.name, model.objective
        )
    return result


def _rows(declared: Mapping[str, Parameter], draws: Any) -> Iterator[Values]:
    """The checked values in each row. A column without a heading only numbers the rows."""
    columns = {name: cells for name, cells in read_columns(draws).items() if name}
    for name in columns.keys() - declared.keys():
        raise InputError(
            f"{unknown_name('column of draws', name, declared)} A column for a budget needs "
            f"{option('constraints')}, and one for a weight in the objective needs {option('let')}."
        )
    for number, cells in enumerate(zip(*columns.values(), strict=True), 1):
        try:
            yield {name: declared[name].parse(x) for name, x in zip(columns, cells, strict=True)}
        except InputError as error:
            raise InputError(f"In draw {number}, {error}") from None
