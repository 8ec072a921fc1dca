"""How far does the answer hold? Give a parameter several values, as in press.py:press:fee=5,30,60,
--gamma 0.5..0.99:20 or --constraint 'risk<=0.1,0.2'. It solves the model exactly at each, locates
the values at which the optimal policy switches, and says what the first value's policy would lose.
Several parameters vary one at a time, from their first values."""

import shlex
from argparse import SUPPRESS, ArgumentParser, Namespace

from rlx.cli.answers import print_sections
from rlx.cli.figure_options import add_figure_options, figure_options
from rlx.cli.many_runs import add_let_option, model_options, read_variables
from rlx.cli.method_options import add_parameter
from rlx.cli.model_options import add_model_options, describe_model
from rlx.cli.output import (
    add_output_options,
    check_destinations,
    emit,
    print_message,
    prints_to_stderr,
)
from rlx.export.figure_options import adjusted
from rlx.export.files import check_writable
from rlx.jobs.models import ParametricModel
from rlx.jobs.runner import JOBS
from rlx.report.page import check_report_path, write_report
from rlx.solvers.support.errors import Infeasible, InputError
from rlx.varying.entry import planned
from rlx.varying.points import PointResults, shown


def configure(parser: ArgumentParser) -> None:
    add_model_options(parser)
    group = parser.add_argument_group("sensitivity")
    add_let_option(group, "--let price=400,100,900 --minimize 'cost + price*failures'")
    group.add_argument(
        "--draws",
        metavar="FILE",
        help="a table with a column for each uncertain parameter, and a row for each draw",
    )
    group.add_argument(
        "--no-switches", action="store_true", help="do not locate the switches, which saves time"
    )
    group.add_argument(
        "--report", metavar="FILE", help="write the answer as one .html page, to hand over"
    )
    group.add_argument("--deterministic", action="store_true", help=SUPPRESS)
    add_parameter(group, JOBS, metavar="N", default=JOBS.default)
    add_figure_options(parser, of_runs=False)
    add_output_options(parser)


def execute(arguments: Namespace) -> None:
    if arguments.deterministic:
        raise InputError(
            "vary follows the exact optimum, whose prices tell where it switches. The best "
            "deterministic policy has no prices, and needs a search at each value. Run "
            "`rlx solve --deterministic` for each value, or `rlx evaluate` with your plan."
        )
    check_destinations(arguments)
    figure_options(arguments)
    if arguments.report:
        check_report_path(arguments.report)
        check_writable(arguments.report, arguments.force)
    with prints_to_stderr():
        model = ParametricModel(arguments.model, model_options(arguments))
        result = planned(
            model, read_variables(arguments.let), arguments.draws, not arguments.no_switches
        )
    describe_model(result.model, model.notes)
    try:
        with prints_to_stderr():
            result.fill(arguments.jobs)
    finally:
        if result.points:
            _deliver(result, arguments)
    if arguments.report and result.present is not None:
        command = shlex.join(["rlx", *arguments.words])
        write_report(result, arguments.report, command=command, overwrite=arguments.force)
    _raise_for_failures(result)


def _deliver(result: PointResults, arguments: Namespace) -> None:
    charts = result.charts() if arguments.figure else []
    charts = [adjusted(each, figure_options(arguments)) for each in charts]
    emit(result, arguments, lambda: print_sections(result.sections()), charts=charts)
    if not result.is_complete:
        print_message(f"Stopped after {len(result.points):,} of {len(result.places):,} points.")


def _raise_for_failures(result: PointResults) -> None:
    """An infeasible point is an answer, unless every point is. Any other failure is an error."""
    for point in result.points:
        if point.error and (result.present is None or not isinstance(point.error, Infeasible)):
            place = ", ".join(f"{name} = {shown(value)}" for name, value in point.params.items())
            point.error.args = (f"At {place}: {point.error}",)
            raise point.error
