"""The status line: the step, the simulation's progress, and the keys that only some runs have."""

from collections.abc import Sequence

from rlx.tui.kit.canvas import Canvas, Span, line_width
from rlx.tui.kit.styles import ACCENT, MUTED, STRONG, WARNING
from rlx.tui.lab.session import Moment


def draw_status(
    canvas: Canvas, moment: Moment, state: Span, done: float, hints: Sequence[tuple[str, str]]
) -> None:
    line: list[Span] = [(f"t = {moment.t}", STRONG), (f" ({moment.unit})  ", MUTED), state]
    if done < 1:
        line.append((f"  simulating {done:.0%}", WARNING))
    room = canvas.width - canvas.write(0, 0, line)
    shown: list[Span] = []
    for key, word in hints:
        hint: list[Span] = ["  ", (key, ACCENT), " " + word]
        if line_width(shown + hint) <= room:
            shown += hint
    canvas.write_right(0, shown)
