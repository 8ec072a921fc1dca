"""Hands a file or a Python object to its reader. A file of an unknown suffix is read as a table."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from rlx.instances.draft import Draft
from rlx.instances.readers import gym
from rlx.instances.readers.drn import read_drn
from rlx.instances.readers.graph import graph_draft, is_graph
from rlx.instances.readers.graphml import read_graphml
from rlx.instances.readers.nested import is_nested, nested_draft
from rlx.instances.readers.npz import read_npz
from rlx.instances.readers.reading import Reading
from rlx.instances.readers.streams import DECOMPRESSORS, existing, format_suffix, naming
from rlx.instances.readers.tables import json_file, workbook
from rlx.instances.readers.tables.models import TABLE_OPTIONS, read_json, read_table
from rlx.instances.readers.tables.objects import is_table
from rlx.instances.starts import Start
from rlx.solvers.problem.model import Model
from rlx.solvers.support.errors import InputError, quoted


class FileFormat(NamedTuple):
    read: Callable[[Path, Reading], Draft]
    suffixes: tuple[str, ...]
    options: tuple[str, ...] = ()
    """The reading options that apply."""


def _also_compressed(*suffixes: str) -> tuple[str, ...]:
    return tuple(suffix + packing for suffix in suffixes for packing in ("", *DECOMPRESSORS))


READERS = (
    FileFormat(read_table, _also_compressed(".csv", ".tsv", ".txt"), TABLE_OPTIONS),
    FileFormat(read_table, workbook.SUFFIXES, (*TABLE_OPTIONS, "sheet")),
    FileFormat(read_json, _also_compressed(*json_file.SUFFIXES), TABLE_OPTIONS),
    FileFormat(read_npz, (".npz",), ("layout", "columns")),
    FileFormat(read_graphml, _also_compressed(".graphml")),
    FileFormat(read_drn, _also_compressed(".drn")),
)


READABLE_SUFFIXES = tuple(suffix for each in READERS for suffix in each.suffixes)
"""How the names of model files end, in lower case."""


def read_file(name: str, reading: Reading) -> Draft:
    """The draft of a file, by the reader of its suffix."""
    path = existing(name)
    with naming(name):
        lower = path.name.lower()
        reader = next((each for each in READERS if lower.endswith(each.suffixes)), READERS[0])
        try:
            reading.refuse_options(but=reader.options)
            return reader.read(path, reading)
        except InputError:
            # A table may have any suffix, such as .mdp, so it was tried as one first.
            if refusal := REFUSALS.get(format_suffix(path)):
                raise InputError(refusal) from None
            raise


def read_object(given: Any, reading: Reading, start: Start | None) -> Draft | Model:
    """A Python object as a draft, or as the model that it is."""
    if isinstance(given, Model):
        reading.refuse_options()
        return given
    if is_table(given) and not is_graph(given) and (reading.given_options or not is_nested(given)):
        reading.refuse_options(but=TABLE_OPTIONS)
        return replace(read_table(given, reading), name="table")
    reading.refuse_options()
    if is_graph(given):
        return graph_draft(given)
    if hasattr(given, "unwrapped"):
        return gym.gym_draft(given, start)
    if is_nested(given):
        return replace(nested_draft(given, start), name="table")
    raise InputError(
        f"Cannot load an object of type {quoted(type(given).__name__)}. Give a name, a path, a "
        "table, a graph, an environment or a model. Arrays go to from_arrays or from_edges, and a "
        "function to from_function."
    )


_STORM = "Have Storm build it and export it as DRN, as the manual's page on models shows."
_PANDAS = "Read it with pandas, and give the DataFrame to rlx.load or save it as CSV."
_PICKLE = (
    "Opening one can run code. If you trust it, unpickle it in Python and give what it holds to "
    "rlx.load or rlx.from_arrays."
)
_NETWORKX = "Read it with networkx, and give the graph to rlx.load or save it as GraphML."
_FUNCTION = "Write its transitions as a Python function for rlx.from_function."

_OTHER_FORMATS = {
    ".mat": (
        "a MATLAB file",
        "In Python, d = scipy.io.loadmat(FILE) and numpy.savez('model.npz', P=d['P'], R=d['R']) "
        "make a .npz of it.",
    ),
    ".npy": (
        "a single NumPy array",
        "Save the transitions and the reward together: numpy.savez('model.npz', P=P, R=R).",
    ),
    ".h5 .hdf5": ("an HDF5 file", "Read its arrays with h5py, and give them to rlx.from_arrays."),
    ".pomdp .pomdpx .mdp": (
        "a model in a POMDP solver's format",
        "rlx solves fully observed models: save its transitions and rewards as a table with the "
        "columns state, action, next_state, probability and reward.",
    ),
    ".prism .pm .nm": ("a PRISM program", _STORM),
    ".jani": ("a JANI model", _STORM),
    ".umb": ("a model checker's binary model", _STORM),
    ".tra .lab .sta .srew .trew": (
        "a part of a model checker's explicit export",
        "Have Storm export the model as DRN, which holds all of it in one file.",
    ),
    ".rddl .pddl .ppddl": ("a planning domain", _FUNCTION),
    ".parquet .feather .arrow": ("a table in one of Arrow's formats", _PANDAS),
    ".dta .sav .sas7bdat": ("a statistics package's table", _PANDAS),
    ".pkl .pickle .joblib .pt": ("a pickle", _PICKLE),
    ".rds .rda .rdata": ("an R data file", "In R, save the transitions with write.csv."),
    ".jld .jld2": ("a Julia data file", "In Julia, save the transitions with CSV.write."),
    ".gml .gexf .dot .gv": ("a graph", _NETWORKX),
    ".yaml .yml .toml": ("a settings file", "Read it in Python, and give its records to rlx.load."),
    ".numbers": ("a Numbers spreadsheet", "Export it for Excel, or as CSV."),
    ".ipynb": ("a notebook", "In it, rlx.write_model(model, 'model.csv') saves a model."),
    ".py": ("a Python file", "Name the function that returns the model, as in file.py:name."),
    ".rlx": ("a saved exploration", "Open it with `rlx FILE`, and export its model."),
}

REFUSALS = {
    suffix: f"It is {kind}, which rlx does not open as a model. {way}"
    for suffixes, (kind, way) in _OTHER_FORMATS.items()
    for suffix in suffixes.split()
}
"""By suffix, the message for a format that rlx knows and does not read, with how to convert it."""
