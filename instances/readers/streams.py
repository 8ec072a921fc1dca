"""Opens model files, compressed or not, and refuses those too large to read."""

import bz2
import codecs
import gzip
import lzma
import os
import zlib
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager, suppress
from difflib import get_close_matches
from itertools import count, islice
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np

from rlx.solvers.mdp.dynamics import MOST_TRANSITIONS
from rlx.solvers.support.errors import InputError, listed, option, quoted
from rlx.solvers.support.progress import report

MOST_BYTES = 2_000_000_000
MOST_LINES = MOST_TRANSITIONS + 1000
MOST_EXPANSION = 500
"""The largest compression ratio accepted. Real models stay below it; zip bombs exceed it."""

_ENCODINGS = {"utf_8": "UTF-8", "utf_16": "UTF-16", "cp1252": "Windows-1252"}
"""The encodings that spreadsheets save, best first. Nearly all bytes are valid in the last."""
_BLOCK = 1 << 18
"""Bytes read at once: few enough that the arrays made from them stay in the processor's cache."""
_LONGEST_LINE = 1 << 20
_HARMLESS_BYTES = 64 << 20
"""A file that unpacks to no more than this may have any compression ratio."""


@contextmanager
def _zipped(path: Path) -> Iterator[IO[bytes]]:
    import zipfile

    with readable(zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not name.endswith("/")]
        names = [name for name in names if not name.startswith("__MACOSX/")]
        if len(names) != 1:
            raise InputError(f"It must hold one file, not {len(names)} ({listed(names, 3)}).")
        with archive.open(names[0]) as stream:
            yield stream


DECOMPRESSORS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zip": _zipped,
}

_READ_ERRORS = (
    *(OSError, EOFError, zlib.error, lzma.LZMAError, UnicodeDecodeError),
    RuntimeError,
)
"""What reading a file or an archive raises. The last is for passwords and unknown methods."""


def existing(name: str) -> Path:
    """The path of this regular file, or an error that suggests a similar name."""
    path = Path(name)
    try:
        path = path.expanduser()
        if path.is_file():
            return path
        if path.exists():
            kind = "a folder" if path.is_dir() else "not a regular file"
            raise InputError(f"Cannot read {name}: it is {kind}.")
    except (OSError, RuntimeError) as error:
        raise InputError(
            f"Cannot read {quoted(name)}: {getattr(error, 'strerror', error)}."
        ) from None
    hint = ""
    with suppress(OSError, ValueError):
        beside = [each.name for each in islice(path.parent.iterdir(), 2000)]
        for nearest in get_close_matches(path.name, beside, n=1, cutoff=0.8):
            hint = f" Did you mean {path.with_name(nearest)}?"
    raise InputError(f"There is no file {name}.{hint}")


def format_suffix(path: Path) -> str:
    """The suffix of the file's format, in lower case: `.csv` for `model.CSV.gz`."""
    is_packed = path.suffix.lower() in DECOMPRESSORS
    return (Path(path.stem) if is_packed else path).suffix.lower()


@contextmanager
def readable(*further: type[Exception]) -> Iterator[None]:
    """Turns what a damaged or forbidden file raises into a message."""
    damage: tuple[type[Exception], ...] = (*_READ_ERRORS, *further)
    try:
        yield
    except damage as error:
        raise InputError(f"Cannot read it: {getattr(error, 'strerror', '') or error}.") from None


@contextmanager
def naming(name: str | None) -> Iterator[None]:
    """Puts the name of what is being read before any message about it."""
    try:
        yield
    except InputError as error:
        if name is not None:
            error.args = (f"{name}: {error}",)
        raise


def table_name(given: Any, otherwise: str) -> str:
    """What a message calls a table: its path, if it has one."""
    return os.fsdecode(given) if isinstance(given, str | os.PathLike) else otherwise


def check_bytes(size: int, most: int = MOST_BYTES) -> None:
    if size > most:
        raise InputError(f"It holds more than {most // 10**6:,} MB, which is the limit.")


