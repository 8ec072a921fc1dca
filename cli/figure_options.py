"""The options that draw the metrics of runs as a figure."""

from argparse import ArgumentParser, Namespace
from typing import Protocol, cast

from rlx.cli.method_options import add_parameter
from rlx.export.chart import Chart
from rlx.export.figure_options import LOG, SLOPE, FigureOptions, adjusted
from rlx.export.intervals import BAND
from rlx.export.metric_charts import AGAINST, CHARTED
from rlx.running import metric_name


class Charted(Protocol):
    def charts(self, *metrics: str, against: str = ...) -> list[Chart]: ...


def add_figure_options(parser: ArgumentParser, of_runs: bool = True, of_many: bool = False) -> None:
    """Add --figure and the options that shape it.

    `of_runs` adds the options for metrics and slopes. `of_many`, for sweeps and comparisons, adds
    --band and lets --against name a parameter.
    """
    group = parser.add_argument_group("figure")
    group.add_argument("--figure", metavar="FILE", help="draw charts to a .pdf, .png or .svg")
    if of_runs:
        names = [*CHARTED, *["late_error", "steps_to_accuracy", "samples_to_accuracy"] * of_many]
        group.add_argument(
            "--metric",
            action="append",
            default=[],
            metavar="NAME",
            help=f"what to show; repeatable: {', '.join(names)}, or your own as file.py:name",
        )
        further = ", or a parameter that has several values" * of_many
        group.add_argument(
            "--against",
            metavar="NAME",
            default=AGAINST.default,
            help=f"what runs along the x axis: steps (default), the samples drawn{further}",
        )
        if of_many:
            add_parameter(group, BAND, metavar="interval|quantiles")
        group.add_argument("--fit", action="store_true", help="fit each curve's log-log slope")
        add_parameter(group, SLOPE)
    add_parameter(group, LOG, metavar="x|y|xy|none")
    for axis in "xy":
        group.add_argument(f"--{axis}lim", metavar="LOW,HIGH", help=f"the ends of the {axis} axis")
    group.add_argument("--title", metavar="TEXT", help="the title of each panel; '' for none")


def figure_options(arguments: Namespace) -> FigureOptions:
    """The options that shape a figure, checked as far as they can be before there is a chart."""
    names = FigureOptions.__annotations__
    options = cast(FigureOptions, {name: getattr(arguments, name, None) for name in names})
    adjusted(Chart("", ()), options)
    return options


def figure_charts(result: Charted, arguments: Namespace) -> list[Chart]:
    """The charts that the options ask for, to give to `emit`."""
    if not arguments.figure:
        return []
    charts = result.charts(*map(metric_name, arguments.metric), against=arguments.against)
    return [adjusted(each, figure_options(arguments)) for each in charts]
