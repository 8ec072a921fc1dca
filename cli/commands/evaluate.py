"""Find the exact totals of a policy and where it loses most, or set several side by side."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from rlx.cli.answers import (
    add_details,
    add_given_policy,
    add_state_options,
    check_files,
    print_sections,
    reporting_no_answer,
    state_files,
    writing,
)
from rlx.cli.model_options import add_model_options, load_model
from rlx.cli.output import add_output_options, emit
from rlx.solvers.support.errors import InputError
from rlx.solving.evaluation import evaluate
from rlx.solving.wording import TOP


def configure(parser: ArgumentParser) -> None:
    add_model_options(parser)
    add_given_policy(parser, "repeat it to compare several", required=True, action="append")
    parser.add_argument(
        "--cost", metavar="NAME", help="with several policies, the signal that is their cost"
    )
    parser.add_argument(
        "--effect", metavar="NAME", help="with several policies, the signal that the cost buys"
    )
    add_state_options(parser)
    add_details(parser, "more digits, and each state's value and Q")
    add_output_options(parser)


def execute(arguments: Namespace) -> None:
    top, policies = TOP.parse(arguments.top), arguments.given_policy
    if len(policies) > 1 and (arguments.values or arguments.actions):
        raise InputError("--values and --actions write the tables of one policy, so give only one.")
    check_files(arguments, "values", "actions")
    # As paths, files cannot be mistaken for one policy's list of actions.
    several = [each if each in ("uniform", "optimal") else Path(each) for each in policies]
    with reporting_no_answer(arguments):
        found = evaluate(
            load_model(arguments),
            several if len(policies) > 1 else policies[0],
            cost=arguments.cost,
            effect=arguments.effect,
        )
    files = state_files(found) if len(policies) == 1 else {}
    with writing(arguments, files), reporting_no_answer(arguments):
        emit(found, arguments, lambda: print_sections(found.sections(top, arguments.details)))
