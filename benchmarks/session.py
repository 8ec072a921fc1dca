"""A program on a 120×40 pseudo-terminal. Its output is searched, not emulated, which is cheaper."""

import base64
import os
import pty
import re
import select
import signal
import termios
import time
from collections.abc import Mapping, Sequence

_QUESTION = b"\x1b[6n"


class Session:
    def __init__(self, command: Sequence[str], environment: Mapping[str, str]) -> None:
        self._output, self._mark = bytearray(), 0
        self._began = time.perf_counter()
        self.pid, self._terminal = pty.fork()
        if not self.pid:
            termios.tcsetwinsize(0, (40, 120))
            os.execve(command[0], list(command), environment)
        self._running = True

    @property
    def clipboard(self) -> str:
        return base64.b64decode(re.findall(rb"\x1b\]52;c;(.*?)\a", self._output)[-1]).decode()

    def wait_for(self, pattern: str) -> float:
        """Seconds from the last key, or the start, until output after it matches."""
        while not re.search(pattern.encode(), self._output[self._mark :]):
            if not self._read(600):
                raise TimeoutError(f"{pattern} never came")
        return time.perf_counter() - self._began

    def press(self, keys: str, answer: str) -> float:
        self._mark, self._began = len(self._output), time.perf_counter()
        os.write(self._terminal, keys.encode())
        return self.wait_for(answer)

    def read_for(self, seconds: float) -> int:
        """The bytes that come in this time."""
        before, end = len(self._output), time.perf_counter() + seconds
        while (left := end - time.perf_counter()) > 0:
            self._read(left)
        return len(self._output) - before

    def peak_memory(self) -> int:
        """End the program, and return the most bytes that it ever held."""
        os.kill(self.pid, signal.SIGKILL)
        self._running = False
        return os.wait4(self.pid, 0)[2].ru_maxrss * 1024

    def close(self) -> None:
        if self._running:
            self.peak_memory()
        os.close(self._terminal)

    def _read(self, seconds: float) -> bool:
        if not select.select([self._terminal], [], [], seconds)[0]:
            return False
        start = max(0, len(self._output) - len(_QUESTION) + 1)
        self._output += os.read(self._terminal, 65536)
        os.write(self._terminal, b"\x1b[1;1R" * self._output.count(_QUESTION, start))
        return True
