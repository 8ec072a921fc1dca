"""What workers are sent, and what the runner asks of a pool of them."""

import pickle
import secrets
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from threading import Lock
from typing import Any, Protocol

from rlx.instances.user_imports import Imports
from rlx.solvers.support.errors import InputError, listed
from rlx.solvers.support.parameters import Values

POLL_SECONDS = 0.1
"""How long to wait for workers before reporting progress, which is when work can be cancelled."""

_opening = Lock()


class Work(Protocol):
    """Something to do for many sets of parameter values, such as running a method on a model."""

    @property
    def user_code(self) -> Mapping[str, Any]:
        """The user's own classes and functions that it calls, by name."""

    def __hash__(self) -> int: ...

    def __call__(self, batch: Sequence[Values]) -> list[Any]:
        """A result for each set of values."""


@dataclass(frozen=True)
class Parcel:
    """Pickled work, with the text of the user's files that it needs."""

    key: str
    """Random, so that a worker never reuses work that it cached in an earlier sweep."""
    imports: bytes = field(compare=False, repr=False)
    work: bytes = field(compare=False, repr=False)

    @classmethod
    def of(cls, work: Work) -> "Parcel":
        import cloudpickle

        imports = Imports()
        try:
            for each in work.user_code.values():
                imports.include(cloudpickle.dumps(each))
            return cls(secrets.token_hex(8), pickle.dumps(imports), cloudpickle.dumps(work))
        except (pickle.PicklingError, TypeError) as error:
            names = listed(work.user_code) or "the model"
            raise InputError(f"Cannot send {names} to other processes: {error}.") from error

    def run(self, batch: Sequence[Values]) -> list[Any]:
        with _opening:
            imports, work = _opened(self)
        with imports.in_force():
            return work(batch)


@lru_cache(maxsize=1)
def _opened(parcel: Parcel) -> tuple[Imports, Work]:
    """Unpickle a parcel. It is cached, so that a worker solves a model once for all its batches."""
    imports: Imports = pickle.loads(parcel.imports)
    with imports.in_force():
        return imports, pickle.loads(parcel.work)


class Pool(Protocol):
    def workers(self) -> int:
        """How many batches can run at once just now."""

    def send(self, parcel: Parcel) -> Any:
        """Make the parcel available to the workers, and return a handle to it for `submit`."""

    def submit(self, sent: Any, batch: Sequence[Values]) -> Any:
        """A future of the batch's results."""

    def finished(self, futures: Collection[Any]) -> Iterable[Any]:
        """The futures that have ended. If none has, this first waits for a moment."""
