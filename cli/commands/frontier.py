"""Find the corners of the best value against one budget, with the other budgets held."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

from rlx.cli.answers import add_details, print_sections, reporting_no_answer, writing
from rlx.cli.model_options import add_model_options, load_model
from rlx.cli.output import add_output_options, check_destinations, emit, print_message
from rlx.export.text import HINT, Section
from rlx.solvers.problem.constraint import BUDGET
from rlx.solvers.reference.frontier import TOLERANCE
from rlx.solvers.support.errors import InputError
from rlx.solving.frontier import MOST_CORNERS_SHOWN, frontier

_ALL_CORNERS = "--exact finds all of the corners."


def configure(parser: ArgumentParser) -> None:
    add_model_options(parser)
    parser.add_argument(
        "--signal",
        metavar="NAME",
        help="whose budget varies (default: the first constraint's); 'NAME>=' for a lower bound",
    )
    parser.add_argument(
        "--exact",
        action="store_true",
        help="find every corner; by default a large model gets only enough of them "
        f"to be within {TOLERANCE:g} of the value",
    )
    parser.add_argument("--at", metavar="BUDGET", help="also solve at this budget")
    parser.add_argument(
        "--policy", metavar="FILE", help="write the policy at that budget to a .csv or .json"
    )
    parser.add_argument("--figure", metavar="FILE", help="draw the curve to a .pdf, .png or .svg")
    add_details(parser, "more digits and every corner")
    add_output_options(parser)


def execute(arguments: Namespace) -> None:
    budget = None if arguments.at is None else BUDGET.parse(arguments.at)
    if arguments.policy and budget is None:
        raise InputError("--policy needs --at BUDGET, the point whose policy to write.")
    check_destinations(arguments)
    with reporting_no_answer(arguments):
        curve = frontier(load_model(arguments), arguments.signal, 0 if arguments.exact else None)
        best = None if budget is None else curve.at(budget)

    def sections() -> Iterator[Section]:
        yield from curve.sections(details=arguments.details)
        yield from best.sections(details=arguments.details) if best else ()
        hints = [_ALL_CORNERS] * bool(curve.error)
        if len(curve.budgets) > MOST_CORNERS_SHOWN and not arguments.details:
            hints.append("--details lists every corner that was found.")
        yield from (Section(hint, topic=HINT) for hint in hints)

    with writing(arguments, {"policy": lambda: best.policy_table} if best else {}):
        emit(curve, arguments, lambda: print_sections(sections()), None, curve.charts())
    if curve.error and arguments.format == "csv":
        print_message(f"{curve.shape()} {_ALL_CORNERS}")
