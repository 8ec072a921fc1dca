"""Columns of labels, kept as one integer code for each cell."""

import re
from collections.abc import Callable, Hashable, Sequence
from typing import Any, TypeGuard

import numpy as np

from rlx.instances.cells import unescaped_label
from rlx.instances.numbering import MISSING, Catalogue, label_text, mapped, numbered, ranked
from rlx.instances.readers.tables.table import Cells, TextCells, is_blank, selected
from rlx.solvers.mdp.dynamics import MOST_STATES
from rlx.solvers.mdp.labels import Labels
from rlx.solvers.support.arrays import Bools, Ints
from rlx.solvers.support.errors import InputError

_PLAIN_WHOLE = re.compile("0|[1-9][0-9]{0,7}")


def label_of(cell: object) -> str:
    """The label that a table's cell stands for."""
    return label_text(unescaped_label(cell.strip()) if isinstance(cell, str) else _hashable(cell))


class LabelCodes:
    """Codes for the cells of one or more columns that share their labels.

    A whole number is its own code, and any other cell has a negative one.
    """

    def __init__(self) -> None:
        self._others = Catalogue()

    def enter(self, cells: Cells) -> Ints:
        """The code of each cell."""
        if isinstance(cells, TextCells):
            if cells[0].isdigit() and (numbers := cells.spans.wholes()).min() >= 0:
                return numbers
            firsts, which = cells.spans.distinct()
            return self.enter(list(selected(cells, firsts))).take(which)
        is_array = isinstance(cells, np.ndarray) and cells.ndim == 1
        if is_array and cells.dtype.kind == "i" and cells.min() >= 0:
            return np.asarray(cells, np.intp)
        try:
            codes = self._others.enter(cells)
        except TypeError:
            codes = self._others.enter(list(map(_hashable, cells)))
        # The two columns of states may spell each one differently, as 7 and 7.0.
        if len(self._others.codes) > 2 * MOST_STATES:
            raise InputError(f"It has more than {MOST_STATES:,} states, which is the limit.")
        return ~codes

    def cell(self, code: int) -> Any:
        """The cell that has this code."""
        return self._others.values[~code] if code < 0 else code

    def where(self, codes: Ints, test: Callable[[Any], bool]) -> Bools:
        """Which of these codes stand for a cell that passes the test. No whole number does."""
        return self._others.where(~codes, test) if codes.min() < 0 else np.zeros(len(codes), bool)

    def ranks(self, codes: Ints) -> Ints:
        """Each code's rank from 0, in an order of the labels that is independent of the rows'
        order."""
        begins = np.flatnonzero(np.append(True, codes[1:] != codes[:-1]))
        distinct, (index,) = numbered(codes[begins])
        coded = distinct.values[distinct.values < 0].tolist()
        cells = self._others.values
        texts = [str(cells[~code]).strip().removesuffix(".0") for code in coded]
        if all(map(_is_plain_whole, texts)):
            keys = np.append(
                np.array(list(map(int, texts)), np.intp), distinct.values[len(texts) :]
            )
            rank = numbered(keys)[1][0]
        else:
            texts += map(str, distinct.values[len(texts) :].tolist())
            place = {text: at for at, text in enumerate(sorted(sorted(set(texts)), key=len))}
            rank = np.array([place[text] for text in texts])
        return rank.take(index).repeat(np.diff(begins, append=len(codes)))

    def labelled(
        self, columns: Sequence[Ints], is_missing: Callable[[Any], bool] = is_blank
    ) -> tuple[Labels, list[Ints]]:
        """The labels that these columns of codes use, and each column as indices into them."""
        codes, columns = numbered(*columns)
        if not len(codes) or codes.values[0] >= 0:
            return codes, columns
        others = self._others.values
        cells = [others[~code] if code < 0 else code for code in codes.values.tolist()]
        present = np.flatnonzero(~np.array(mapped(is_missing, cells)))
        cells = [cells[at] for at in present.tolist()]
        index = np.full(len(codes), MISSING)
        if all(map(_is_plain_whole, cells)):
            labels, (index[present],) = numbered(np.array(list(map(int, cells)), np.intp))
        else:
            labels, index[present] = ranked(mapped(label_of, self._others.comparable(cells)))
        return labels, [index.take(column) for column in columns]


def joined_labels(parts: Sequence[tuple[Labels, list[Ints]]]) -> tuple[Labels, list[Ints]]:
    """Labels such as `(65, ward)` for states or actions made of several columns, and indices.

    Each of `parts` is one component's labels and columns of indices, as `labelled` returns them.
    """
    cuts = np.cumsum(list(map(len, parts[0][1])))[:-1]
    stacks = [np.concatenate(columns) for _, columns in parts]
    whole = np.flatnonzero(np.all([stack != MISSING for stack in stacks], axis=0))
    key = np.zeros(len(whole), np.intp)
    for (labels, _), stack in zip(parts, stacks, strict=True):
        keys, (key,) = numbered(key * len(labels) + stack[whole])
    example = np.empty(len(keys), np.intp)
    example[key] = whole
    texts = (
        it.texts()[stack[example]].tolist() for (it, _), stack in zip(parts, stacks, strict=True)
    )
    labels, rank = ranked([f"({', '.join(each)})" for each in zip(*texts, strict=True)])
    index = np.full(len(stacks[0]), MISSING)
    index[whole] = rank[key]
    return labels, np.split(index, cuts)


def _is_plain_whole(cell: Any) -> TypeGuard[str]:
    return isinstance(cell, str | int) and _PLAIN_WHOLE.fullmatch(str(cell)) is not None


def _hashable(cell: Any) -> Hashable:
    """The cell as a hashable label. Lists become tuples, since JSON and polars have no tuples."""
    if isinstance(cell, list | tuple | np.ndarray):
        return tuple(map(_hashable, cell))
    if not isinstance(cell, Hashable):
        raise InputError(f"Labels are numbers, texts or tuples, not {type(cell).__name__}s.")
    return cell
