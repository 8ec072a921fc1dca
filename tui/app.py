"""Runs the explorer on a terminal, and saves the user's work for `--resume` when it ends."""

import asyncio
import gc
import io
import os
import signal
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any, NoReturn

from rlx.exploration.exploration import Exploration
from rlx.exploration.saving import is_saved, reopen
from rlx.exploration.source import ModelSource
from rlx.solvers.methods.method import Method
from rlx.solvers.running.config import RunConfig
from rlx.solvers.support.errors import RlxError
from rlx.tui.explorer.screen import ExplorerScreen
from rlx.tui.hooks.terminal import in_background
from rlx.tui.kit.failures import unexpected
from rlx.tui.kit.shell import Shell

if TYPE_CHECKING:
    from rlx.tui.tours.tour import Tour

_STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGQUIT)
_SECONDS_FOR_A_SMALL_MODEL = 0.08
"""The first frame waits this long for the model, so that a small one appears whole at once."""
_SECONDS_TO_CANCEL, _SECONDS_TO_RESTORE = 3, 8
"""At the end, the longest waits for a running job to stop and for the terminal to be restored."""


@dataclass(frozen=True)
class Opening:
    """What the command line asks for."""

    spec: str = "chain"
    options: dict[str, Any] = field(default_factory=dict)
    config: RunConfig = field(default_factory=RunConfig.open)
    steps: int = 0
    further_methods: tuple[Method, ...] = ()
    """The user's other methods, for a saved exploration that compares several of them."""
    tours: Callable[[], Sequence["Tour"]] = tuple
    """Reads the tours on offer, when they are first asked for."""
    tour: "Tour | None" = None
    """A tour to start at once."""

    @property
    def asks_for_run(self) -> bool:
        """Whether any option concerns a run. Without one, a user's own model opens on Answer."""
        config = self.config
        given = any(value is not None for value in config.given.values())
        is_default = replace(config, given={}) == RunConfig.open() and config.method_is_open
        return bool(self.steps or given or not is_default)


class ExplorerApp(Shell):
    def __init__(self, opening: Opening | None = None, glyphs: str = "braille") -> None:
        super().__init__(self._make_page, glyphs)
        self.opening = opening or Opening()
        self.refusal: RlxError | None = None
        """Why the first model did not open."""
        self.page: ExplorerScreen | None = None

    def exit(self, *arguments: Any, **options: Any) -> None:
        # Let steps that were requested just before quitting finish, so that they are saved too.
        if self.page is not None:
            self.page.worker.wait(1.0)
        super().exit(*arguments, **options)

    def keep(self, unasked: bool) -> str | None:
        """Save the user's work for `--resume`; if that fails, say why.

        `unasked` is true if the user did not choose to quit. Otherwise an exploration that was
        never stepped or changed is not saved, so that `--resume` finds the last real work.
        """
        if self.page is None or not (unasked or self.page.edits.has_unsaved_work):
            return None
        self.page.worker.close(_SECONDS_TO_CANCEL)
        try:
            self.page.edits.keep_all_for_resume(even_untouched=unasked)
        except Exception as error:
            cause = error if isinstance(error, RlxError) else repr(error)
            return f"This exploration could not be kept for --resume. {cause}"
        return None

    def _make_page(self) -> ExplorerScreen:
        self.page = ExplorerScreen(self._begin, self._refuse, self.opening.tours)
        self.page.worker.recover = self.page.edits.recover
        return self.page

    def _begin(self, page: ExplorerScreen) -> None:
        opening = self.opening

        def start(source: ModelSource) -> None:
            wanted = source.model.is_built_in or opening.asks_for_run
            page.edits.adopt(Exploration.begin(source, opening.config, start=wanted))
            if opening.steps:
                page.edits.exploration.seek(opening.steps)

        if opening.tour is not None:
            page.guide.start(opening.tour)
        elif is_saved(opening.spec):
            own = *opening.further_methods, opening.config.method
            page.change(lambda: page.edits.switch_to(reopen(opening.spec, own)))
        else:
            page.files.open(opening.spec, opening.options, start)
        page.present_early(_SECONDS_FOR_A_SMALL_MODEL)
        page.call_after_refresh(_collect_garbage_again)
        page.call_after_refresh(threading.Thread(target=page.load_ahead, daemon=True).start)

    def _refuse(self, error: RlxError) -> None:
        self.refusal = error
        self.exit()


def explore(opening: Opening, glyphs: str, print_message: Callable[[str], None]) -> int:
    """Run the explorer on this terminal, and return its exit status."""
    app = ExplorerApp(opening, glyphs)
    _end_on_signals(app)
    # The worker thread then releases the GIL within a millisecond, so keys are handled promptly.
    sys.setswitchinterval(0.001)
    if glyphs != "ascii" and isinstance(sys.stderr, io.TextIOWrapper):
        sys.stderr.reconfigure(encoding="utf-8", errors="replace")
    try:
        app.run()
    finally:
        _ignore_signals()
        problem = app.keep(unasked=bool(app.return_code))
        with suppress(OSError):
            for line in "".join([*unexpected, problem or ""]).splitlines():
                print_message(line)
    if app.refusal is not None:
        raise app.refusal
    return app.return_code or 0


def _collect_garbage_again() -> None:
    if not gc.isenabled():
        # Without the freeze, each full collection would scan every imported object and delay keys.
        gc.freeze()
        gc.enable()


def _end_on_signals(app: ExplorerApp) -> None:
    def exit_at_once(status: int, *_: object) -> NoReturn:
        """Save and exit without restoring the terminal, since writing to it could block."""
        _ignore_signals()
        try:
            app.keep(unasked=True)
        finally:
            os._exit(status)

    def stop(number: int, _: object) -> None:
        if in_background():
            exit_at_once(128 + number)
        signal.signal(signal.SIGALRM, partial(exit_at_once, 128 + number))
        signal.alarm(_SECONDS_TO_RESTORE)
        try:
            loop = asyncio.get_running_loop()
        except RuntimeError:
            raise SystemExit(128 + number) from None
        loop.call_soon_threadsafe(partial(app.exit, return_code=128 + number))

    signal.signal(signal.SIGHUP, partial(exit_at_once, 128 + signal.SIGHUP))
    for number in _STOP_SIGNALS:
        signal.signal(number, stop)


def _ignore_signals() -> None:
    """Ignore the signals that end the program, so that none interrupts saving."""
    for number in (signal.SIGHUP, signal.SIGALRM, *_STOP_SIGNALS):
        signal.signal(number, signal.SIG_IGN)
