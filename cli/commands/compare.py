"""Run every method on every model, with several seeds, and measure each run against the true
optimum. An option such as --eta goes to each method that takes it. garnet:seed=0..29 is 30 models,
which are summarised together. An interrupted comparison still gives the runs that finished."""

from argparse import ArgumentParser, Namespace

from rlx.cli.many_runs import add_run_options, carry_out, planned
from rlx.cli.method_options import add_parameter
from rlx.comparing.comparison import Comparison
from rlx.running import EVERY


def configure(parser: ArgumentParser) -> None:
    group = add_run_options(parser, "comparison")
    add_parameter(group, EVERY, metavar="K", help="keep every K-th row of each run, and the last")


def execute(arguments: Namespace) -> None:
    carry_out(planned(Comparison, arguments), arguments)
