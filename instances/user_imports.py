"""Imports the user's own modules afresh each time that their code is loaded.

Python keeps a module for as long as its process lives, under its name alone. So code that is loaded
again would get a stale version of a file, or another folder's file of the same name. Here each load
has its own `Imports`, which reads each file once, and carries the text to worker processes.
"""

import builtins
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

_STANDARD = str(Path(os.__file__).parent) + os.sep
_INSTALLED = {"site-packages", "dist-packages"}

_in_force: ContextVar["Imports | None"] = ContextVar("imports", default=None)
_installed_modules: dict[str, ModuleType] = {}
"""The entries of `sys.modules` that an `Imports` has put there."""


class _File(NamedTuple):
    path: str | None
    """None for a package that is only a folder."""
    text: bytes
    folders: list[str] | None
    """Where a package has its modules."""


class Imports(Loader):
    def __init__(self, folder: str | None = None) -> None:
        """Files in `folder` come before the user's other ones, as those beside a script do."""
        self._folder = folder
        self._files: dict[str, _File] = {}
        self._modules: dict[str, ModuleType] = {}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_modules": {}}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        for name in self._files:
            sys.modules.pop(name, None)  # Whatever a worker has by that name is another file.

    def include(self, text: bytes) -> None:
        """Record the user's already imported modules that `text` or a recorded file mentions."""
        imported = {name: getattr(m, "__spec__", None) for name, m in sys.modules.copy().items()}
        known = {name: spec for name, spec in imported.items() if spec and _is_users(spec)}
        texts = [text, *(each.text for each in self._files.values())]
        for each in texts:
            for name in known.keys() - self._files.keys() - _installed_modules.keys():
                if name.rpartition(".")[2].encode() in each:
                    with suppress(OSError):
                        self._files[name] = _read(known[name])
                        texts.append(self._files[name].text)

    @contextmanager
    def in_force(self) -> Iterator[None]:
        """A context in which `import` gives this load's modules, and none of another load's."""
        if _FINDER not in sys.meta_path:
            sys.meta_path.insert(0, _FINDER)
        for name, module in _installed_modules.copy().items():
            if self._modules.get(name) is not module:
                _installed_modules.pop(name, None)
                sys.modules.pop(name, None)
        _installed_modules.update(self._modules)
        sys.modules.update(self._modules)
        token = _in_force.set(self)
        try:
            yield
        finally:
            _in_force.reset(token)

    def run(self, text: str | bytes, path: str, module: ModuleType) -> None:
        """Run a file's text, routing its imports here, even those inside its functions."""
        vars(module)["__builtins__"] = vars(builtins) | {"__import__": self._import}
        exec(compile(text, path, "exec", dont_inherit=True), vars(module))

    def exec_module(self, module: ModuleType) -> None:
        path, text, _ = self._files[name := module.__name__]
        self.run(text, path or name, module)
        self._modules[name] = _installed_modules[name] = sys.modules[name]

    def spec_of(self, name: str, folders: Sequence[str] | None) -> ModuleSpec | None:
        """The spec of one of the user's modules; None for any other, which Python then imports."""
        if name not in self._files:
            found = (f.find_spec(name, folders) for f in sys.meta_path if f is not _FINDER)
            usual = next(filter(None, found), None)
            if self._folder and folders is None and (usual is None or _is_users(usual)):
                usual = PathFinder.find_spec(name, [self._folder]) or usual
            if usual is None or not _is_users(usual):
                return None
            self._files[name] = _read(usual)
        path, _, inner = self._files[name]
        spec = ModuleSpec(name, self, origin=path)
        spec.has_location, spec.submodule_search_locations = path is not None, inner
        return spec

    def _import(self, *arguments: Any, **options: Any) -> ModuleType:
        with self.in_force():
            return builtins.__import__(*arguments, **options)


class _Finder(MetaPathFinder):
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        imports = _in_force.get()
        return None if imports is None else imports.spec_of(name, path)


_FINDER = _Finder()


def _is_users(spec: ModuleSpec) -> bool:
    """Whether the module is Python source that neither came with Python nor was installed."""
    if spec.name.partition(".")[0] in ("rlx", "__main__"):
        return False
    if spec.origin is not None and not spec.origin.endswith(".py"):
        return False
    place = spec.origin or next(iter(spec.submodule_search_locations or ()), "")
    installed = place.startswith(_STANDARD) or not _INSTALLED.isdisjoint(Path(place).parts)
    return bool(place) and not installed


def _read(spec: ModuleSpec) -> _File:
    folders = spec.submodule_search_locations
    text = Path(spec.origin).read_bytes() if spec.origin else b""
    return _File(spec.origin, text, None if folders is None else list(folders))
