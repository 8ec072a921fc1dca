"""Sets up standard output and error so that a closed pipe or a narrow encoding is no error."""

import codecs
import io
import os
import sys
from typing import Any, TextIO

from rlx.cli.spelling import spelled_out


class _TolerantStream(io.FileIO):
    """A stream that ignores a broken pipe, as after `| head`, and any failure on standard error."""

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError as error:
            if self.fileno() == 1 and not isinstance(error, BrokenPipeError):
                raise
            return len(data)


def prepare_streams() -> None:
    # Point any closed descriptor from 0 to 2 at the null device. Otherwise the next file to be
    # opened would take its number, and receive what is printed.
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(descriptor, True)
    os.close(descriptor)
    codecs.register_error("spell", spelled_out)
    sys.stdout, sys.stderr = _prepared(sys.stdout, 1), _prepared(sys.stderr, 2)


def _prepared(stream: TextIO | None, descriptor: int) -> TextIO:
    if isinstance(stream, io.TextIOWrapper) and stream.isatty():
        stream.reconfigure(errors="spell")
        return stream
    outlet = io.BufferedWriter(_TolerantStream(descriptor, "w", closefd=False))
    if descriptor == 1:
        # Results in a file or a pipe are UTF-8 whatever the locale, so that labels stay intact.
        return io.TextIOWrapper(outlet, "utf-8", "spell")
    encoding = stream.encoding if stream else None
    return io.TextIOWrapper(outlet, encoding, "spell", line_buffering=True)
