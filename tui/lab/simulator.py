"""Streams an experiment's runs on a thread of its own, so that steps never wait for them."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from rlx.lab.report import Report
from rlx.solvers.support.errors import RlxError
from rlx.tui.kit.raster import load_plotext
from rlx.tui.kit.worker import Worker

_REDRAW_SECONDS = 0.25
"""The charts are redrawn no more often than this, which leaves the time to the runs."""


class SimulatorPane:
    """Holds the newest report. It calls `changed` and `failed` on the event loop."""

    def __init__(
        self, changed: Callable[[], object], failed: Callable[[Exception], object]
    ) -> None:
        self.report: Report | None = None
        self.problem: RlxError | None = None
        """Why there is no report, such as a mistake of the user's learner."""
        self._changed, self._failed = changed, failed
        self._reports: Iterator[Report] | None = None
        self._worker = Worker(self._stopped, lambda: None)

    @property
    def running(self) -> bool:
        return self._reports is not None

    def start(self, reports: Iterator[Report]) -> None:
        self.stop()
        self._reports = reports
        self._fetch(_first_report, reports)

    def stop(self) -> None:
        """Cancel the runs. The last report is kept, marked as unfinished, until the next comes."""
        self._worker.cancel()
        self.problem = None
        self._reports, self.report = None, self.report and replace(self.report, done=0)

    def close(self) -> None:
        self.stop()
        self._worker.close()

    def _fetch(self, take: Callable[[Iterator[Report]], Report], reports: Iterator[Report]) -> None:
        def job() -> Report | RlxError:
            try:
                return take(reports)
            except RlxError as error:
                return error

        self._worker.submit(job, partial(self._arrived, reports))

    def _arrived(self, reports: Iterator[Report], report: Report | RlxError) -> None:
        if reports is not self._reports:
            return
        if isinstance(report, RlxError):
            self._reports, self.report, self.problem = None, None, report
            self._changed()
            return
        self.report = report
        # Draw before fetching more: plotext is slow while it competes with a busy thread.
        self._changed()
        if report.done < 1:
            self._fetch(_report_when_due, reports)
        else:
            self._reports = None

    def _stopped(self, error: BaseException) -> None:
        if isinstance(error, Exception):
            self._reports = None
            self._failed(error)


def _first_report(reports: Iterator[Report]) -> Report:
    load_plotext()
    return next(reports)


def _report_when_due(reports: Iterator[Report]) -> Report:
    due = time.monotonic() + _REDRAW_SECONDS
    return next(each for each in reports if each.done == 1 or time.monotonic() >= due)
