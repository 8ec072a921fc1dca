"""A file picker that also takes a typed path, or any other MODEL."""

import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path

from rlx.exploration.saving import SUFFIX
from rlx.instances.loading import READABLE_SUFFIXES
from rlx.tui.kit.dialogs import Chooser

_GYM_ID = re.compile(r"[\w-]+-v\d+(:.*)?")


class FilePicker(Chooser[str]):
    def __init__(self, then: Callable[[str], None]) -> None:
        super().__init__("Open a model or a saved exploration", (), then)
        self.keys_note = "enter opens · esc cancels"
        self._listed: tuple[str, list[tuple[str, str]]] | None = None

    def matches(self) -> Sequence[tuple[str, str, str]]:
        typed = self.entry.value
        start = typed.rpartition(os.sep)[2]
        folder = typed.removesuffix(start)
        if self._listed is None or self._listed[0] != folder:
            self._listed = folder, _entries(folder)
        found = [
            (name, kind, folder + name)
            for name, kind in self._listed[1]
            if start.casefold() in name.casefold()
            and (start[:1] == "." or name[0] != "." or name == "../")
        ]
        found.sort(key=lambda option: option[0] != start)
        as_typed = [(typed, "as typed: a path, a built-in, or gym:ID", typed)]
        if not found and _GYM_ID.fullmatch(typed):
            found = [(f"gym:{typed}", "Gymnasium's environment", f"gym:{typed}")]
        return found + as_typed * bool(start and (not found or found[0][0] != start))

    def pick(self, value: str) -> None:
        if value.endswith(os.sep):
            folder = os.path.normpath(value)
            self.entry.value = "" if folder == os.curdir else folder.rstrip(os.sep) + os.sep
            self.entry.action_end()
            self.selected = 0
            self.picture.redraw()
        else:
            super().pick(os.path.expanduser(value))  # noqa: PTH111  Path would drop a leading ./


def _entries(folder: str) -> list[tuple[str, str]]:
    """Files that rlx reads, then folders."""
    files, folders = [], [(os.pardir + os.sep, "folder")]
    try:
        for entry in sorted(os.scandir(Path(folder).expanduser()), key=lambda each: each.name):
            if entry.is_dir():
                folders.append((entry.name + os.sep, "folder"))
            elif entry.name.lower().endswith((*READABLE_SUFFIXES, SUFFIX)):
                files.append((entry.name, ""))
    except (OSError, RuntimeError, ValueError):
        return []
    return files + folders
