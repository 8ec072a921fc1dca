"""Progress reports from long computations, which a listener may show or use to cancel them."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar

Listener = Callable[[str, float | None], None]

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


class Cancelled(BaseException):
    """Raised by a listener to stop the work that reported."""


def report(task: str, fraction: float | None = None) -> None:
    """Say what is being done. Call it only where an exception leaves nothing half changed."""
    listener = _listener.get()
    if listener is not None:
        listener(task, fraction)


@contextmanager
def listening(listener: Listener | None) -> Iterator[None]:
    """Send this thread's reports to `listener`."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def retitled(task: str, fraction: Callable[[], float | None]) -> AbstractContextManager[None]:
    """Within this block, replace each report's title by `task` and its progress by `fraction()`."""
    outer = _listener.get()
    return listening(outer and (lambda part, done: outer(task, fraction())))


def portion(task: str, start: float, end: float) -> AbstractContextManager[None]:
    """Within this block, report as `task`, with progress rescaled to run from `start` to `end`."""
    outer, reached = _listener.get(), start

    def listener(part: str, done: float | None) -> None:
        nonlocal reached
        assert outer is not None
        reached = max(reached, start + (end - start) * (done or 0.0))
        outer(task, reached)

    return listening(outer and listener)