def blocks(path: Path, most_bytes: int = MOST_BYTES) -> Iterator[bytes]:
    """The file's content in pieces, decompressed, for as long as it stays within the limits."""
    decompress = DECOMPRESSORS.get(path.suffix.lower())
    with readable(), decompress(path) if decompress else path.open("rb") as stream:
        stored, size = path.stat().st_size, 0
        check_bytes(stored, most_bytes)
        with closing(_read_ahead(stream)) as pieces:
            for block in pieces:
                report(f"Opening {path.name}")
                size += len(block)
                check_bytes(size, most_bytes)
                if size > max(_HARMLESS_BYTES, MOST_EXPANSION * stored):
                    raise InputError(
                        f"It expands more than {MOST_EXPANSION} times, which is the limit. "
                        "If you trust it, decompress it first."
                    )
                yield block


def _read_ahead(stream: IO[bytes]) -> Generator[bytes, None, None]:
    """The stream's blocks. Another thread decompresses the next while the caller works on one."""
    block = stream.read(_BLOCK)
    if len(block) == _BLOCK:
        from concurrent.futures import ThreadPoolExecutor  # Slow to import.

        with ThreadPoolExecutor(1) as thread:
            while len(block) == _BLOCK:
                following = thread.submit(stream.read, _BLOCK)
                yield block
                block = following.result()
    if block:
        yield block


def whole_lines(path: Path) -> Iterator[bytes]:
    """The file's content in pieces that end with a line feed."""
    rest = b""
    for block in blocks(path):
        cut = block.rfind(b"\n") + 1
        if cut:
            yield rest + block[:cut]
            rest = b""
        rest += block[cut:]
        if len(rest) > _LONGEST_LINE:
            raise InputError("It has a line of over 1 MB, which is the limit.")
    if rest:
        yield rest + b"\n"


class FileText(NamedTuple):
    text: str
    """With line feeds as its only line ends."""
    line_count: int
    notes: tuple[str, ...]
    """Which encoding was assumed, if that is not UTF-8."""


def text_of(
    path: Path, most_bytes: int = MOST_BYTES, long_lines: bool = False, encoding: str | None = None
) -> FileText:
    """The file's text, in UTF-8, in the given encoding, or else in one that spreadsheets save."""
    content, feeds, returns, unbroken = bytearray(), 0, 0, 0
    for block in blocks(path, most_bytes):
        codes = np.frombuffer(block, np.uint8)
        found = [int(np.count_nonzero(codes == end)) if end in block else 0 for end in b"\n\r"]
        unbroken = 0 if any(found) else unbroken + len(block)
        if unbroken >= _LONGEST_LINE and not long_lines:
            raise InputError("It has a line of over 1 MB, which is the limit.")
        feeds, returns = feeds + found[0], returns + found[1]
        if max(feeds, returns) > MOST_LINES:
            raise InputError(f"It has more than {MOST_LINES:,} lines, which is the limit.")
        content += block
    text, notes = _decoded(content, path.name, encoding)
    if returns:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return FileText(text, max(feeds, returns), notes)


def _decoded(content: bytearray, name: str, encoding: str | None) -> tuple[str, tuple[str, ...]]:
    """The text, and a note if its encoding is a guess. UTF-8 is tried first even if an encoding
    is given, since the files that rlx writes may be read beside the user's own."""
    from charset_normalizer import from_bytes

    try:
        candidates = ["utf_8", codecs.lookup(encoding).name] if encoding else list(_ENCODINGS)
    except (LookupError, ValueError):
        raise InputError(
            f"Unknown encoding {quoted(encoding)}. Give one such as utf-8, cp1250 or gbk."
        ) from None
    # The library's own ranking may read a UTF-8 € as â‚¬, so the order of `_ENCODINGS` decides.
    readings = from_bytes(
        content, cp_isolation=candidates, threshold=1e9, preemptive_behaviour=False
    )
    advice = f'save it as "CSV UTF-8" or give its encoding, as in {option("encoding", "cp1250")}.'
    if not readings:
        tried = encoding or "UTF-8, UTF-16 or Windows-1252"
        raise InputError(f"It is not text in {tried}, so {advice}")
    order = dict(zip(_ENCODINGS, count()))
    best = min(readings, key=lambda reading: order.get(reading.encoding, len(order)))
    if encoding or best.encoding == "utf_8":
        return str(best), ()
    note = f"{name} is not UTF-8, and was read as {_ENCODINGS[best.encoding]}."
    return str(best), (note + f" If its labels look wrong, {advice}" * (best.encoding == "cp1252"),)
