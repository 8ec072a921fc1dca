"""Runs the Python that a user names as `file.py:name`."""

import importlib
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from rlx.instances.user_imports import Imports
from rlx.solvers.methods.own import OwnMethod
from rlx.solvers.support.errors import InputError, quoted, unknown_name
from rlx.solvers.support.user_code import blamed


class Source(str):
    """A file's text, together with the texts of the user's other files that it imports."""

    imports: Imports | None = None


def read_source(spec: str) -> Source:
    path, _, name = spec.rpartition(":")
    if not path or not name.isidentifier():
        raise InputError(f"Name your own code as file.py:Name, not {quoted(spec)}.")
    with blamed(spec):
        return Source(Path(path).expanduser().read_text(encoding="utf-8-sig"))


def load_object(spec: str, source: str | None = None) -> Any:
    """Run `file.py`, or this text of it, and take its class or function `name`."""
    path, _, name = spec.rpartition(":")
    if not isinstance(source, Source):
        source = read_source(spec) if source is None else Source(source)
    module = ModuleType("rlx_user_code")
    module.__file__ = path
    sys.modules[module.__name__] = module  # Dataclasses look their module up.
    if (folder := str(Path(path).expanduser().resolve().parent)) not in sys.path:
        sys.path.append(folder)  # As a script would, it may import the files beside it.
    imports = source.imports = source.imports or Imports(folder)
    importlib.invalidate_caches()  # A file may have been written within the last instant.
    with blamed(spec), imports.in_force():
        imports.run(source, path, module)
    imports.include(source.encode())
    defined = {key: each for key, each in vars(module).items() if callable(each)}
    if name not in defined:
        raise unknown_name(f"class or function in {path}", name, defined)
    return defined[name]


class FileFunction:
    """The function that `file.py:name` names. A worker process is sent the file's text."""

    def __init__(self, spec: str, source: str | None = None) -> None:
        self._spec, self._source = spec, read_source(spec) if source is None else source
        self._function = load_object(spec, self._source)

    def __reduce__(self) -> tuple[Any, ...]:
        return FileFunction, (self._spec, self._source)

    def __call__(self, *arguments: Any) -> Any:
        return self._function(*arguments)


class FileMethod(OwnMethod):
    """The method that `file.py:Name` names. A worker process is sent the file's text."""

    def __init__(self, spec: str, source: str | None = None) -> None:
        self._source = read_source(spec) if source is None else source
        super().__init__(load_object(spec, self._source), spec)

    def __reduce__(self) -> tuple[Any, ...]:
        return FileMethod, (self.name, self._source)
