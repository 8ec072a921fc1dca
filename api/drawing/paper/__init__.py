"""Draws a picture as a matplotlib figure. Importing this loads matplotlib."""

from matplotlib.figure import Figure
from matplotlib.text import Text

from rlx.drawing.cross_section import CrossSection
from rlx.drawing.paper.graph import draw_graph
from rlx.drawing.paper.line import draw_line
from rlx.drawing.paper.map import draw_map
from rlx.drawing.paper.parts import FigurePage
from rlx.drawing.picture import PolicyPicture
from rlx.export.paper.lettering import escaped_for_figure, families_for
from rlx.export.paper.page import PaperFigure, add_legend, styled

_LETTERS_AN_INCH = 13


def page_of(picture: PolicyPicture, title: str) -> Figure:
    with styled({"axes.grid": False}):
        page = FigurePage(PaperFigure(layout="constrained"))
        shows_steps = False
        if picture.arrangement.axes:
            section = CrossSection(picture)
            shows_steps = section.shows_steps
            page.notes += [f"{section.names[axis]}: {section.value(axis)}" for axis in section.held]
            if section.left_out:
                page.notes.append(f"{section.left_out:,} of the states left out")
            (draw_map if len(section.axes) == 2 else draw_line)(page, picture, section)
        else:
            draw_graph(page, picture)
        if picture.model.criterion.stages > 1 and not shows_steps:
            page.notes.insert(0, f"step {picture.step}")
        _finish(page, title)
    return page.figure


def _finish(page: FigurePage, title: str) -> None:
    figure, width = page.figure, page.figure.get_figwidth()
    lines = (
        escaped_for_figure(it, round(_LETTERS_AN_INCH * width))
        for it in (title, ", ".join(page.notes))
    )
    figure.suptitle("\n".join(filter(None, lines)), fontsize=9)
    if page.keys:
        depth = add_legend(figure, page.keys, width - 0.1, loc="outside lower center")
        figure.set_figheight(figure.get_figheight() + depth)
    texts = figure.findobj(Text)
    families = families_for(text.get_text().replace("\n", "") for text in texts)
    for text in texts:
        text.set_fontfamily(families)
