"""An exploration as one versioned file, which reopens at the same step with the same numbers."""

import os
import zipfile
import zlib
from collections.abc import Collection
from pathlib import Path

from rlx.exploration.archive import read_archive, write_archive
from rlx.exploration.exploration import MOST_RUNS, Exploration
from rlx.exploration.migration import current_model, run_from_1, source_from_2
from rlx.exploration.source import ModelSource
from rlx.exploration.stored_model import restored, stored
from rlx.exploration.stored_run import restored_run, run_of, stored_run
from rlx.export.files import atomic_file
from rlx.instances.builtin import build, read_spec
from rlx.instances.loading import OPTIONS
from rlx.solvers.methods import METHODS
from rlx.solvers.methods.absent import Absent
from rlx.solvers.methods.method import Method
from rlx.solvers.running.config import STEPS
from rlx.solvers.support.errors import InputError, RlxError

SUFFIX = ".rlx"
FORMAT, VERSION = "rlx exploration", 3

_LARGEST_STORED_BUILT_IN = 1_000_000
"""A built-in model with more transitions than this is not stored, but rebuilt on opening."""


def is_saved(path: str | Path) -> bool:
    return str(path).lower().endswith(SUFFIX)


def save(exploration: Exploration, path: str | Path, overwrite: bool = False) -> None:
    if not is_saved(path):
        raise InputError(f"End the name in {SUFFIX}, which is how rlx knows a saved exploration.")
    source = exploration.source
    rebuilt = source.family and source.base.dynamics.edges.total > _LARGEST_STORED_BUILT_IN
    with exploration.lock, atomic_file(path, overwrite) as stream:
        document = {
            "format": FORMAT,
            "version": VERSION,
            "spec": source.spec,
            "options": dict(source.options),
            "model": None if rebuilt else stored(source.base),
            "t": exploration.t,
            "runs": [stored_run(run) for run in exploration.runs],
        }
        write_archive(document, stream)


def reopen(path: str | Path, own: Collection[Method] = ()) -> Exploration:
    """Read a saved exploration. `own` supplies the code of any users' methods that it names."""
    try:
        document = read_archive(Path(path).expanduser())
        if document["format"] != FORMAT:
            raise ValueError("it holds something else")
        if (version := document["version"]) not in range(1, VERSION + 1):
            raise InputError(
                f"{path} has format version {version}, and this rlx reads up to version "
                f"{VERSION}. Open it with a newer rlx."
            )
        spec, t = str(document["spec"]), STEPS.parse(document["t"])
        fields, runs = document["model"], document["runs"]
        base = restored(current_model(fields, version)) if fields else build(spec)
        spec = spec if base.is_built_in else _model_path(path, spec)
        source = ModelSource(spec, dict(document["options"]), base)
        if source.options.keys() - set(OPTIONS):
            raise ValueError("it has an unknown option")
        if version == 2 and base.groups:
            source = source_from_2(source)
        if base.is_built_in:
            read_spec(spec)
        if len(runs) > MOST_RUNS:
            raise ValueError("it holds too many runs")
        code = _matched({str(each["method"]) for each in runs} - METHODS.keys(), own)
        if version == 1:
            runs = [run_from_1(each, source.model, code) for each in runs]
        timelines = [restored_run(each, run_of(each, source.model, code), t) for each in runs]
        if not timelines:
            return Exploration.begin(source, start=source.model.is_built_in)
        return Exploration(source, timelines)
    except RlxError:
        raise
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error
    except (
        *(ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RuntimeError),
        *(EOFError, MemoryError, zipfile.BadZipFile, zlib.error),
    ) as error:
        raise InputError(f"{path} is not a whole saved exploration: {error}.") from error


def _matched(names: set[str], own: Collection[Method]) -> dict[str, Method]:
    """The code for each saved `file.py:Name`. The file may have been moved or renamed since."""
    code: dict[str, Method] = {}
    supplied = [each for each in own if not isinstance(each, Absent)]
    for key in (str, lambda name: Path(name).name, lambda name: name.rpartition(":")[2]):
        for name in names - code.keys():
            fitting = [each for each in supplied if key(each.name) == key(name)]
            if fitting and sum(key(other) == key(name) for other in names) == 1:
                code[name] = fitting[-1]
    return code


def _model_path(saved: str | Path, spec: str) -> str:
    """The path of the model file `spec` beside the saved file, if it is there; else `spec`.

    The two files may have been moved together, so that copy wins over one in the working folder.
    """
    moved = Path(saved).expanduser().parent / spec
    return str(moved) if moved != Path(spec) and os.path.isfile(moved) else spec  # noqa: PTH113  It never raises.
