"""Films the real explorer for the README: `uv run python scripts/animate_explorer.py`.

It writes docs/images/explorer.gif, and the still picture docs/images/compare.png.
"""

import os
import sys
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import matplotlib
from PIL import Image, ImageDraw, ImageFont
from rich.terminal_theme import TerminalTheme

ROOT = Path(__file__).resolve().parents[1]
sys.path.append(str(ROOT / "tests"))

from driving import drive, press, typed  # noqa: E402

from rlx.tui.app import ExplorerApp  # noqa: E402

SIZE = (100, 30)
CELL_WIDTH, CELL_HEIGHT, BORDER = 9, 18, 10
COLOURS = "282c34 e06c75 98c379 e5c07b 61afef c678dd 56b6c2 dcdfe4"
THEME = TerminalTheme(
    (22, 24, 30), (215, 218, 224), [tuple(bytes.fromhex(each)) for each in COLOURS.split()]
)
BRAILLE_DOTS = ((0, 0), (0, 1), (0, 2), (1, 0), (1, 1), (1, 2), (0, 3), (1, 3))
"""The column and the row of each bit of a braille glyph."""

SCENES = (
    # The keys before a frame, and the milliseconds for which it is shown.
    ([], 2500),
    *[(["n"], 220)] * 4,
    *[([["n"] * 3], 90)] * 31,
    ([["n"] * 3], 1800),
    (["c", "m", typed("npg")], 1300),
    (["enter", "home", "4"], 500),
    *[([["n"] * 3], 90)] * 32,
    ([["n"] * 4], 2200),
    (["3"], 2800),
    (["i", typed("cliff"), "enter", "1", "x", "enter", "m", typed("value-it"), "enter"], 900),
    *[(["n"], 330)] * 11,
    (["n"], 2500),
)
STILL = 71
"""The frame that is also kept as the picture of Compare."""


@cache
def font(bold):
    name = "DejaVuSansMono-Bold.ttf" if bold else "DejaVuSansMono.ttf"
    return ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts", "ttf", name), 15)


def draw_glyph(pen, x, y, glyph, ink, bold):
    """Braille and blocks are drawn as a terminal does, since the font lacks or misplaces them."""
    if "\u2800" <= glyph <= "\u28ff":
        for bit, (column, row) in enumerate(BRAILLE_DOTS):
            if ord(glyph) >> bit & 1:
                left, top = x + 1 + 4.5 * column, y + 1 + 4.5 * row
                pen.rectangle((left, top, left + 1.5, top + 1.5), ink)
    elif "▁" <= glyph <= "█":
        height = CELL_HEIGHT * (ord(glyph) - ord("▁") + 1) / 8
        pen.rectangle((x, y + CELL_HEIGHT - height, x + CELL_WIDTH - 1, y + CELL_HEIGHT - 1), ink)
    else:
        pen.text((x, y), glyph, ink, font(bold))


def frame(app):
    size = (SIZE[0] * CELL_WIDTH + 2 * BORDER, SIZE[1] * CELL_HEIGHT + 2 * BORDER)
    image = Image.new("RGB", size, THEME.background_color)
    pen = ImageDraw.Draw(image)
    for row, strip in enumerate(app.screen._compositor.render_strips()):
        x, y = BORDER, BORDER + row * CELL_HEIGHT
        for text, style, _ in strip:
            ink = style.color.get_truecolor(THEME) if style.color else THEME.foreground_color
            paper = THEME.background_color
            if style.bgcolor:
                paper = style.bgcolor.get_truecolor(THEME, foreground=False)
            if style.reverse:
                ink, paper = paper, ink
            if style.dim:
                ink = tuple((3 * a + 2 * b) // 5 for a, b in zip(ink, paper, strict=True))
            for glyph in text:
                pen.rectangle((x, y, x + CELL_WIDTH - 1, y + CELL_HEIGHT - 1), tuple(paper))
                draw_glyph(pen, x, y, glyph, tuple(ink), bool(style.bold))
                x += CELL_WIDTH
    return image


async def film(pilot):
    frames = []
    for keys, _ in SCENES:
        await press(pilot, *keys)
        frames.append(frame(pilot.app))
    return frames


if __name__ == "__main__":
    os.environ.pop("NO_COLOR", None)
    with TemporaryDirectory() as state:  # The film is no work of the user's to resume.
        os.environ.update(TERM="xterm-256color", XDG_STATE_HOME=state)
        frames = drive(ExplorerApp(), film, SIZE)
    images = ROOT / "docs" / "images"
    frames[STILL].quantize(128).save(images / "compare.png", optimize=True)
    # With one palette for all frames, a frame stores only the pixels that have changed.
    samples = Image.new("RGB", (frames[0].width, 3 * frames[0].height))
    for index, each in enumerate((frames[STILL], frames[STILL + 1], frames[-1])):
        samples.paste(each, (0, index * each.height))
    palette = samples.quantize(127, Image.Quantize.FASTOCTREE)
    first, *rest = (each.quantize(palette=palette, dither=Image.Dither.NONE) for each in frames)
    durations = [milliseconds for _, milliseconds in SCENES]
    first.save(
        images / "explorer.gif", save_all=True, append_images=rest, duration=durations, loop=0
    )
