"""Parses many substrings (*spans*) of a text at once, without a Python object for each."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from fastnumbers import try_array
from numpy.typing import NDArray

from rlx.instances.numbering import Catalogue
from rlx.solvers.support.arrays import Bools, Floats, Ints

_WORD = 8
"""The bytes in a 64-bit integer."""
_WIDEST = 4 * _WORD
"""The widest span, in bytes, that is read at a fixed width. Any float in full fits."""
PADDING = bytes(_WIDEST)
"""Must follow the text, so that a fixed width can be read at any place in it."""

_SEPARATORS = b"[],:"
"""These separate words, as spaces and control characters do."""
_NEWLINE, _SPACE = b"\n "
_MIXER = np.uint64(0x9E3779B97F4A7C15)
"""2⁶⁴ over the golden ratio, as in Knuth's multiplicative hashing. Being odd, it loses no bits."""
_ONES = 0x0101010101010101
_KEEP_FIRST = np.tril(np.full((_WIDEST + 1, _WIDEST), 255, np.uint8), -1).view("<u8")
"""Row n is the mask that keeps the first n bytes."""


class Spans(NamedTuple):
    """Pieces of a text that ends in `PADDING`: piece i is `sizes[i]` bytes from `starts[i]` on."""

    text: bytes
    starts: Ints
    sizes: Ints

    def where(self, chosen: Any) -> "Spans":
        return Spans(self.text, self.starts[chosen], self.sizes[chosen])

    def wholes(self) -> Ints:
        """The integer in each span, or −1 if it is not one to eight digits with no leading zero."""
        # A little-endian word has the first character lowest, and a shift drops what follows.
        first = self._fixed("<u8") ^ (_ONES * ord("0"))
        digits = first << (8 * (_WORD - self.sizes)).view(np.uint64)
        is_whole = ((digits + _ONES * (128 - 10)) | digits) & (_ONES * 128) == 0
        is_whole &= (self.sizes == 1) | (
            (first & 255 != 0) & (self.sizes > 1) & (self.sizes <= _WORD)
        )
        # Neighbouring digits join into numbers of two digits, then of four, then of eight.
        digits = (digits * (1 + (10 << 8)) >> 8) & 0x00FF00FF00FF00FF
        digits = (digits * (1 + (100 << 16)) >> 16) & 0x0000FFFF0000FFFF
        digits = digits * (1 + (10_000 << 32)) >> 32
        return np.where(is_whole, digits.view(np.int64), -1)

    def numbers(self, otherwise: Callable[[bytes], float] | float = np.nan) -> Floats:
        """The float in each span. Any other text gives `otherwise`, or its result for that text."""
        values: Floats = try_array(self.texts(), dtype=np.float64, on_fail=otherwise)
        return values

    def distinct(self) -> tuple[Ints, Ints]:
        """The index of the first span with each distinct text, and each span's index among
        these."""
        widest = int(self.sizes.max(initial=0))
        if widest > _WIDEST:
            which = Catalogue().enter(self.texts())
            return np.unique(which, return_index=True)[1], which
        words = [
            self._fixed("<u8", at) & _KEEP_FIRST[:, at // _WORD].take(self.sizes)
            for at in range(0, max(widest, 1), _WORD)
        ]
        return _distinct_rows(words)

    def texts(self) -> list[bytes]:
        if not len(self.sizes) or self.sizes.max() > _WIDEST:
            ends = (self.starts + self.sizes).tolist()
            return [self.text[a:b] for a, b in zip(self.starts.tolist(), ends, strict=True)]
        padded = self._fixed(f"S{_WIDEST}")
        words = padded.view("<u8")
        words &= _KEEP_FIRST.take(self.sizes, axis=0).ravel()
        texts: list[bytes] = padded.tolist()
        return texts

    def _fixed(self, kind: str, offset: int = 0) -> NDArray[Any]:
        """For each span, the bytes from its start plus `offset`, as one item of dtype `kind`."""
        count = len(self.text) - _WIDEST + 1
        return np.ndarray(count, kind, self.text, offset, strides=(1,))[self.starts]


def _distinct_rows(columns: list[NDArray[np.uint64]]) -> tuple[Ints, Ints]:
    """As `np.unique` with its index and inverse, but by hashing, which is several times faster."""
    count = len(columns[0])
    hashes = columns[0] * _MIXER
    for column in columns[1:]:
        hashes = ((hashes ^ (hashes >> 32)) + column) * _MIXER
    bits = count.bit_length() + 1
    slots = (hashes >> (64 - bits)).view(np.int64)
    rows, table = np.arange(count), np.empty(1 << bits, np.intp)
    table[slots[::-1]] = rows[::-1]  # The last assignment to a slot stays, so its first row does.
    first = table.take(slots)
    collided = np.flatnonzero(np.any([it.take(first) != it for it in columns], axis=0))
    if len(collided):
        # Rehash the rows that collided. Each round resolves at least one, so the recursion ends.
        firsts, which = _distinct_rows([it[collided] * _MIXER for it in columns])
        first[collided] = collided[firsts[which]]
    firsts = np.flatnonzero(first == rows)
    rows[firsts] = np.arange(len(firsts))
    return firsts, rows.take(first)


class Words:
    """Splits whole lines into words, which are numbered from 0. Each line end has a number too."""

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
