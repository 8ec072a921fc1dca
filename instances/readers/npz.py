"""Reads NumPy's .npz archives. Nothing in them is ever unpickled."""

import operator
import re
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from rlx.instances.draft import DISCOUNT_NAMES, START_NAMES, Draft
from rlx.instances.edges import draft_from_edges, with_reward
from rlx.instances.quantities import as_numbers
from rlx.instances.readers.arrays import array_draft
from rlx.instances.readers.axes import axes_of
from rlx.instances.readers.matrices import Sparse
from rlx.instances.readers.reading import ColumnNames, Reading
from rlx.instances.readers.streams import check_bytes
from rlx.instances.readers.tables.headings import named_columns, roles_of
from rlx.solvers.support.errors import InputError, listed, option, quoted, unknown_name
from rlx.solvers.support.progress import report

NAMES = {
    "transitions": ("transitions", "transition", "p", "t", "q"),
    "reward": ("reward", "rewards", "r"),
    "start": START_NAMES,
    "layout": ("layout",),
    "s_indices": ("s_indices",),
    "a_indices": ("a_indices",),
}
MOST_ARRAYS = 1000

_PARAMETER = re.compile("[ptqr]|rho0?|mu0?|p0", re.IGNORECASE)
"""A scalar with such a name is a parameter, such as a rate `r` or a horizon `T`, and is not taken
for the reward, the transitions or the start."""
_CSR_PARTS = ("data", "indices", "indptr", "shape")


def read_npz(path: Path, reading: Reading) -> Draft:
    arrays = _renamed(_with_sparse_joined(_read_arrays(path)), reading.columns)
    names = list(arrays)
    roles = {
        it: names[at] for it, at in roles_of(names).items() if len(arrays[names[at]].shape) == 1
    }
    weight = "rate" if "rate" in roles and "probability" not in roles else "probability"
    edge_roles = ("source", "action", "target", weight)
    listing_edges = all(role in roles for role in edge_roles)
    columns = [arrays.pop(roles[role]) for role in edge_roles] if listing_edges else []
    found = {role: _take(arrays, role) for role in NAMES}
    discounts = {
        name: _single(arrays.pop(name))
        for wanted in DISCOUNT_NAMES
        for name in list(arrays)
        if name.casefold() == wanted
    }
    if listing_edges:
        for role in roles.keys() & {"outcome", "start"}:
            raise InputError(f"The column {quoted(roles[role])} is read only from a CSV file.")
        source, action, target, probability = columns
        step = arrays.pop(roles["step"]) if "step" in roles else None
        signals = {name: it for name, it in _numeric(arrays).items() if it.shape == source.shape}
        reward = found["reward"]
        if reward is None and "reward" in roles:
            reward = signals.pop(roles["reward"], None)
        signals = with_reward(reward, signals)
        draft = draft_from_edges(
            source, action, target, probability, signals, are_rates=weight == "rate", step=step
        )
    elif found["transitions"] is None:
        raise InputError(
            f"It holds {listed(map(quoted, names)) or 'nothing'}. Say which is which, as in "
            f"{option('columns', 'transitions=NAME,reward=NAME')}, or name the transitions P and "
            "the reward R, as in numpy.savez(file, P=..., R=...)."
        )
    else:
        layout = reading.layout or found["layout"]
        axes = axes_of(
            found["transitions"], layout, found["s_indices"], found["a_indices"], reading.horizon
        )
        signals = {name: it for name, it in _numeric(arrays).items() if axes.kinds(it.shape)}
        draft = array_draft(axes, with_reward(found["reward"], signals))
    return replace(draft, discounts=discounts, start=found["start"])


def _renamed(arrays: dict[str, Any], columns: ColumnNames) -> dict[str, Any]:
    """The arrays under the names that the user gives them, as in `transitions=trans_mat`."""
    pairs = named_columns(columns)
    if columns and not pairs:
        raise InputError(f"For a .npz, {option('columns')} takes pairs such as transitions=NAME.")
    for _, old in pairs:
        if old not in list(arrays):
            raise unknown_name("array", str(old), arrays)
    renamed = {new: arrays[old] for new, old in pairs}
    if len(renamed) < len(pairs):
        raise InputError(f"{option('columns')} gives one name to two arrays.")
    # An array that would compete with a named one for its role is left out.
    roles = [
        it for it in (*NAMES.values(), DISCOUNT_NAMES) if {*map(str.casefold, renamed)} & {*it}
    ]
    replaced = {name.casefold() for names in (*roles, renamed) for name in names}
    olds = {old for _, old in pairs}
    kept = (name for name in arrays if name not in olds and name.casefold() not in replaced)
    return renamed | {name: arrays[name] for name in kept}


