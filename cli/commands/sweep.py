"""Run a method with every combination of some parameters. --eta 0.01,0.1,1 lists values,
--eta 0.01:1:32 is 32 log-spaced ones, and --seed 0..9 is ten whole numbers. --gamma, --horizon and
a model's parameters take the same, as in chain:slip=0.1,0.2. A sweep shows where a method ends up.
For the exact optimum at each value of a model's parameter, use `rlx vary`."""

from argparse import ArgumentParser, Namespace

from rlx.cli.many_runs import add_run_options, carry_out, planned
from rlx.cli.output import print_message
from rlx.comparing.sweep import Sweep


def configure(parser: ArgumentParser) -> None:
    add_run_options(parser, "sweep")


def execute(arguments: Namespace) -> None:
    sweep = planned(Sweep, arguments)
    presets = dict.fromkeys(job.config.preset_for(job.model) for job in sweep.jobs)
    print_message(f"The {' or '.join(presets)} preset fills in what is not given.")
    carry_out(sweep, arguments)
    if any(name != "model" and "seed" not in name for x in sweep.runs for name in x.model.place):
        print_message(
            "These are a method's last iterates. For the exact optimum of each model, and the "
            "points where its policy switches, use `rlx vary`."
        )
