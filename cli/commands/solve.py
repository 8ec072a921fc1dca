"""Find the best policy within the budgets. For a log, find a cautious one, with an estimate."""

import shlex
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
from rlx.export.files import check_writable
from rlx.export.text import HINT, Section
from rlx.solvers.methods.parameters import TAU, TAU_DUAL
from rlx.solving.estimate import CAUTION
from rlx.solving.solution import GAP, TIME_LIMIT, DeterministicSolution, solve
from rlx.solving.wording import TOP


def configure(parser: ArgumentParser) -> None:
    add_model_options(parser)
    parser.add_argument(
        "--deterministic", action="store_true", help="find the best policy that never randomises"
    )
    add_parameter(parser, TIME_LIMIT, metavar="SECONDS")
    add_parameter(parser, GAP)
    add_parameter(parser, CAUTION)
    add_parameter(parser, TAU, help="find the saddle at this regularisation, not the optimum")
    add_parameter(parser, TAU_DUAL)
    parser.add_argument("--policy", metavar="FILE", help="write the policy to a .csv or .json")
    parser.add_argument(
        "--report", metavar="FILE", help="write the answer as one .html page, to hand over"
    )
    add_state_options(parser)
    add_details(parser, "more digits, each state's value and Q, the mixture and the certificate")
    add_output_options(parser)


def execute(arguments: Namespace) -> None:
    names = "tau", "tau_dual", "deterministic", "time_limit", "gap", "caution"
    options, top = {name: getattr(arguments, name) for name in names}, TOP.parse(arguments.top)
    check_files(arguments, "policy", "values", "actions")
    if arguments.report:
        from rlx.report import page  # It is slow to import, and seldom needed.

        page.check_report_path(arguments.report)
        check_writable(arguments.report, arguments.force)
    with reporting_no_answer(arguments):
        solution = solve(load_model(arguments), **options)

    def for_people() -> None:
        hints = ["rlx vary shows how far this answer holds if a number changes."]
        hints += ["--details adds each state's value and the proof."] * (not arguments.details)
        further = [Section(hint, topic=HINT) for hint in hints if solution.model.log is None]
        print_sections(solution.sections(top, arguments.details) + further)

    files = {"policy": lambda: solution.policy_table, **state_files(solution)}
    with writing(arguments, files), reporting_no_answer(arguments):
        emit(solution, arguments, for_people)
        if arguments.report:
            command = shlex.join(["rlx", *arguments.words])
            page.write_report(
                solution, arguments.report, command=command, overwrite=arguments.force
            )
    if isinstance(solution, DeterministicSolution) and solution.interrupted:
        raise KeyboardInterrupt
