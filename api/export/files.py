"""Writes files atomically, and replaces an existing file only when asked to."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from rlx.solvers.support.errors import InputError, option, quoted


class FileExists(InputError):
    """The destination exists. The caller may ask the user, and try again with `overwrite`."""


def check_writable(path: str | Path, overwrite: bool) -> None:
    """Refuse a destination now, before the work whose result would be lost."""
    with _temporary_beside(path) as (_, _, target):
        _refuse_existing(path, target, overwrite)


@contextmanager
def atomic_file(path: str | Path, overwrite: bool = False) -> Iterator[BinaryIO]:
    """A stream whose content appears at `path` only if the block finishes."""
    with _temporary_beside(path) as (stream, temporary, target):
        _refuse_existing(path, target, overwrite)
        if target.exists():
            temporary.chmod(target.stat().st_mode)
        yield stream
        stream.flush()
        os.fsync(stream.fileno())
        stream.close()
        _refuse_existing(path, target, overwrite)
        temporary.replace(target)


@contextmanager
def _temporary_beside(path: str | Path) -> Iterator[tuple[BinaryIO, Path, Path]]:
    """Create a temporary file in the folder of `path`, which also tests that it is writable.

    Yields the file's stream, its path, and the resolved `path`. The file is removed on exit.
    """
    try:
        target = Path(path).expanduser().resolve()
    except (OSError, RuntimeError, ValueError) as error:
        raise InputError(f"Cannot write {quoted(path)}: {error}.") from None
    try:
        with suppress(FileNotFoundError):
            if not stat.S_ISREG(mode := Path(path).expanduser().stat().st_mode):
                kind = "a folder" if stat.S_ISDIR(mode) else "not a regular file"
                raise InputError(f"Cannot write {path}: it is {kind}.")
        if not target.parent.is_dir():
            raise InputError(f"Cannot write {path}: there is no folder {target.parent}.")
        temporary = target.with_name(f".rlx-{os.urandom(6).hex()}.part")
        stream = temporary.open("xb")
        try:
            with stream:
                yield stream, temporary, target
        finally:
            temporary.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write {quoted(path)}: {error.strerror or error}.") from error


def _refuse_existing(path: str | Path, target: Path, overwrite: bool) -> None:
    if target.exists() and not overwrite:
        force = "--force" if option("force").startswith("-") else "overwrite=True"
        raise FileExists(f"{path} exists. Choose another name, or replace it with {force}.")
