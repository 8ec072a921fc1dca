"""Textual's terminal driver, made to survive stray bytes and to keep pace with slow links."""

import asyncio
import os
import re
import select
import signal
import time
from collections import deque
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from typing import Any, NamedTuple

from textual import events
from textual.app import App
from textual.drivers.linux_driver import LinuxDriver
from textual.message import Message

from rlx.tui.hooks.keyboard import Keyboard

_BYTES_A_SECOND = 24_000
"""Play drops frames to keep its output within this rate, which a slow SSH link can carry."""
_BURST_SECONDS = 0.5
"""After a pause, this many seconds' worth of output may be sent at once."""
_PACKET_BYTES = 1400
"""Less output than one network packet causes no delay, so it is never held back."""
_REPLY_TIMEOUT_SECONDS = 5.0
_CURSOR_QUERY = "\x1b[6n"
# Kitty's keys, and reports of mouse moves, focus and size. rlx needs none of them, and a dropped
# connection would leave them on, so that the user's own shell got gibberish for every key.
_NEEDLESS_MODE = re.compile(r"\x1b\[(>\d+u|<u|\?100[34][hl]|\?2048\$p)")


class _Frame(NamedTuple):
    sent: float
    size: int


def in_background() -> bool:
    """Whether the shell has given the terminal to another job."""
    try:
        return os.tcgetpgrp(0) != os.getpgrp()
    except OSError:
        return False


class TerminalDriver(LinuxDriver):
    """A driver that tracks which frames have reached the terminal.

    It ends each frame with a query for the cursor's position, whose reply confirms the frame. There
    is no other way to tell, since SSH buffers megabytes of output.
    """

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        # Textual's handlers would restart the terminal in the middle of any other code.
        for number in (signal.SIGTSTP, signal.SIGCONT):
            signal.signal(number, signal.SIG_DFL)
        self._repaint_hold: ExitStack | None = None
        self._keyboard = Keyboard()
        self._input_timeout: asyncio.TimerHandle | None = None
        self._reading = self._terminal_replies = False
        self._unconfirmed_frames: deque[_Frame] = deque()
        self._unconfirmed_bytes = 0
        self._next_free_time = 0.0

    @staticmethod
    def of(app: App[Any]) -> "TerminalDriver | None":
        """None for an app that runs without a terminal."""
        return app._driver if isinstance(app._driver, TerminalDriver) else None

    @property
    def is_clear(self) -> bool:
        """Whether all frames have arrived, and the output is within its rate."""
        return (
            not (self._terminal_replies and self._unconfirmed_frames)
            and time.monotonic() >= self._next_free_time
        )

    def write(self, data: str) -> None:
        if not _NEEDLESS_MODE.fullmatch(data):
            size, now = len(data.encode(errors="replace")), time.monotonic()
            free = max(self._next_free_time, now - _BURST_SECONDS) + size / _BYTES_A_SECOND
            self._next_free_time = min(free, now + 1)
            self._unconfirmed_bytes += size
            super().write(data)

    def end_frame(self) -> None:
        """Send the query whose reply confirms that all output before it has arrived."""
        if (
            self._reading
            and self._unconfirmed_bytes
            and (self._terminal_replies or not self._unconfirmed_frames)
        ):
            self.write(_CURSOR_QUERY)
            self._unconfirmed_frames.append(_Frame(time.monotonic(), self._unconfirmed_bytes))
            self._unconfirmed_bytes = 0
            self._pace()

    def start_application_mode(self) -> None:
        while in_background():
            time.sleep(0.05)  # Lets a pending signal's handler run, as after `kill %1`.
            if in_background():
                os.killpg(0, signal.SIGTTOU)
        self._reading = True
        super().start_application_mode()  # type: ignore[no-untyped-call]
        self._loop.add_reader(self.fileno, self._read)
        self._loop.add_signal_handler(signal.SIGTSTP, self._app.action_suspend_process)
        # Handled on the event loop, resizes stay in order and always wake the loop.
        if callable(resized := signal.getsignal(signal.SIGWINCH)):
            self._loop.add_signal_handler(signal.SIGWINCH, resized, signal.SIGWINCH, None)
        self.end_frame()

    def run_input_thread(self) -> None:
        """Do nothing: the event loop reads the input instead, which needs no polling."""

    def disable_input(self) -> None:
        """Wait for the replies that are still due, or they would appear at the shell's prompt."""
        if self._reading:
            self._disable_mouse_support()
            self.end_frame()
            self._reading = False
            self._loop.remove_reader(self.fileno)
            self._loop.remove_signal_handler(signal.SIGTSTP)
            while self._unconfirmed_frames:
                # A terminal that has never answered may never do so, and gets less time.
                left = self._unconfirmed_frames[-1].sent - time.monotonic()
                left += _REPLY_TIMEOUT_SECONDS if self._terminal_replies else 1.0
                if left <= 0 or not select.select([self.fileno], [], [], left)[0]:
                    break
                self._read()
            self._unconfirmed_frames.clear()
            self._pace()
        super().disable_input()

    def _get_terminal_size(self) -> tuple[int, int]:
        # Ignore the variables COLUMNS and LINES, which a resize does not update.
        columns, lines = os.get_terminal_size(self.fileno)
        return columns or 80, lines or 24

    def _read(self) -> None:
        data = b""
        with suppress(OSError):
            data = os.read(self.fileno, 4096)
        if not data:
            # The terminal is gone, and under some shells no signal says so.
            signal.raise_signal(signal.SIGHUP)
        if self._input_timeout is not None:
            self._input_timeout.cancel()
        self._dispatch(self._keyboard.feed(data))
        if (timeout := self._keyboard.timeout) is not None:
            self._input_timeout = self._loop.call_later(
                timeout, self._dispatch, self._keyboard.flush()
            )

    def _dispatch(self, messages: Iterable[Message]) -> None:
        for message in messages:
            if isinstance(message, events.CursorPosition):
                self._terminal_replies = True
                if self._unconfirmed_frames:
                    self._unconfirmed_frames.popleft()
            elif self._reading:
                self._forget_lost_queries()
                self.process_message(message)
        self._pace()

    def _pace(self) -> None:
        """Suspend repaints while at least two frames, and a packet of bytes, are unconfirmed."""
        frames = self._unconfirmed_frames
        full = len(frames) > 1 and sum(frame.size for frame in frames) >= _PACKET_BYTES
        if full and self._repaint_hold is None:
            self._repaint_hold = ExitStack()
            self._repaint_hold.enter_context(self._app.batch_update())
        elif not full and self._repaint_hold is not None:
            self._repaint_hold.close()
            self._repaint_hold = None
            for screen in self._app.screen_stack:
                screen.check_idle()

    def _forget_lost_queries(self) -> None:
        """Give up on replies that are long overdue. Input has just arrived, so they were lost."""
        frames = self._unconfirmed_frames
        if (
            self._terminal_replies
            and frames
            and time.monotonic() > frames[-1].sent + _REPLY_TIMEOUT_SECONDS
        ):
            frames.clear()
