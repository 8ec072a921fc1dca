"""Run a method without the screen, and say how near the optimum it comes."""

import shlex
from argparse import ArgumentParser, Namespace
from dataclasses import replace

from rlx.cli.answers import print_sections
from rlx.cli.figure_options import add_figure_options, figure_charts, figure_options
from rlx.cli.method_options import add_change_option, add_method_options, add_parameter, read_config
from rlx.cli.model_options import add_model_options, load_model
from rlx.cli.output import (
    add_output_options,
    check_destinations,
    emit,
    print_message,
    prints_to_stderr,
)
from rlx.export.chart import Chart
from rlx.export.command import method_words
from rlx.export.metric_charts import check_against, panels
from rlx.running import EVERY, metric_name, read_metrics, remarks, traced
from rlx.solvers.running.config import STEPS
from rlx.solvers.theory.columns import columns_of

_EVERY_HELP = f"{EVERY.help} Without it the table shows about a dozen, and a file gets all."


def configure(parser: ArgumentParser) -> None:
    add_model_options(parser)
    add_method_options(parser)
    add_parameter(parser, STEPS, metavar="N", default=STEPS.default)
    add_parameter(parser, EVERY, metavar="K", help=_EVERY_HELP)
    add_change_option(parser)
    parser.add_argument("--policy", metavar="FILE", help="write the last policy to a .csv or .json")
    add_figure_options(parser)
    add_output_options(parser)


def execute(arguments: Namespace) -> None:
    check_destinations(arguments)
    with prints_to_stderr():
        config = replace(read_config(arguments), metrics=read_metrics(arguments.metric))
        check_against(arguments.against, config.feedback.is_sampled)
        arguments.metric = list(map(metric_name, arguments.metric))
        model = load_model(arguments)
        # Bad options for the figure are refused before the work, so that none is lost.
        list(panels(model, arguments.metric, {each.name: each for each in columns_of(config)}))
        figure_options(arguments)
        trace = traced(model, config, arguments.steps, arguments.every or EVERY.default)
    config = trace.run.config
    has_preset = any(each.default is None for each in config.method.parameters)
    chooser = trace.params["preset"] if has_preset else "Running with"
    print_message(f"{chooser}: {shlex.join(method_words(config, trace.params))}")
    if late := [t for t in config.changes if t > trace.params["steps"]]:
        print_message(f"The change at step {late[0]} comes after the last step.")

    def print_rows() -> None:
        print_sections(trace.sections(arguments.every is not None, arguments.metric))

    charts: list[Chart] = []
    try:
        charts = figure_charts(trace, arguments)
    finally:
        emit(trace, arguments, print_rows, trace.policy_table, charts)
    if arguments.format != "table":
        print_message(" ".join([trace.ending(), *remarks(model, config)]))
