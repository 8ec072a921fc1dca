"""Opens the explorer, and keeps what it held when it ends."""

import asyncio
import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NoReturn

from rlx.exploration.exploration import Exploration
from rlx.exploration.resuming import leave
from rlx.exploration.saving import is_saved, reopen
from rlx.exploration.subject import Subject
from rlx.solvers.errors import RlxError
from rlx.solvers.methods import METHODS
from rlx.solvers.recipe import Recipe
from rlx.tui.explorer.screen import ExplorerScreen
from rlx.tui.kit.shell import Shell


@dataclass(frozen=True)
class Opening:
    """What the command line asks for."""

    spec: str = "chain"
    options: dict[str, Any] = field(default_factory=dict)
    recipe: Recipe = field(default_factory=lambda: Recipe(METHODS["rpg-pd"]))
    steps: int = 0


class ExplorerApp(Shell):
    def __init__(self, opening: Opening | None = None, glyphs: str = "braille") -> None:
        super().__init__(self._make_page, glyphs)
        self.opening = opening or Opening()
        self.refusal: RlxError | None = None
        """Why the first model did not open."""
        self.page: ExplorerScreen | None = None

    def on_load(self) -> None:
        if not self.is_headless:
            loop = asyncio.get_running_loop()
            loop.add_signal_handler(signal.SIGTERM, self._stop, signal.SIGTERM)
            loop.add_signal_handler(signal.SIGINT, self._stop, signal.SIGINT)

    def keep(self) -> str | None:
        """Save the exploration for `--resume`; if that fails, say why."""
        if self.page is None or (exploration := self.page.edits.opened) is None:
            return None
        self.page.worker.cancel()
        if not (self.page.edits.touched or exploration.horizon):
            return None
        try:
            leave(exploration)
        except RlxError as error:
            return f"This exploration could not be kept for --resume. {error}"
        return None

    def _make_page(self) -> ExplorerScreen:
        self.page = ExplorerScreen(self._begin, self._refuse)
        return self.page

    def _begin(self, page: ExplorerScreen) -> None:
        opening = self.opening

        def start(subject: Subject) -> None:
            page.edits.adopt(Exploration.begin(subject, opening.recipe))
            page.edits.exploration.seek(opening.steps)

        if is_saved(opening.spec):
            page.change(lambda: page.edits.adopt(reopen(opening.spec, [opening.recipe.method])))
        else:
            page.files.open(opening.spec, opening.options, start)

    def _refuse(self, error: RlxError) -> None:
        self.refusal = error
        self.exit()

    def _stop(self, number: int) -> None:
        self.exit(return_code=128 + number)


def explore(opening: Opening, glyphs: str, tell: Callable[[str], None]) -> int:
    """Run the explorer on this terminal, and return its exit status."""
    app = ExplorerApp(opening, glyphs)

    def hang_up(*_: object) -> NoReturn:
        # There is no terminal left to restore, and writing to it could block for ever.
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        try:
            app.keep()
        finally:
            os._exit(128 + signal.SIGHUP)

    signal.signal(signal.SIGHUP, hang_up)
    # The worker thread then hands the interpreter over to a key within a millisecond.
    sys.setswitchinterval(0.001)
    try:
        app.run()
    finally:
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        if problem := app.keep():
            with suppress(OSError):
                tell(problem)
    if app.refusal is not None:
        raise app.refusal
    return app.return_code or 0
