"""Run an experiment of the statistical limits lab: its claim, its numbers and its checks."""

from argparse import ArgumentParser, Namespace

from rlx.cli.answers import add_details, print_sections
from rlx.cli.output import add_output_options, check_destinations, emit, prints_to_stderr
from rlx.instances.lab.seeds import SEED
from rlx.lab.entry import limits
from rlx.lab.registry import EXPERIMENTS


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "experiment",
        metavar="EXPERIMENT",
        help=f"one of {', '.join(EXPERIMENTS)}, with parameters as in needle:A=3,H=5; "
        "rlx list shows them, and learner=file.py:Name runs your own learner",
    )
    parser.add_argument("--seed", metavar="N", default=SEED.default, help=SEED.help)
    parser.add_argument("--figure", metavar="FILE", help="draw the curves to a .pdf, .png or .svg")
    add_details(parser, "every check, and the points of the curves")
    add_output_options(parser)


def execute(arguments: Namespace) -> None:
    check_destinations(arguments)
    with prints_to_stderr():
        result = limits(arguments.experiment, arguments.seed)
    sections = result.sections(arguments.details)
    emit(result, arguments, lambda: print_sections(sections), charts=result.charts)
