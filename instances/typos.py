"""Finds the states that exist only because a label was mistyped or formatted in two ways.

A mistyped next state becomes a terminal state, and a mistyped state becomes one that nothing
enters. So a state is suspect if it is only entered or only left, and its label is nearly that of
another state. Labels are nearly the same if they differ by one letter, or only in how they are
written: `(0,1)` and `(0, 1)`, `2.0` and `2`, `Usé` and `use`. Different numbers never are.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple
from unicodedata import category, normalize

import numpy as np

from rlx.instances.numbering import BATCH
from rlx.solvers.mdp.labels import Labels
from rlx.solvers.support.arrays import Bools, Ints
from rlx.solvers.support.progress import report

WILDCARD = "*"
"""Some tools read this label as "every state". rlx does not, so it reports it like a typo."""

_MOST_TYPOS = 100
"""If the suspect states' labels, without digits, have more distinct forms than this, a program made
them, and no one-letter typos are sought."""
_MOST_WRITTEN_ALIKE = 10
"""If more labels than this differ only in how they are written, as the boards of a game may, then
those differences have a meaning."""
_LONGEST_WORD = 40
"""A longer label was not typed by hand, and trying every edit of it would be slow."""
_FEWEST_LETTERS = 3
"""Labels with fewer different letters, such as `HH` and `HHT`, differ by one letter on purpose."""

_WRAPPED = re.compile(r"(?:np|numpy)\.\w+\(|(?<=[(\[, ])[\"']|[\"'](?=[)\],])")
"""What Python prints around the items of a tuple: `np.int64(` and quotes."""
_QUOTED = re.compile(r"^([\"'])(.+)\1$", re.MULTILINE)
_EMPHASISED = re.compile(r"^(\*+|`)([^*\n]+)\1$", re.MULTILINE)
"""Markdown's **bold**, *italics* and `code`, which come along when a table is pasted."""
_DECIMAL = re.compile(
    r"(?<![\d.])-?(?:(?:\d+|(?<![^\s(\[,-]))\.\d+(?:e[-+]?\d+)?|\d+e[-+]?\d+|0\d+)(?![\d.])"
)
"""A number that can be written in other ways, such as `2.0`, `1e3` or `007`."""
_PUNCTUATION = re.compile(r"[-.](?!\d)|(?<!\w)\+(?=\d)")
"""Hyphens and points that are no part of a number, and a plus before one."""
_BETWEEN_NUMBERS = re.compile(r" (?<=\d ) *(?=[-\d])")
_TO_SPACES = str.maketrans(dict.fromkeys("_()[]{},;#\0\t\r", " "))
_DIGITS = str.maketrans("", "", "0123456789,-.")


class Typo(NamedTuple):
    state: int
    meant: int
    """The state that may be meant, or −1 for a wildcard."""
    is_terminal: bool


def find_typos(states: Labels, source: Ints, target: Ints) -> list[Typo]:
    """The likely typos, terminal states first. `source` and `target` are by transition."""
    if states.values.dtype.kind == "i":
        return []
    left, entered = np.zeros((2, len(states)), dtype=bool)
    left[source] = entered[target] = True
    suspects = np.flatnonzero(left != entered).tolist()
    if not suspects:
        return []
    forms = _normal_forms(states)
    typos = [Typo(it, -1, not left[it]) for it in suspects if forms[it] == WILDCARD]
    for is_candidate, lacking in ((left, entered & ~left), (entered, left & ~entered)):
        if lacking.any():
            found = _likely_meant(
                forms, is_candidate, np.flatnonzero(lacking).tolist(), left & entered
            )
            typos += (Typo(state, meant, is_candidate is left) for state, meant in found)
    return sorted(typos, key=lambda typo: not typo.is_terminal)


