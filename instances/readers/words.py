"""Splits lines of bytes into words, all at once."""

import numpy as np

from rlx.instances.readers.spans import PADDING, Spans
from rlx.solvers.support.arrays import Bools, Floats, Ints

_SEPARATORS = b"[],:"
"""These separate words, as spaces and control characters do."""
_NEWLINE, _SPACE = b"\n "


class Words:
    """The words of whole lines, by their number. The end of each line is numbered like a word."""

    def __init__(self, text: bytes) -> None:
        self._text = text + PADDING
        self._bytes = np.frombuffer(text, np.uint8)
        inside = self._bytes > _SPACE
        for separator in _SEPARATORS:
            inside &= self._bytes != separator
        is_first = self._bytes == _NEWLINE
        is_last = is_first.copy()
        is_first[0] |= inside[0]
        is_first[1:] |= inside[1:] > inside[:-1]
        is_last[:-1] |= inside[:-1] > inside[1:]
        self._starts, self._lasts = np.flatnonzero(is_first), np.flatnonzero(is_last)
        initials = self._bytes.take(self._starts)
        ends = np.flatnonzero(initials == _NEWLINE)
        self.first: Ints = np.concatenate(([0], ends[:-1] + 1))
        """For each line, its first word."""
        self.count: Ints = ends - self.first
        """For each line, how many words it has."""
        self.initial = initials.take(self.first)
        """For each line, the first byte of its first word."""

    def spans(self, words: Ints, through: Ints | None = None) -> Spans:
        """These words, or the text from each of them `through` a later one."""
        starts = self._starts.take(words)
        lasts = self._lasts.take(words if through is None else through)
        return Spans(self._text, starts, lasts + 1 - starts)

    def lines(self, lines: Ints) -> list[bytes]:
        """The text of these lines, from their first words on."""
        first = self.first.take(lines)
        text, starts, sizes = self.spans(first, first + self.count.take(lines))
        return Spans(text, starts, sizes - 1).texts()

    def numbers(self, words: Ints) -> Floats:
        """The decimal or fraction that each word is, or NaN."""
        spans = self.spans(words)
        # Probabilities and rewards repeat, so each distinct one is read once.
        firsts, which = spans.distinct()
        return spans.where(firsts).numbers(fraction).take(which)

    def follow(self, words: Ints, byte: bytes) -> Bools:
        """Whether each word comes right after this byte."""
        return np.equal(self._bytes.take(self._starts.take(words) - 1), ord(byte))


def fraction(text: bytes) -> float:
    """The value of `1/3` or of a decimal, and NaN for any other text."""
    top, slash, bottom = text.partition(b"/")
    try:
        return int(top) / int(bottom) if slash else float(text)
    except (ValueError, ArithmeticError):
        return np.nan
