"""Runs a screen's computations in order, off the event loop, so that keys never wait for them.

A job is cancelled when it next reports its progress. A user's own method never reports, and may
never return. So each job runs on a thread of its own, which is watched. A job that stays in the
user's code is shown as busy. Cancelling then raises an exception in its thread, and abandons the
thread if that does not end it.
"""

import asyncio
import ctypes
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from contextvars import Context, copy_context
from functools import partial
from pathlib import Path
from queue import Empty, SimpleQueue
from types import FrameType
from typing import Any, NamedTuple

from rlx.solvers.support.progress import Cancelled, listening

_QUIET_SECONDS = 0.25
"""Progress is shown at most this often, and never for a job that takes less."""

Failed = Callable[[BaseException], object]


_INSTALLED = {"site-packages", "dist-packages"}
_TRUSTED = {"rlx", *sys.stdlib_module_names}


class WatchedThread(threading.Thread):
    """A thread that may enter the user's own code, which need neither report nor return."""

    interrupted = False
    _last_seen: tuple[int, int] | None = None

    def blocking_line(self) -> str | None:
        """The line of the user's code that holds this thread up, as in "mine.py, line 7", or None.

        If this thread has not moved since the last call, it may be waiting for a lock that an
        abandoned thread holds, so the stacks of abandoned threads are searched too.
        """
        if (frame := self._frame()) is None:
            return None
        before, self._last_seen = self._last_seen, (id(frame), frame.f_lasti)
        others = threading.enumerate() if before == self._last_seen else []
        abandoned = [
            each for each in others if isinstance(each, WatchedThread) and each.interrupted
        ]
        return next(filter(None, (_users_line(each._frame()) for each in (self, *abandoned))), None)

    def interrupt(self) -> None:
        """Raise Cancelled in this thread. If blocked, it gets that when it next runs Python."""
        self.interrupted = True
        ctypes.pythonapi.PyThreadState_SetAsyncExc(
            ctypes.c_ulong(self.ident or 0), ctypes.py_object(Cancelled)
        )

    def _frame(self) -> FrameType | None:
        return sys._current_frames().get(self.ident or 0)


def _users_line(top: FrameType | None) -> str | None:
    """The innermost line of the stack outside rlx, the standard library and installed packages."""
    for frame, line in traceback.walk_stack(top) if top else ():
        package = str(frame.f_globals.get("__name__")).partition(".")[0]
        file = Path(frame.f_globals.get("__file__") or "")
        if file.name and package not in _TRUSTED and _INSTALLED.isdisjoint(file.parts):
            return f"{file.name}, line {line}"
    return None


class _Job(NamedTuple):
    generation: int
    run: Callable[[], Any]
    then: Callable[[Any], object]
    failed: Failed


class Worker:
    """Jobs run on a thread; `then`, `failed` and `progressed` run on the event loop."""

    def __init__(self, failed: Failed, progressed: Callable[[], None]) -> None:
        self.pending = 0
        self.activity: tuple[str, float | None] | None = None
        """What a slow job last reported."""
        self.stuck = False
        """Whether the job has stayed in the user's code without reporting."""
        self.recover: Callable[[], None] = lambda: None
        """Runs before the next job once a thread is abandoned, to copy what that thread holds."""
        self._failed, self._progressed = failed, progressed
        self._jobs: SimpleQueue[_Job | None] = SimpleQueue()
        self._generation = 0
        """Counts the cancellations. A job of an earlier generation has been cancelled."""
        self._next_report = 0.0
        self._watcher = threading.Thread(target=self._serve, daemon=True)
        self._loop: asyncio.AbstractEventLoop | None = None
        self._context: Context | None = None
        """Callbacks run in the event loop's context, in which Textual finds its app."""
        self._closed = self._abandoned = False

    def submit(
        self, job: Callable[[], Any], then: Callable[[Any], object], failed: Failed | None = None
    ) -> None:
        if self._loop is None:
            self._loop, self._context = asyncio.get_running_loop(), copy_context()
            self._watcher.start()
        self.pending += 1
        self._jobs.put(_Job(self._generation, job, then, failed or self._failed))

    def cancel(self) -> None:
        """Stop the running job, and drop those that wait."""
        self._generation += 1

    def wait(self, seconds: float) -> None:
        """Block until the jobs so far have run, unless they are slow."""
        if self.pending and self.activity is None:
            reached = threading.Event()
            self.submit(reached.set, lambda _: None)
            reached.wait(seconds)

    def close(self, seconds: float = 0) -> None:
        """After this nothing is called back. It waits this long for the running job to stop."""
        self._closed = True
        self.cancel()
        self._jobs.put(None)
        if self._watcher.is_alive():
            self._watcher.join(seconds)

    def _serve(self) -> None:
        # Cancelled jobs end together, so that none of them undoes a key that is pressed meanwhile.
        ended: list[Callable[[], object]] = []
        while (job := self._jobs.get()) is not None:
            if ended and job.generation == self._generation:
                self._post(self._finish, ended)
                ended = []
            ended.append(self._watched(job))
            self.stuck = False
            if job.generation == self._generation or self._jobs.empty():
                self._post(self._finish, ended)
                ended = []
        self._recover()

    def _watched(self, job: _Job) -> Callable[[], object]:
        """Run the job, and return the callback that tells how it ended."""
        outcomes: SimpleQueue[Callable[[], object]] = SimpleQueue()
        thread = WatchedThread(target=self._run, args=(job, outcomes.put), daemon=True)
        self._next_report = time.monotonic() + _QUIET_SECONDS
        thread.start()
        while thread.is_alive() or not outcomes.empty():
            with suppress(Empty):
                return outcomes.get(timeout=_QUIET_SECONDS)
            silent = time.monotonic() > self._next_report + _QUIET_SECONDS
            if not silent or (line := thread.blocking_line()) is None:
                continue
            if job.generation == self._generation:
                self.stuck, self.activity = True, (f"Busy in {line}", None)
                self._post(self._progressed)
                continue
            already_interrupted = thread.interrupted
            thread.interrupt()
            if already_interrupted:
                self._abandoned = True
                break
        return partial(job.failed, Cancelled())

    def _run(self, job: _Job, tell: Callable[[Callable[[], object]], None]) -> None:
        with listening(partial(self._listen, job)):
            try:
                self._listen(job, "", None)
                self._recover()
                tell(partial(job.then, job.run()))
            except BaseException as error:
                tell(partial(job.failed, error))

    def _recover(self) -> None:
        if self._abandoned:
            self.recover()
            self._abandoned = False

    def _listen(self, job: _Job, task: str, fraction: float | None) -> None:
        if job.generation != self._generation:
            raise Cancelled
        if time.monotonic() >= self._next_report:
            self._next_report = time.monotonic() + _QUIET_SECONDS
            self.stuck, self.activity = False, (task, fraction)
            self._post(self._progressed)

    def _finish(self, outcomes: list[Callable[[], object]]) -> None:
        self.activity = None
        for outcome in outcomes:
            self.pending -= 1
            outcome()
        self._progressed()

    def _post(self, callback: Callable[..., None], *arguments: Any) -> None:
        def deliver() -> None:
            if not self._closed:
                callback(*arguments)

        assert self._loop is not None
        with suppress(RuntimeError):  # The app has quit.
            self._loop.call_soon_threadsafe(deliver, context=self._context)
