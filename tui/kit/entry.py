"""One line of typed text: Textual's Input, handed each key directly so that order is kept."""

from textual.actions import parse
from textual.binding import Binding
from textual.widgets import Input

from rlx.tui.hooks.keyboard import LONGEST_PASTE

_EDITS = {
    binding.key: parse(binding.action)
    for binding in Binding.make_bindings(Input.BINDINGS)
    if binding.action not in ("submit", "cut", "copy", "paste")
}


class Entry(Input, can_focus=False):
    DEFAULT_CSS = """
    Entry:ansi > .input--cursor, Entry:ansi > .input--selection {
        color: ansi_default; background: ansi_default; text-style: reverse; }
    Entry:ansi > .input--placeholder { color: ansi_default; text-style: dim; }
    """

    def __init__(self, text: str = "") -> None:
        super().__init__(text, compact=True, max_length=LONGEST_PASTE)
        # Its owner keeps the real focus, and the caret shows all the same.
        self.has_focus, self.cursor_blink = True, False

    def press(self, key: str, text: str) -> bool:
        """Act on a key, and say whether that changed the text."""
        before = self.value
        if text:
            self.replace(text, *self.selection)
        elif key in _EDITS:
            _, action, arguments = _EDITS[key]
            getattr(self, f"action_{action}")(*arguments)
        return self.value != before
