"""Opening, reloading, saving and exporting."""

import os
import re
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from rlx.exploration.resuming import resumable_explorations
from rlx.exploration.saving import SUFFIX, is_saved, reopen, save
from rlx.exploration.source import ModelSource
from rlx.export.table import Result, write_result
from rlx.instances.question import SENSES
from rlx.solvers.criteria import CRITERION_OPTIONS
from rlx.solvers.support.errors import InputError, MissingOption
from rlx.tui.explorer.edits import Edits
from rlx.tui.kit.canvas import Canvas, wrapped
from rlx.tui.kit.dialogs import Chooser, Dialog, Prompt
from rlx.tui.kit.page import Page
from rlx.tui.kit.styles import MUTED

_GYM_ID = re.compile(r"[\w-]+-v\d+(:.*)?")


class FilePicker(Chooser[str]):
    """Lists a folder's files, and also takes a typed path or any other MODEL."""

    def __init__(self, then: Callable[[str], None]) -> None:
        super().__init__("Open a model or a saved exploration", (), then)
        self.verb, self.entry.placeholder = "opens", " type a path"
        self._listed: tuple[str, list[tuple[str, str]]] | None = None

    @property
    def _folder(self) -> str:
        """What has been typed, up to and with its last separator."""
        return self.entry.value[: self.entry.value.rfind(os.sep) + 1]

    def matches(self) -> Sequence[tuple[str, str, str]]:
        typed, folder = self.entry.value, self._folder
        start = typed.removeprefix(folder)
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

    def draw(self, canvas: Canvas) -> None:
        about = "A CSV needs the columns state, action, next_state, probability and reward."
        where = f"In {self._folder or Path.cwd()}"
        lines = [*wrapped(about, canvas.width, MUTED), "", where]
        canvas.write_lines(lines)
        super().draw(canvas.part(0, len(lines)))

    def handle(self, key: str, text: str) -> None:
        if key == "tab" and (matches := self.matches()):
            self._type(matches[self.selected][2])
        else:
            super().handle(key, text)

    def pick(self, value: str) -> None:
        if value.endswith(os.sep):
            folder = os.path.normpath(value)
            self._type("" if folder == os.curdir else folder.rstrip(os.sep) + os.sep)
        else:
            super().pick(os.path.expanduser(value))  # noqa: PTH111  Path would drop a leading ./

    def _type(self, path: str) -> None:
        self.entry.value, self.selected = path, 0
        self.entry.action_end()
        self.picture.redraw()


def _entries(folder: str) -> list[tuple[str, str]]:
    """The (name, kind) of each file in the folder that rlx can read, and then of each subfolder."""
    from rlx.instances.readers.registry import READABLE_SUFFIXES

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


