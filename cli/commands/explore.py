"""Open the explorer on MODEL, or on an exploration saved as FILE.rlx."""

import gc
import signal
import sys
from argparse import ArgumentParser, Namespace
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from rlx.cli.method_options import add_change_option, add_method_options, add_parameter, read_config
from rlx.cli.model_options import add_model_options, load_options
from rlx.cli.output import print_message
from rlx.running import read_metrics
from rlx.solvers.methods import METHODS
from rlx.solvers.running.config import STEPS
from rlx.solvers.support.errors import InputError
from rlx.solvers.support.progress import listening

if TYPE_CHECKING:
    from rlx.tui.tours.tour import Tour


def configure(parser: ArgumentParser) -> None:
    add_model_options(parser, optional=True)
    add_method_options(parser)
    add_parameter(parser, STEPS, metavar="N", default=0, help="open at this step")
    add_change_option(parser)
    parser.add_argument(
        "--metric",
        action="append",
        default=[],
        metavar="NAME",
        help="also chart this metric: a built-in one, or file.py:name; may be repeated",
    )
    parser.add_argument("--resume", action="store_true", help="reopen the exploration left last")
    parser.add_argument(
        "--tour", metavar="FILE", help="follow a tour: your own file, or a built-in such as problem"
    )
    parser.add_argument(
        "--glyphs",
        choices=("braille", "blocks", "ascii"),
        help="what to draw with; by default the richest that the terminal can be trusted with",
    )


def execute(arguments: Namespace) -> None:
    if not hasattr(signal, "SIGHUP"):
        raise InputError(
            "The explorer needs Linux or macOS (on Windows: WSL). Commands such as `rlx run MODEL` "
            "work here."
        )
    from rlx.exploration.resuming import latest
    from rlx.exploration.saving import is_saved

    if arguments.resume and arguments.model:
        raise InputError("Give a MODEL or --resume, not both.")
    spec = str(latest()) if arguments.resume else arguments.model or "chain"
    config, options = read_config(arguments, is_saved(spec)), load_options(arguments)
    config = replace(config, metrics=read_metrics(arguments.metric))
    steps = STEPS.parse(arguments.steps)
    method_given = arguments.method in METHODS or config.iterate != "last" or config.preset
    learning_given = (
        arguments.feedback or arguments.features or arguments.initial or arguments.metric
    )
    any_given = method_given or learning_given or options or config.given or config.changes or steps
    if is_saved(spec) and any_given:
        raise InputError("A saved exploration brings its own model and parameters: give none.")
    tour = None
    if arguments.tour is not None:
        if any_given or arguments.model or arguments.method or arguments.resume:
            raise InputError("A tour brings its own models and parameters: give none.")
        from rlx.cli.tours.files import open_tour

        tour = open_tour(arguments.tour)
    if not all(stream and stream.isatty() for stream in (sys.stdin, sys.stdout, sys.stderr)):
        raise InputError(
            "The explorer needs a terminal (over SSH: ssh -t). Without one, use `rlx run MODEL`."
        )
    # Start-up makes almost no garbage. `explore` enables collection again once the screen is up.
    gc.disable()
    from rlx.tui.app import Opening, explore
    from rlx.tui.kit.glyphs import detect_glyphs

    with listening(None):
        methods, tours = arguments.earlier_methods, partial(offered_tours, tour)
        opening = Opening(spec, options, config, steps, methods, tours, tour)
        status = explore(opening, arguments.glyphs or detect_glyphs(), print_message)
    if status:
        raise SystemExit(status)


def offered_tours(opened: "Tour | None" = None) -> list["Tour"]:
    from rlx.cli.tours.files import built_in_tours

    built_in = list(built_in_tours().values())
    return built_in if opened is None or opened in built_in else [opened, *built_in]
