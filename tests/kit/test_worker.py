import asyncio
import threading

import pytest
from driving import drive, settle

from rlx.solvers.support.progress import Cancelled, report
from rlx.tui.app import ExplorerApp
from rlx.tui.kit.worker import Worker


def heard_after(interruption):
    """What comes back from an endless job, and from one queued after it."""

    async def session():
        heard, started = [], threading.Event()

        def endless():
            while True:
                started.set()
                report("Working")

        def failed(error):
            # A report on the event loop must not reach the worker's listener, which would cancel.
            report("Showing")
            heard.append(type(error))

        worker, before = Worker(failed, lambda: None), set(threading.enumerate())
        worker.submit(endless, heard.append)
        worker.submit(lambda: 1, heard.append)
        (thread,) = set(threading.enumerate()) - before
        started.wait()
        interruption(worker)
        while worker.pending and thread.is_alive():
            await asyncio.sleep(0.01)
        await asyncio.sleep(0)
        worker.close()
        return heard

    return asyncio.run(session())


def test_cancelling_stops_the_job_and_drops_the_next():
    assert heard_after(Worker.cancel) == [Cancelled, Cancelled]


def test_cancelled_jobs_end_together_before_the_screen_shows_it():
    async def session():
        events, cancelled = [], threading.Event()
        worker = Worker(lambda error: events.append("failed"), lambda: events.append("shown"))
        for _ in range(3):
            worker.submit(lambda: (cancelled.wait(), report("Working")), events.append)
        worker.cancel()
        cancelled.set()
        while worker.pending:
            await asyncio.sleep(0.01)
        worker.close()
        return events

    assert asyncio.run(session()) == ["failed", "failed", "failed", "shown"]


def test_a_closed_worker_calls_nothing_back():
    assert heard_after(Worker.close) == []


def test_a_failing_callback_is_not_swallowed():
    async def script(pilot):
        pilot.app.page.worker.submit(lambda: 0, lambda zero: 1 / zero)
        await settle(pilot)

    with pytest.raises(AssertionError, match="ZeroDivisionError"):
        drive(ExplorerApp(), script)
