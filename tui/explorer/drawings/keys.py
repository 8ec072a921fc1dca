"""The keys that act on the drawing, in every view that has one."""

from rlx.tui.explorer.drawings.viewport import DOWN, LEFT, RIGHT, UP
from rlx.tui.kit.keys import Key

DRAWING_KEYS = (
    Key("down j", "Select the state below", "select_beside", (DOWN,)),
    Key("up k", "Select the state above", "select_beside", (UP,)),
    Key("ctrl+left", "Select the state to the left", "select_beside", (LEFT,)),
    Key("ctrl+right", "Select the state to the right", "select_beside", (RIGHT,)),
    Key("d", "Enlarge the drawing", "fill_screen", group="Look"),
    Key("D", "Draw as a map, line, graph or list, and choose the axes", "choose_arrangement"),
    Key("v", "Choose what shades the drawing", "choose_shade", group="Look"),
    Key("Z", "Switch between an overview and a close-up of a large drawing", "toggle_overview"),
    Key("}", "The next value of the coordinates that are held", "select_slice", (1,)),
    Key("{", "The previous value of the coordinates that are held", "select_slice", (-1,)),
    Key("F", "Save the drawing as a figure (PDF, PNG or SVG)", "save_drawing"),
)

SIDEWAYS_KEYS = (
    Key("left", "Select the state to the left", "select_beside", (LEFT,)),
    Key("right", "Select the state to the right", "select_beside", (RIGHT,)),
)
"""For a view that has no other use for ← and →."""
