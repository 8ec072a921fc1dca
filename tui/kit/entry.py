"""One line of typed text."""

from rlx.tui.kit.canvas import Canvas
from rlx.tui.kit.styles import SELECTED

_LONGEST = 4096


class Entry:
    def __init__(self, text: str = "") -> None:
        self.text = text
        self.caret = len(text)

    def press(self, key: str, text: str) -> bool:
        """Edit the text; False if the key is not for editing."""
        before, after = self.text[: self.caret], self.text[self.caret :]
        edits = {
            "backspace": (before[:-1], after),
            "delete": (before, after[1:]),
            "left": (before[:-1], before[-1:] + after),
            "right": (before + after[:1], after[1:]),
            "home": ("", self.text),
            "end": (self.text, ""),
            "ctrl+u": ("", after),
        }
        if key not in edits and not text:
            return False
        before, after = edits.get(key, ((before + text)[:_LONGEST], after))
        self.text, self.caret = before + after, len(before)
        return True

    def draw(self, canvas: Canvas) -> None:
        before = self.text[max(0, self.caret - canvas.width + 1) : self.caret]
        after = self.text[self.caret :] + " "
        canvas.write(0, 0, [before, (after[0], SELECTED), after[1:]])
