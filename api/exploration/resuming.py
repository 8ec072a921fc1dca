"""Saves explorations when the user leaves them, so that `rlx --resume` can reopen them."""

import os
import re
from collections import defaultdict
from datetime import UTC, datetime
from pathlib import Path

from platformdirs import user_state_path

from rlx.exploration.exploration import Exploration
from rlx.exploration.saving import SUFFIX, save
from rlx.solvers.support.errors import InputError

KEPT = 21
"""The most files kept from one launch of the explorer: 20 to undo, and the current one."""
LAUNCHES = 20
"""How many launches keep their files. Counting by launch stops a busy one evicting the rest."""

_LAUNCH = os.urandom(4).hex()
_LOCK_TIMEOUT_SECONDS = 5


def resumable_explorations() -> list[Path]:
    """The paths of the explorations that can be resumed, the newest first."""
    return sorted(user_state_path("rlx").glob(f"left-*{SUFFIX}"), reverse=True)


def latest() -> Path:
    found = resumable_explorations()
    if not found:
        raise InputError("There is no exploration to resume.")
    return found[0]


def leave(exploration: Exploration) -> None:
    """Save the exploration for `--resume`, named by time, launch, model and step."""
    folder = user_state_path("rlx")
    model = re.sub(r"\W+", "_", Path(exploration.source.spec).name[:30], flags=re.ASCII)
    name = f"left-{datetime.now(UTC):%Y%m%dT%H%M%S.%fZ}-{_LAUNCH}-{model}-t{exploration.t}"
    if not exploration.lock.acquire(timeout=_LOCK_TIMEOUT_SECONDS):
        raise InputError("A step did not end.")
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        save(exploration, folder / (name + SUFFIX))
        _forget_the_oldest()
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}.") from error
    finally:
        exploration.lock.release()


def _forget_the_oldest() -> None:
    launches: dict[tuple[str, ...], list[Path]] = defaultdict(list)
    for path in resumable_explorations():
        launches[tuple(path.stem.split("-")[2:3])].append(path)
    for age, paths in enumerate(launches.values()):
        for path in paths[KEPT if age < LAUNCHES else 0 :]:
            path.unlink(missing_ok=True)
