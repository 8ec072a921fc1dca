"""The file formats. A file goes to the reader of its suffix, or else to the first."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from rlx.instances.draft import Draft
from rlx.instances.readers.drn import read_drn
from rlx.instances.readers.graphml import read_graphml
from rlx.instances.readers.npz import read_npz
from rlx.instances.readers.reading import Reading
from rlx.instances.readers.streams import DECOMPRESSORS
from rlx.instances.readers.tables import json_file, workbook
from rlx.instances.readers.tables.models import TABLE_OPTIONS, read_json, read_table


class Reader(NamedTuple):
    read: Callable[[Path, Reading], Draft]
    suffixes: tuple[str, ...]
    options: tuple[str, ...] = ()
    """The reading options that apply."""


def _also_compressed(*suffixes: str) -> tuple[str, ...]:
    return tuple(suffix + packing for suffix in suffixes for packing in ("", *DECOMPRESSORS))


READERS = (
    Reader(read_table, _also_compressed(".csv", ".tsv", ".txt"), TABLE_OPTIONS),
    Reader(read_table, workbook.SUFFIXES, (*TABLE_OPTIONS, "sheet")),
    Reader(read_json, _also_compressed(*json_file.SUFFIXES), TABLE_OPTIONS),
    Reader(read_npz, (".npz",), ("layout", "columns")),
    Reader(read_graphml, _also_compressed(".graphml")),
    Reader(read_drn, _also_compressed(".drn")),
)