class Files:
    """The actions that read or write a file."""

    def __init__(self, page: Page, edits: Edits) -> None:
        self._page, self._edits = page, edits
        self.browsed = False
        """Whether the user has picked a file here, and not only on the command line."""

    def open(
        self, spec: str, options: dict[str, Any], use: Callable[[ModelSource], str | None]
    ) -> None:
        """Load a model and pass it to `use`. If an option is missing, ask for it and retry."""

        def job() -> str | None:
            try:
                source = ModelSource.open(spec, **options)
            except MissingOption as missing:
                self._page.call_later(ask, missing)
                return None
            return " ".join([*source.notes, use(source) or ""]).strip() or None

        def ask(missing: MissingOption) -> None:
            def retry(answer: dict[str, Any]) -> None:
                if not answer:
                    self._page.say(str(missing), bad=True)
                    return
                if "until" in answer:
                    answer = {"until": [*(options.get("until") or ()), answer["until"]]}
                self.open(spec, options | answer, use)

            self._page.app.push_screen(_question(Path(spec).name, missing, retry))

        self._edits.change(job)

    def export(self, what: str, suggestion: str, result: Callable[[], Result]) -> None:
        def write(path: Path, overwrite: bool) -> None:
            write_result(result(), path, overwrite=overwrite)

        self._page.save_as(f"{what} (.csv or .json)", suggestion, write)

    def action_open(self) -> None:
        self._page.app.push_screen(FilePicker(self._open_any))

    def action_reload(self) -> None:
        def reload(source: ModelSource) -> str:
            self._edits.set_source(source.reloaded())
            return f"Reloaded {source.spec}. U brings the run before back."

        def ask(source: ModelSource) -> None:
            def answered(run: bool) -> None:
                if run:
                    self._edits.change(partial(reload, source))

            where = str(Path(source.spec).expanduser().absolute())
            answers = [("No", "Keep the saved model.", False), ("Yes", f"Run {where}", True)]
            heading = "Run the code that this file names?"
            self._page.app.push_screen(Chooser(heading, answers, answered))

        def job() -> str | None:
            source = self._edits.exploration.source
            if not source.needs_consent:
                return reload(source)
            self._page.call_later(ask, source)
            return None

        self._edits.change(job)

    def action_resume(self) -> None:
        options = [
            (_modified_text(path), path.name, str(path)) for path in resumable_explorations()
        ]
        if not options:
            raise InputError("There is no exploration to resume.")
        self._page.app.push_screen(Chooser("Resume", options, self._open_any))

    def action_save(self) -> None:
        def write(path: Path, overwrite: bool) -> None:
            save(self._edits.exploration, path, overwrite)

        self._page.save_as("this exploration", f"exploration{SUFFIX}", write)

    def action_export_trace(self) -> None:
        self.export("the trace", "trace.csv", lambda: self._edits.exploration.trace())

    def action_export_policy(self) -> None:
        from rlx.export.policy import PolicyTable

        def policy() -> Result:
            exploration = self._edits.exploration
            return PolicyTable(exploration.model, exploration.current.step.iterate.policy)

        self.export("this step's policy", "policy.csv", policy)

    def action_export_model(self) -> None:
        from rlx.export.model import write_model

        def write(path: Path, overwrite: bool) -> None:
            write_model(self._edits.exploration.model, path, overwrite=overwrite)

        self._page.save_as("the model as an edge list", "model.csv", write)

    def _open_any(self, spec: str) -> None:
        self.browsed = True
        if is_saved(spec):
            self._edits.change(partial(self._reopen, spec))
        else:
            self.open(spec, {}, self._edits.set_source)

    def _reopen(self, path: str) -> str | None:
        return self._edits.switch_to(reopen(path, self._edits.own_methods.values()))


def _question(name: str, missing: MissingOption, then: Callable[[dict[str, Any]], None]) -> Dialog:
    """A dialog that asks for the missing option, and passes it to `then` as keywords of `load`."""
    if missing.option in SENSES:
        aims = [(f"{to} {it}", "", {to: it}) for it in missing.choices for to in reversed(SENSES)]
        return Chooser(f"{name} has no reward. What is the objective?", aims, then)
    if missing.option == "until":
        ends: list[tuple[str, str, dict[str, Any]]] = [
            (state, "Episodes end there.", {"until": state}) for state in missing.choices
        ]
        ends.append(("none of these", "The records of a log just stop there.", {"censored": True}))
        return Chooser(f"Where do the episodes of {name} end?", ends, then)
    if missing.option == "log":
        answers = [
            ("Yes", "Each row is one transition that was observed.", {"log": True}),
            ("No", "It is meant as a model. Show what is missing.", {}),
        ]
        return Chooser(f"{name} has no probabilities. Is it a log?", answers, then)
    if missing.choices:
        choices = [(choice, "", {missing.option: choice}) for choice in missing.choices]
        return Chooser(f"Which {missing.option} of {name}?", choices, then)
    if missing.option == "horizon":
        asked, suggestion = CRITERION_OPTIONS["horizon"], ""
        heading, about = f"{name} depends on the step. What is the horizon?", asked.help
    else:
        asked, suggestion = CRITERION_OPTIONS["gamma"], "0.9"
        heading = f"The discount γ for {name}"
        about = f"{asked.help} For a horizon or the long-run average, open the model and press p."
    return Prompt(heading, about, lambda text: {asked.name: asked.parse(text)}, then, suggestion)


def _modified_text(path: Path) -> str:
    try:
        return time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(path.stat().st_mtime))
    except OSError:
        return "gone"
