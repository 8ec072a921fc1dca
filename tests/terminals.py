"""Runs programs on a real pseudo-terminal, with an emulator at its other end."""

import fcntl
import os
import re
import select
import signal
import struct
import subprocess
import termios
import threading
import time
from contextlib import suppress

import psutil
import pyte
from processes import RLX, wait_for

UP, DOWN, RIGHT, LEFT, HOME = (f"\x1b[{letter}" for letter in "ABCDH")
ESCAPE = "\x1b"


class _Screen(pyte.Screen):
    def report_device_status(self, mode=0, **_):
        super().report_device_status(mode)

    def select_graphic_rendition(self, *attributes, **_):
        super().select_graphic_rendition(*attributes)


class Terminal:
    """`rate` limits the bytes a second that reach the screen. The rest wait in a buffer without
    end, as they do in SSH and the network. `delay` holds back the terminal's own answers."""

    def __init__(self, *command, size=(80, 24), env=None, cwd=None, answers=True, delay=0):
        self.rate, self.answers, self.stalled, self._delay = None, answers, False, delay
        self.output, self.backlog, self.greatest_backlog = bytearray(), bytearray(), 0
        self._screen, self._lock = _Screen(*size), threading.Lock()
        self._screen.write_process_input = self._answer
        self._stream = pyte.ByteStream(self._screen)
        self._master, self._slave = os.openpty()
        self._settings = termios.tcgetattr(self._slave)
        self.resize(*size)
        environment = {**os.environ, "LANG": "C.UTF-8", "LC_ALL": None, "LC_CTYPE": None}
        environment |= {"TMUX": None, **(env or {})}
        self.process = subprocess.Popen(
            command,
            stdin=self._slave,
            stdout=self._slave,
            stderr=self._slave,
            cwd=cwd,
            env={name: str(value) for name, value in environment.items() if value is not None},
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
        self._connected = True
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    @property
    def text(self):
        with self._lock:
            return "\n".join(line.rstrip() for line in self._screen.display)

    @property
    def t(self):
        """The step on the status line."""
        found = re.search(r"^ t = (\d+) ", self.text, re.MULTILINE)
        return int(found[1]) if found else -1

    @property
    def largest_frame(self):
        """In bytes; rlx ends each frame by asking where the cursor is."""
        return max(map(len, bytes(self.output).split(b"\x1b[6n")))

    def send(self, keys):
        data = keys if isinstance(keys, bytes) else keys.encode()
        while data:
            data = data[os.write(self._master, data) :]

    def until(self, condition, seconds=90):
        return wait_for(condition, seconds, lambda: f"a change to\n{self.text}")

    def shows(self, *texts):
        self.until(lambda: all(text in self.text for text in texts))

    def reaches(self, t):
        self.until(lambda: self.t == t)

    def press(self, keys, *texts):
        self.send(keys)
        self.shows(*texts)

    def place_of(self, text):
        """The column and the row, from 1, at which `text` starts."""
        self.shows(text)
        above = self.text.partition(text)[0].split("\n")
        return len(above[-1]) + 1, len(above)

    def resize(self, columns, rows):
        with self._lock:
            self._screen.resize(rows, columns)
        fcntl.ioctl(self._master, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))

    def status(self):
        """Wait for the end, and for all that was written to arrive."""
        self.until(lambda: self.process.poll() is not None)
        if self._connected and not self.stalled:
            os.write(self._slave, b"\0")
            self.until(lambda: self.output.endswith(b"\0"))
        return self.process.returncode

    def check_restored(self):
        """The settings and modes are as at the start, and a shell would find nothing typed."""
        assert termios.tcgetattr(self._slave) == self._settings
        modes = dict(re.findall(rb"\x1b\[\?(\d+)([hl])", self.output))
        assert {mode for mode, state in modes.items() if state == b"h"} <= {b"7", b"25"}
        assert b"l" not in (modes.get(b"7"), modes.get(b"25"))
        time.sleep(self._delay)
        self.send("\n")
        assert os.read(self._slave, 4096) == b"\n"

    def hang_up(self):
        if self._connected:
            self._connected = False
            self._reader.join()
            os.close(self._master)
            os.close(self._slave)

    def close(self):
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        self.hang_up()

    def _answer(self, reply):
        def send():
            if self._connected:
                with suppress(OSError):
                    self.send(reply)

        if self.answers:
            threading.Timer(self._delay, send).start() if self._delay else send()

    def _read(self):
        before = time.monotonic()
        while self._connected:
            if select.select([] if self.stalled else [self._master], [], [], 0.02)[0]:
                self.backlog += os.read(self._master, 65536)
                self.greatest_backlog = max(self.greatest_backlog, len(self.backlog))
            now = time.monotonic()
            count = len(self.backlog) if self.rate is None else int(self.rate * (now - before))
            arrived, self.backlog, before = bytes(self.backlog[:count]), self.backlog[count:], now
            with self._lock:
                self._stream.feed(arrived)
            self.output += arrived


def braille(text):
    return sum("\u2800" < glyph <= "\u28ff" for glyph in text)


def explorer_command(*words):
    """RLX_UNDER_TEST names another installation."""
    return os.environ.get("RLX_UNDER_TEST", RLX), *words


def start_long_sweep(rlx, parent):
    """Set two workers going from the Sweep view, and return every process below `parent`."""
    rlx.press("44", "Error of")
    rlx.press("p" + HOME + DOWN * 6 + "2\r" + UP + "900000\r", "900000")
    rlx.until(lambda: sweep_workers(parent) == 2)
    return parent.children(recursive=True)


def sweep_workers(parent):
    with suppress(psutil.Error):
        return sum("popen_loky" in " ".join(each.cmdline()) for each in parent.children(True))