def written_alike(labels: Labels) -> list[tuple[int, int]]:
    """The pairs of labels that differ only in how they are written, as `Ward A` and `ward a` do.

    In a log even a mistyped state is both entered and left, so this is the only sign of a typo.
    """
    if labels.values.dtype.kind == "i":
        return []
    first: dict[str, int] = {}
    pairs = [
        (first[form], at)
        for at, form in enumerate(_normal_forms(labels))
        if first.setdefault(form, at) != at and (len(form) >= _FEWEST_LETTERS or form.isdigit())
    ]
    return pairs if len(pairs) <= max(_MOST_WRITTEN_ALIKE, len(labels) // 2) else []


def _likely_meant(
    forms: list[str], is_candidate: Bools, suspects: list[int], is_passed_through: Bools
) -> Iterator[tuple[int, int]]:
    """Each suspect state whose label is nearly that of a candidate, with that candidate."""
    candidates = np.flatnonzero(is_candidate).tolist()
    state_of = dict(zip(map(forms.__getitem__, candidates), candidates, strict=True))
    alike = [state for state in suspects if forms[state] and forms[state] in state_of]
    if alike:
        usual_forms = [forms[state] for state in np.flatnonzero(is_passed_through).tolist()]
        if len(usual_forms) - len(set(usual_forms)) <= _MOST_WRITTEN_ALIKE:
            yield from ((state, state_of[forms[state]]) for state in alike)
    by_word = defaultdict(list)
    for state in suspects:
        by_word[forms[state].translate(_DIGITS)].append(state)
    if len(by_word) > _MOST_TYPOS:
        return
    letters = [each for each in set("".join(state_of)) if each.isalpha()]
    for word, (state, *_) in by_word.items():
        if forms[state] not in state_of and 0 < len(word) <= _LONGEST_WORD:
            # A label that is near several, as roomC is near roomA and roomB, is no typo.
            near = state_of.keys() & _edits(forms[state], letters)
            if len(near) == 1 and len(set(filter(str.isalpha, min(near)))) >= _FEWEST_LETTERS:
                yield state, state_of[min(near)]


def _edits(form: str, letters: list[str]) -> Iterator[str]:
    """The form with one letter added, dropped, changed, or swapped with the next."""
    for at in range(len(form) + 1):
        head, tail = form[:at], form[at:]
        yield from (head + letter + tail for letter in letters)
        if tail[:1].isalpha():
            yield from (head + letter + tail[1:] for letter in ("", *letters))
            if tail[1:2].isalpha():
                yield head + tail[1] + tail[0] + tail[2:]


def _normal_forms(states: Labels) -> list[str]:
    """Each label without its case, accents, spacing, brackets and ways of writing a number."""
    forms: list[str] = []
    for at in range(0, len(states), BATCH):
        report("Checking labels", at / len(states))
        labels = states.values[at : at + BATCH].tolist()
        # Many labels at once, since each call costs more than the work on one.
        text = "\n".join([label.replace("\n", " ") for label in labels])
        if not text.isascii():
            text = normalize("NFKD", text).replace("\N{MINUS SIGN}", "-")
            unseen = (each for each in set(text) if category(each) in ("Mn", "Cf"))
            text = text.translate(dict.fromkeys(map(ord, unseen)))
        text = text.casefold()
        if "*" in text or "`" in text:
            text = _EMPHASISED.sub(r"\2", text)
        if "true" in text or "false" in text:
            text = re.sub(r"\bfalse\b", "0", re.sub(r"\btrue\b", "1", text))
        if any(mark in text for mark in ".'\""):
            text = _WRAPPED.sub(" ", _QUOTED.sub(r"\2", text))
        if re.search(r"\.|\de[-+\d]|\D0\d|^0\d", text):
            text = _DECIMAL.sub(_plain_number, text)
        text = _PUNCTUATION.sub(" ", text).translate(_TO_SPACES)
        forms += _BETWEEN_NUMBERS.sub(",", text).replace(" ", "").split("\n")
    return forms


def _plain_number(found: re.Match[str]) -> str:
    """The matched number in one standard form, rounded to 12 digits to remove float noise."""
    if found[0].isdigit():
        return found[0].lstrip("0") or "0"
    return f"{round(float(found[0]), 12) + 0.0:.12g}"
