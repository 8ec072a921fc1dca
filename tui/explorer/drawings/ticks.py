"""Labels along the foot of a line or a map."""

from rlx.solvers.mdp.labels import Labels
from rlx.solvers.support.arrays import Ints
from rlx.tui.kit.canvas import Canvas, line_width
from rlx.tui.kit.styles import MUTED

_STRIDES = (1, 2, 5, 10, 20, 50)
"""Every k-th column is labelled, for the least of these k that leaves a gap between labels."""
_LONGEST = 12


def draw_ticks(canvas: Canvas, labels: Labels, places: Ints, width: int) -> None:
    """Label as many of the columns as fit. Each is `width` wide, and shows one of the `places`."""
    texts = [labels[place][:_LONGEST] for place in places]
    longest = max(map(line_width, texts))
    stride = next(each for each in _STRIDES if each * width > longest)
    # Counted from the axis's start, so that the same labels stay as it scrolls.
    first = -int(places[0]) % stride if places[-1] - places[0] < len(places) else 0
    end = -1
    for column in range(first, len(texts), stride):
        x = column * width + max(0, (width - 1 - line_width(texts[column])) // 2)
        if end < x <= canvas.width - line_width(texts[column]):
            end = canvas.write(x, 0, texts[column], MUTED)
