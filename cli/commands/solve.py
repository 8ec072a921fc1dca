"""Find the best policy within the budgets, or with --tau the regularised saddle."""

from argparse import ArgumentParser, Namespace

from rlx.cli.answers import (
    add_details,
    add_state_options,
    check_files,
    print_sections,
    reporting_no_answer,
    state_files,
    writing,
)
from rlx.cli.method_options import add_parameter
from rlx.cli.model_options import add_model_options, load_model
from rlx.cli.output import add_output_options, emit
from rlx.export.text import Section
from rlx.solvers.methods.parameters import TAU, TAU_DUAL
from rlx.solving.solution import regularisation, solve
from rlx.solving.wording import TOP


def configure(parser: ArgumentParser) -> None:
    add_model_options(parser)
    add_parameter(parser, TAU, help="find the saddle at this regularisation, not the optimum")
    add_parameter(parser, TAU_DUAL)
    parser.add_argument("--policy", metavar="FILE", help="write the policy to a .csv or .json")
    add_state_options(parser)
    add_details(parser, "more digits, each state's value and Q, the mixture and the certificate")
    add_output_options(parser)


def execute(arguments: Namespace) -> None:
    weights, top = regularisation(arguments.tau, arguments.tau_dual), TOP.parse(arguments.top)
    check_files(arguments, "policy", "values", "actions")
    with reporting_no_answer(arguments):
        solution = solve(load_model(arguments), *weights)
    files = {"policy": lambda: solution.policy_table, **state_files(solution)}

    def sections() -> list[Section]:
        return [*solution.sections(top, arguments.details), _next_steps(arguments)]

    with writing(arguments, files), reporting_no_answer(arguments):
        emit(solution, arguments, lambda: print_sections(sections()))


def _next_steps(arguments: Namespace) -> Section:
    hints = ["rlx vary shows how far this answer holds"]
    hints += ["--details adds each state's value and the proof"] * (not arguments.details)
    return Section("; ".join(hints) + ".", topic="Next")
