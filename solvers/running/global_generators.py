"""Makes a method's draws from `np.random` and `random` depend on the seed and the step alone."""

import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import RLock
from time import monotonic
from typing import Any

import numpy as np

from rlx.solvers.feedback.draws import RandomStreams
from rlx.solvers.methods.method import State
from rlx.solvers.support.progress import report

# ruff: noqa: NPY002  The global generator is the subject here.

_SILENT_SECONDS = 3.0
"""A method that has not returned for this long may hang, so other runs stop waiting for it."""

_lock, _last_call = RLock(), 0.0


@contextmanager
def restoring_generators() -> Iterator[None]:
    """Restores both global generators afterwards. Meanwhile other threads' runs wait."""
    global _lock, _last_call
    while not (lock := _lock).acquire(timeout=0.05):
        report("Waiting for another run")
        if monotonic() > _last_call + _SILENT_SECONDS:
            _lock = RLock()
    _last_call = monotonic()
    numpy_state, python_state = np.random.get_state(legacy=False), random.getstate()
    try:
        yield
    finally:
        np.random.set_state(numpy_state)
        random.setstate(python_state)
        lock.release()


def call_seeded(streams: RandomStreams, function: Callable[..., State], *arguments: Any) -> State:
    """Call a method's `init` or `step`, within `restoring_generators`."""
    global _last_call
    _last_call = monotonic()
    _seed(streams)
    state = function(*arguments)
    if len(streams.seeds.keys) > 1:
        # If the generators have moved on, the method drew from them, and cannot run as a batch.
        following = np.random.random(), random.random()
        _seed(streams)
        streams.seeds.used_by_method |= following != (np.random.random(), random.random())
    return state


def _seed(streams: RandomStreams) -> None:
    # The two are the same Mersenne Twister, but are seeded in different ways.
    np.random.seed(streams.method_seed >> 32)
    random.seed(streams.method_seed)