def _read_arrays(path: Path) -> dict[str, Any]:
    arrays: dict[str, Any] = {}
    part = "it as a .npz archive"
    try:
        with zipfile.ZipFile(path) as archive:
            members = [each for each in archive.infolist() if each.filename.endswith(".npy")]
            if len(members) > MOST_ARRAYS:
                raise InputError(f"It holds more than {MOST_ARRAYS:,} arrays, which is the limit.")
            check_bytes(sum(member.file_size for member in members))
            for member in members:
                report(f"Reading {path.name}", len(arrays) / len(members))
                name = member.filename.removesuffix(".npy")
                part = f"the array {quoted(name)}"
                with archive.open(member) as stream:
                    arrays[name] = np.lib.format.read_array(stream, allow_pickle=False)
                # An array of zero-byte items can be huge though its file is small.
                check_bytes(max((arrays[name].size, *arrays[name].shape)))
    except InputError:
        raise
    except Exception as error:  # NumPy parses headers as Python literals, which fail in many ways.
        cause = f"{error}."
        if "allow_pickle" in cause:
            cause = (
                "it is pickled, and unpickling can run code. Save it dense, or a sparse matrix "
                "as its CSR parts: P_data, P_indices, P_indptr and P_shape."
            )
        raise InputError(f"Cannot read {part}: {cause}") from None
    return arrays


def _take(arrays: dict[str, Any], role: str) -> Any:
    """Removes and returns the array with the role's best name, in any letter case, or None.

    An array with a lesser name for the role stays, and may become a signal. But two different
    starts are refused.
    """
    names = [name for wanted in NAMES[role] for name in arrays if name.casefold() == wanted]
    names = [name for name in names if arrays[name].shape or not _PARAMETER.fullmatch(name)]
    if not names:
        return None
    best, array = names[0], arrays.pop(names[0])
    for rival in names[1:]:
        competes = role == "start" or rival.casefold() == best.casefold()
        if competes and not np.array_equal(arrays[rival], array):
            raise InputError(
                f"Either of {quoted(best)} and {quoted(rival)} may be meant; rename the other."
            )
    if role in ("start", "layout"):
        array = _single(array)
        return array.ravel() if getattr(array, "ndim", 0) == 2 and 1 in array.shape else array
    return array.item() if array.shape == () else array


def _single(array: Any) -> Any:
    """The number in a scalar or 1×1 array, as MATLAB saves one; any other array unchanged."""
    return array.item() if array.shape in ((), (1, 1)) and not isinstance(array, Sparse) else array


def _numeric(arrays: dict[str, Any]) -> dict[str, Any]:
    return {
        name: array
        for name, array in arrays.items()
        if isinstance(array, Sparse) or array.dtype.kind in "biuf"
    }


def _with_sparse_joined(arrays: dict[str, Any]) -> dict[str, Any]:
    """The arrays, with each set of CSR parts such as `P_indptr` joined into one sparse array."""
    for name in [name.removesuffix("_indptr") for name in arrays if name.endswith("_indptr")]:
        arrays[name] = _csr(name, *(arrays.pop(f"{name}_{part}", None) for part in _CSR_PARTS))
    return arrays


def _csr(name: str, data: Any, indices: Any, indptr: Any, shape: Any) -> Sparse:
    """The sparse array with these CSR parts.

    Its rows run over all axes but the last, so stacked matrices can have three axes.
    """
    try:
        sizes = tuple(map(operator.index, shape))
        counts = np.diff(indptr.astype(np.intp, casting="same_kind"))
        if counts.ndim == 1 and counts.max() <= len(data) and data.shape == (counts.sum(),):
            rows = np.repeat(np.arange(len(counts)), counts)
            places = (
                *np.unravel_index(rows, sizes[:-1]),
                indices.astype(np.intp, casting="same_kind"),
            )
            if np.ravel_multi_index(places, sizes).shape == indices.shape == data.shape:
                return Sparse(sizes, places, as_numbers(name, data))
    except (TypeError, ValueError, AttributeError, OverflowError):
        pass
    parts = ", ".join(f"{name}_{part}" for part in _CSR_PARTS)
    raise InputError(f"The arrays {parts} do not make a CSR matrix.")
