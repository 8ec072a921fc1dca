"""Streams an experiment's runs on a thread of its own, so that steps never wait for them."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from rlx.lab.report import Report
from rlx.tui.kit.raster import load_plotext
from rlx.tui.kit.worker import Worker

_REDRAW_SECONDS = 0.25


class Simulator:
    """`changed` and `failed` run on the event loop."""

    def __init__(
        self, changed: Callable[[], object], failed: Callable[[Exception], object]
    ) -> None:
        self.report: Report | None = None
        self._changed, self._failed = changed, failed
        self._reports: Iterator[Report] | None = None
        self._worker = Worker(self._stopped, lambda: None)

    @property
    def running(self) -> bool:
        return self._reports is not None

    def start(self, reports: Iterator[Report]) -> None:
        self.stop()
        self._reports = reports
        self._worker.submit(partial(_first, reports), partial(self._arrived, reports))

    def stop(self) -> None:
        """The last report stays on show, as unfinished, until the next one comes."""
        self._worker.cancel()
        self._reports, self.report = None, self.report and replace(self.report, done=0)

    def close(self) -> None:
        self.stop()
        self._worker.close()

    def _arrived(self, reports: Iterator[Report], report: Report) -> None:
        if reports is not self._reports:
            return
        self.report = report
        # Drawing comes first: beside a busy thread, each call into plotext waits for its turn.
        self._changed()
        if report.done < 1:
            self._worker.submit(partial(_sharpened, reports), partial(self._arrived, reports))
        else:
            self._reports = None

    def _stopped(self, error: BaseException) -> None:
        if isinstance(error, Exception):
            self._reports = None
            self._failed(error)


def _first(reports: Iterator[Report]) -> Report:
    load_plotext()
    return next(reports)


def _sharpened(reports: Iterator[Report]) -> Report:
    due = time.monotonic() + _REDRAW_SECONDS
    return next(each for each in reports if each.done == 1 or time.monotonic() >= due)
