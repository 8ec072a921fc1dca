"""What `sweep` and `compare` share: their options, and the way they work and print."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any, TypeVar

from rlx.cli.answers import print_sections
from rlx.cli.figure_options import add_figure_options, figure_charts, figure_options
from rlx.cli.method_options import add_method_options, add_parameter, run_options
from rlx.cli.model_options import add_model_options, describe_model, load_options
from rlx.cli.output import (
    add_output_options,
    check_destinations,
    emit,
    print_message,
    prints_to_stderr,
)
from rlx.comparing import wording
from rlx.comparing.charts import SCORES
from rlx.comparing.plan import ACCURACY, SEEDS, plan
from rlx.comparing.runs import Runs
from rlx.export.files import check_writable
from rlx.export.maths import Maths
from rlx.export.table import check_result_path, write_result
from rlx.jobs.models import CRITERION_NUMBERS
from rlx.jobs.runner import JOBS
from rlx.running import find_method, metric_name
from rlx.solvers.methods import METHODS
from rlx.solvers.running.config import STEPS
from rlx.solvers.support.errors import InputError, quoted
from rlx.solvers.support.parameters import Values

Result = TypeVar("Result", bound=Runs)


def add_run_options(parser: ArgumentParser, title: str) -> Any:
    """Add the shared options, and return the argument group `title`, for a command to extend."""
    parser.conflict_handler = "resolve"  # --method and --against mean more here than in `run`.
    add_model_options(parser)
    parser.add_argument("more", metavar="MODEL", nargs="*", help="further models")
    add_method_options(parser)
    parser.set_defaults(has_method_options=True, find_method=find_method)
    group = parser.add_argument_group(title)
    group.add_argument(
        "--method",
        action="append",
        help=f"repeatable: {', '.join(METHODS)} or file.py:Name, with options of its own as in "
        "rpg-pd:eta=0.1,tau=0.3 (default: as for `rlx run`)",
    )
    parser.conflict_handler = group.conflict_handler = "error"
    group.add_argument("--label", action="append", help="a name for each --method, in order")
    group.add_argument("--maths", action="store_true", help="set the labels' $...$ as maths")
    add_let_option(group, "--let eps=0.1,0.2 --tau 'eps^2'")
    add_parameter(group, STEPS, metavar="N")
    add_parameter(group, SEEDS, metavar="N")
    add_parameter(group, ACCURACY)
    group.add_argument(
        "--absolute", action="store_true", help="measure errors in the signals' own units"
    )
    group.add_argument("--summary", metavar="FILE", help="write the summary to a .csv or .json")
    add_parameter(group, JOBS, metavar="N", default=JOBS.default)
    group.add_argument("--scheduler", metavar="ADDRESS", help="send the work to this Dask cluster")
    add_figure_options(parser, of_many=True)
    add_output_options(parser)
    return group


def add_let_option(group: Any, example: str) -> None:
    group.add_argument(
        "--let",
        action="append",
        default=[],
        metavar="NAME=VALUES",
        help=f"a variable for formulas, as in {example}; repeatable",
    )


def model_options(arguments: Namespace) -> Values:
    """The keywords of `load`, with the discount and the horizon as typed: they may be lists."""
    others = load_options(Namespace(**vars(arguments) | dict.fromkeys(CRITERION_NUMBERS)))
    return others | {name: getattr(arguments, name) for name in CRITERION_NUMBERS}


def planned(kind: type[Result], arguments: Namespace) -> Result:
    """Check the options and build the models, so that nothing is refused after the work."""
    check_destinations(arguments)
    _check_summary(arguments)
    figure_options(arguments)
    sizes = ("steps", "seeds", "accuracy", "absolute", "every")
    options = model_options(arguments) | run_options(arguments)
    options |= {name: getattr(arguments, name, None) for name in sizes}
    options["let"] = read_variables(arguments.let)
    options["metrics"] = [each for each in arguments.metric if each not in SCORES]
    arguments.metric = list(map(metric_name, arguments.metric))
    models = [arguments.model, *arguments.more]
    with prints_to_stderr():
        result = kind(plan(models, _methods(arguments), options, arguments.find_method))
    for model, notes in result.plan.first_models:
        describe_model(model, notes)
    result.check_charts(arguments.metric, arguments.against)
    return result


def carry_out(result: Runs, arguments: Namespace) -> None:
    """Do the runs. However they end, print and write what has finished."""
    try:
        with prints_to_stderr():
            result.fill(arguments.jobs, arguments.scheduler)
    finally:
        if not result.KEEPS_CURVES:  # A comparison's summary still counts the failures.
            result.raise_if_all_failed()
        if result.done.any():
            _deliver(result, arguments)
            if not result.done.all():
                print_message(f"Stopped after {result.done.sum():,} of {len(result.done):,} runs.")
    result.raise_if_all_failed()
    if failures := result.failures():
        print_message(failures)


def _deliver(result: Runs, arguments: Namespace) -> None:
    """Write the summary and the charts, and print the result even if either of those fails."""
    charts, first = [], []
    try:
        if arguments.summary:
            write_result(result.summary(), arguments.summary, overwrite=arguments.force)
        if arguments.fit:
            options = figure_options(arguments)
            slopes = result.slopes(*arguments.metric, against=arguments.against, **options)
            result.fitted = slopes.record()["rows"]
            first = wording.slope_sections(result.fitted, arguments.slope)
        charts = figure_charts(result, arguments)
    finally:
        emit(
            result,
            arguments,
            lambda: print_sections([*first, *result.sections(arguments.metric)]),
            charts=charts,
        )


def read_variables(texts: list[str]) -> dict[str, str]:
    variables: dict[str, str] = {}
    for text in texts:
        name, equals, values = (part.strip() for part in text.partition("="))
        if not equals:
            raise InputError(f"--let looks like eps=0.1,0.2, not {quoted(text)}.")
        if variables.setdefault(name, values) != values:
            raise InputError(f"--let gives {quoted(name)} twice; keep one.")
    return variables


def _methods(arguments: Namespace) -> Any:
    methods, labels = arguments.method or [None], arguments.label
    if labels is None:
        return methods
    if not len(labels) == len(set(labels)) == len(methods):
        raise InputError(f"Give each of the {len(methods)} methods a --label of its own, or none.")
    if arguments.maths and arguments.figure:
        labels = list(map(Maths, labels))
        for each in labels:
            each.check()
    return dict(zip(labels, methods, strict=True))


def _check_summary(arguments: Namespace) -> None:
    if path := arguments.summary:
        check_result_path(path)
        check_writable(path, arguments.force)
        if arguments.output and Path(arguments.output).resolve() == Path(path).resolve():
            raise InputError("--output and --summary name the same file.")
