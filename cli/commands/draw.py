"""Draw a policy on its model, as a map, a line or a graph: in the terminal, or as a figure."""

import shutil
from argparse import ArgumentParser, Namespace

from rlx.cli.model_options import add_model_options, load_model
from rlx.cli.output import check_destinations, print_line
from rlx.drawing.arrangements import KINDS
from rlx.drawing.entry import OPTIMAL, figure_of, picture_of, title_of
from rlx.drawing.picture import PolicyPicture
from rlx.drawing.shading import NONE
from rlx.export.figure import save_figure

_LEAST_SIZE = (64, 26)
"""What is printed can scroll, so it may be taller than the terminal."""


def configure(parser: ArgumentParser) -> None:
    add_model_options(parser)
    group = parser.add_argument_group("drawing")
    options = {
        "policy": ("FILE", OPTIMAL, "a file as solve writes it, uniform, or by default optimal"),
        "kind": ("KIND", None, f"{', '.join(KINDS)}; by default what suits the model"),
        "axes": ("ACROSS,UP", "", "two coordinates for a map, such as x2,x1, or one for a line"),
        "names": ("NAME,...", "", "names for the states' coordinates, in place of x1,x2,..."),
        "shade": ("NAME", NONE, "visits, value or a signal"),
        "state": ("LABEL", None, "the state to centre on, whose other coordinates are held"),
        "step": ("T", 0, "under a horizon, the step to show, from 0"),
    }
    for name, (metavar, default, about) in options.items():
        group.add_argument(
            f"--{name}", dest=f"drawn_{name}", metavar=metavar, default=default, help=about
        )
    group.add_argument("--title", metavar="TEXT", help="the heading")
    group.add_argument("--figure", metavar="FILE", help="draw to a .pdf, .png or .svg instead")
    group.add_argument("--force", action="store_true", help="replace a file that exists")


def execute(arguments: Namespace) -> None:
    check_destinations(arguments)
    model = load_model(arguments)
    given = vars(arguments).items()
    asked = {name.removeprefix("drawn_"): it for name, it in given if name.startswith("drawn_")}
    picture = picture_of(model, **asked)
    title = title_of(model, asked["policy"]) if arguments.title is None else arguments.title
    if arguments.figure:
        save_figure(figure_of(picture, title), arguments.figure, arguments.force)
    else:
        _print(picture, title)


def _print(picture: PolicyPicture, title: str) -> None:
    from rlx.tui.explorer.drawings import text_of

    width, height = map(max, shutil.get_terminal_size(), _LEAST_SIZE)
    for line in text_of(picture, title, width, height).split("\n"):
        print_line(line)
