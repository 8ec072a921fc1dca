"""Finds the coordinates in labels such as `7`, `(3, worn)`, `stock=3,due=1` and `x2y5`."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np

from rlx.instances.numbering import BATCH, Catalogue, ranked
from rlx.solvers.mdp.labels import Labels
from rlx.solvers.support.arrays import Floats, Ints
from rlx.solvers.support.progress import report

MOST_AXES = 12
"""With more, the choice of two for a map would be too long a list."""
_SAMPLED_LABELS, _LONGEST_LABEL = 100, 300
"""The labels' usual pattern is found from a sample of this size, ignoring longer labels."""

_NUMBER = r"(?<![0-9])-?[0-9]+(?:\.[0-9]+)?(?:[eE][-+][0-9]+)?"
_ITEM = r"[^,()\[\]{}=\s][^,()\[\]{}=]*+(?!=)"
_NAME = re.compile(r"([^\W\d_][\w ]*?)[\s=:_]*\Z")


@dataclass(frozen=True, eq=False)
class StateAxis:
    """One coordinate of the states."""

    name: str
    labels: Labels
    """Its values, from left to right or from the bottom up."""
    index: Ints
    """Each state's index into `labels`, or −1 for a state that has no coordinates."""

    def reversed(self) -> "StateAxis":
        index = np.where(self.index < 0, -1, len(self.labels) - 1 - self.index)
        return StateAxis(self.name, Labels(self.labels.values[::-1]), index)


def axes_of(labels: Labels) -> list[StateAxis]:
    """An axis for each coordinate in the labels' commonest pattern, such as `x…y…`.

    A state whose label does not match that pattern has the index −1 on every axis.
    """
    if labels.values.dtype.kind in "iu":
        values, index = np.unique(labels.values, return_inverse=True)
        return [StateAxis("state", Labels(values), index)]
    sample = labels.values[:: 1 + len(labels) // _SAMPLED_LABELS].tolist()
    ((part, between), count), *_ = Counter(map(_shape, sample)).most_common(1)
    if not 2 <= len(between) <= MOST_AXES + 1 or 2 * count < len(sample):
        return []
    pattern = re.compile(rf"\s*+({part})\s*+".join(map(re.escape, between)))
    names = _names(between[:-1])
    catalogues = [Catalogue() for _ in names]
    codes = np.full((len(names), len(labels)), -1)
    for at in range(0, len(labels), BATCH):
        report("Placing the states", at / len(labels))
        matches = list(map(pattern.fullmatch, labels.values[at : at + BATCH].tolist()))
        placed = at + np.flatnonzero(list(map(bool, matches)))
        columns = zip(*(match.groups() for match in matches if match), strict=True)
        for row, catalogue, column in zip(codes, catalogues, columns, strict=False):
            row[placed] = catalogue.enter(column)
    return list(map(_axis, names, catalogues, codes)) if codes.max() >= 0 else []


def numbers_in(labels: Labels) -> Floats | None:
    """The labels as an array of numbers, or None unless each is one."""
    try:
        numbers = labels.values.astype(float)
    except ValueError:
        return None
    return numbers if np.isfinite(numbers).all() else None


def _shape(label: str) -> tuple[str, tuple[str, ...]]:
    """The regular expression for one coordinate of this label, and the texts around them all."""
    part = _ITEM if "," in label else _NUMBER
    between = re.split(part, label) if len(label) <= _LONGEST_LABEL else []
    return part, tuple(map(str.strip, between))


def _names(before: tuple[str, ...]) -> list[str]:
    """Each coordinate's name: the word before it, or x1, x2, … unless those words all differ."""
    if len(before) == 1:
        return ["state"]
    names = [found[1] if (found := _NAME.search(text)) else "" for text in before]
    named = all(names) and len(set(names)) == len(names)
    return names if named else [f"x{place + 1}" for place in range(len(names))]


def _axis(name: str, catalogue: Catalogue, codes: Ints) -> StateAxis:
    labels, rank = ranked([str(text).strip() for text in catalogue.codes])
    if (numbers := numbers_in(labels)) is not None:
        order = np.argsort(numbers, kind="stable")
        labels, rank = Labels(labels.values[order]), np.argsort(order)[rank]
    return StateAxis(name, labels, np.append(rank, -1)[codes])
