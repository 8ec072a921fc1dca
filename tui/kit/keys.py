"""A screen's keys are one table, from which dispatch, footer, help and palette all come."""

from collections.abc import Container
from dataclasses import dataclass, replace
from typing import Any

_SHOWN = {
    "left": "←",
    "right": "→",
    "up": "↑",
    "down": "↓",
    "escape": "esc",
    "pageup": "pgup",
    "pagedown": "pgdn",
}


@dataclass(frozen=True)
class Key:
    keys: str
    """Characters or Textual's key names, separated by spaces; empty if only the palette has it."""
    help: str
    action: str
    """The screen's method is `action_<action>`, and gets `arguments`."""
    arguments: tuple[Any, ...] = ()
    hint: str = ""
    """A word for the footer."""
    group: str = ""
    """The heading under which help lists it. A key without one is found only in the palette."""

    @property
    def names(self) -> list[str]:
        return [_SHOWN.get(key, key) for key in self.keys.split()]

    def without(self, taken: Container[str]) -> "Key":
        keys = " ".join([key for key in self.keys.split() if key not in taken])
        return self if keys == self.keys else replace(self, keys=keys)

    def matches(self, key: str, text: str) -> bool:
        return not {key, text}.isdisjoint(self.keys.split())


def key_named(name: str) -> str:
    """Textual's name for a key as the screen shows it."""
    return next((key for key, shown in _SHOWN.items() if shown == name), name)


STEP_KEYS = (
    Key("n right", "One step", "step", (1,), "step", "Step"),
    Key("left b", "One step back", "step", (-1,), "back", "Step"),
    Key("space", "Play or pause", "play", (), "play", "Step"),
    Key("N shift+right", "10 steps", "step", (10,)),
    Key("B shift+left", "10 steps back", "step", (-10,)),
    Key("] pagedown", "100 steps", "step", (100,), group="Step"),
    Key("[ pageup", "100 steps back", "step", (-100,)),
    Key("+ =", "Play faster", "speed", (1,)),
    Key("-", "Play slower", "speed", (-1,)),
    Key("r", "Start over, paused", "reset", group="Step"),
    Key("p", "Edit the parameters", "parameters", (), "edit", "Change"),
    Key("z", "Enlarge each chart in turn", "zoom", group="Look"),
    Key("#", "Show all digits, or a few", "toggle_digits", group="Look"),
    Key("y", "Copy this run as a command", "copy_command"),
    Key("", "Save the charts as a figure (PDF, PNG or SVG)", "save_figure"),
)

TOURS_KEY = Key("t", "Guided tours", "tours")

PAGE_KEYS = (
    Key("tab", "Move to the next pane", "next_pane", (1,)),
    Key("shift+tab", "Move to the previous pane", "next_pane", (-1,)),
    Key("escape", "Cancel slow work, or go back", "back"),
    Key("", "Save the screen as SVG", "save_screen"),
    Key(": ctrl+p", "Search all commands", "palette", (), "commands", "More"),
    Key("? f1", "Help", "help", hint="help"),
    Key("q ctrl+c", "Quit", "quit", (), "quit", "More"),
)
