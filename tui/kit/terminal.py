"""Textual's terminal driver, made to survive stray bytes and to keep pace with slow links."""

import codecs
import re
import time
from collections import deque
from typing import Any

from textual import events
from textual.app import App
from textual.drivers import linux_driver
from textual.message import Message

_BYTES_A_SECOND = 24_000
_BURST_SECONDS = 0.5
_PATIENCE_SECONDS = 5.0
_WHERE_IS_THE_CURSOR = "\x1b[6n"


class _TolerantDecoder(codecs.BufferedIncrementalDecoder):
    """Drops old-style mouse reports, whose coordinates would act as keys, and broken UTF-8."""

    def _buffer_decode(self, input: Any, errors: str, final: bool) -> tuple[str, int]:
        data = bytes(input)
        whole = re.sub(rb"\x1b\[M...", b"", data, flags=re.DOTALL)
        head, start, tail = whole.partition(b"\x1b[M")
        text, used = codecs.utf_8_decode(head, "ignore", final or bool(start))
        return text, len(data) - len(start + tail) - (len(head) - used)


class TerminalDriver(linux_driver.LinuxDriver):
    """Learns how far the terminal has got by asking it, since SSH buffers megabytes unseen."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        vars(linux_driver)["getincrementaldecoder"] = lambda encoding: _TolerantDecoder
        self._questions: deque[float] = deque()
        self._answers = False
        self._unasked = False
        self._paid_until = 0.0

    def write(self, data: str) -> None:
        owed = len(data.encode(errors="replace")) / _BYTES_A_SECOND
        now = time.monotonic()
        self._paid_until = min(max(self._paid_until, now - _BURST_SECONDS) + owed, now + 1)
        self._unasked = True
        super().write(data)

    def is_clear(self, hurry: bool) -> bool:
        """Whether a new frame would arrive without queueing behind more than the last one."""
        now = time.monotonic()
        if self._questions and now - self._questions[0] > _PATIENCE_SECONDS:
            self._questions.clear()
        if self._unasked and len(self._questions) < 2:
            self._unasked = False
            self._questions.append(now)
            super().write(_WHERE_IS_THE_CURSOR)
        behind = self._answers and len(self._questions) > hurry
        return not behind and (hurry or now >= self._paid_until)

    def process_message(self, message: Message) -> None:
        if isinstance(message, events.CursorPosition):
            self._answers = True
            if self._questions:
                self._questions.popleft()
        else:
            super().process_message(message)

    def disable_input(self) -> None:
        # An answer that came after the exit would land on the shell's prompt.
        deadline = time.monotonic() + (1.0 if self._answers else 0.1)
        while self._questions and time.monotonic() < deadline:
            time.sleep(0.005)
        self._questions.clear()
        super().disable_input()


def link_is_clear(app: App[Any], hurry: bool) -> bool:
    """Whether to draw now. The answer to a key is in a hurry; a frame of play is not."""
    driver = app._driver
    return not isinstance(driver, TerminalDriver) or driver.is_clear(hurry)
