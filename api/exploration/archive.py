"""A zip file of one JSON document and the numeric arrays that it refers to. No pickle."""

import json
import zipfile
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from rlx.solvers.support.errors import InputError
from rlx.solvers.support.progress import report

MOST_BYTES = 4 * 2**30
_MOST_DOCUMENT_BYTES = 256 * 2**20
_DOCUMENT = "exploration.json"


def write_archive(document: Any, stream: BinaryIO) -> None:
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:

        def refer(array: np.ndarray) -> dict[str, str]:
            report("Saving")
            name = f"{len(archive.filelist)}.npy"
            with archive.open(name, "w", force_zip64=True) as member:
                np.save(member, array, allow_pickle=False)
            return {"$array": name}

        archive.writestr(_DOCUMENT, json.dumps(document, default=refer, allow_nan=False))


def read_archive(path: Path) -> Any:
    with zipfile.ZipFile(path) as archive:
        unread = {each.filename: each.file_size for each in archive.infolist()}
        if sum(unread.values()) > MOST_BYTES or unread[_DOCUMENT] > _MOST_DOCUMENT_BYTES:
            raise InputError(
                f"{path} unpacks to more than the limit of {MOST_BYTES >> 30} GiB, of which "
                f"{_MOST_DOCUMENT_BYTES >> 20} MiB may be text."
            )

        def resolve(node: dict[str, Any]) -> Any:
            if "$array" not in node:
                return node
            report("Opening")
            del unread[node["$array"]]
            with archive.open(node["$array"]) as member:
                return np.lib.format.read_array(member, allow_pickle=False)

        return json.loads(archive.read(_DOCUMENT), object_hook=resolve)
