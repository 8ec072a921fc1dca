"""Play episodes of a policy, and give the spread of each signal's total."""

from argparse import ArgumentParser, Namespace

from rlx.cli.answers import (
    add_details,
    add_given_policy,
    check_files,
    print_sections,
    reporting_no_answer,
    writing,
)
from rlx.cli.method_options import add_parameter
from rlx.cli.model_options import add_model_options, load_model
from rlx.cli.output import add_output_options, check_destinations, emit, print_message
from rlx.solvers.feedback.draws import SEED
from rlx.solvers.support.parameters import checked
from rlx.solving.simulation import EPISODES, FROM_A_LOG, TIME_LIMIT, simulate

_PARAMETERS = EPISODES, SEED, TIME_LIMIT


def configure(parser: ArgumentParser) -> None:
    add_model_options(parser)
    add_given_policy(parser, "default optimal", default="optimal")
    for each in _PARAMETERS:
        add_parameter(parser, each, metavar="N")
    parser.add_argument(
        "--each", metavar="FILE", help="write each episode's totals to a .csv or .json"
    )
    parser.add_argument(
        "--write-log", metavar="FILE", help="write every step to a .csv or .json that --log reads"
    )
    parser.add_argument(
        "--figure", metavar="FILE", help="draw the histograms to a .pdf, .png or .svg"
    )
    add_details(parser, "more digits, how often a signal is nonzero, and its undiscounted mean")
    add_output_options(parser)


def execute(arguments: Namespace) -> None:
    options = checked(_PARAMETERS, {x.name: getattr(arguments, x.name) for x in _PARAMETERS})
    check_destinations(arguments)
    check_files(arguments, "each", "write_log")
    with reporting_no_answer(arguments):
        played = simulate(load_model(arguments), arguments.given_policy, **options)
    charts = played.charts() if arguments.figure else []
    with writing(arguments, {"each": played.episode_table, "write_log": played.log_table}):
        emit(
            played,
            arguments,
            lambda: print_sections(played.sections(arguments.details)),
            None,
            charts,
        )
    if played.chance_cut and arguments.format != "table":
        print_message(played.how_they_stopped())
    if played.model.log is not None and arguments.format != "table":
        print_message(FROM_A_LOG)
