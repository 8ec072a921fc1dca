"""A full screen: its keys, footer, messages, help, palette and background work."""

import re
from collections.abc import Callable, Collection, Sequence
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import Any, ClassVar, TypeVar

from rich.console import RenderableType
from textual import events, on
from textual.app import App, ComposeResult
from textual.geometry import Offset
from textual.widget import Widget

from rlx.export.files import FileExists, atomic_file, check_writable
from rlx.solvers.support.errors import InputError
from rlx.solvers.support.progress import Cancelled
from rlx.tui.kit.base_screen import LEAST_WINDOW, BaseScreen
from rlx.tui.kit.canvas import Canvas, Line, Span, line_width, spans, tabulated, wrapped
from rlx.tui.kit.dialogs import Chooser, Prompt, TextDialog
from rlx.tui.kit.failures import explained
from rlx.tui.kit.keys import PAGE_KEYS, Key, key_named
from rlx.tui.kit.pane import Control, Pane
from rlx.tui.kit.styles import ACCENT, BAD, MUTED, STRONG, WARNING
from rlx.tui.kit.worker import Worker

T = TypeVar("T")

_MOST_MESSAGE_ROWS = 5
_MOST_HINTS = 8


class Page(BaseScreen):
    """Subclasses give `body`, `KEYS` with their `action_` methods, and `help_sections`."""

    KEYS: ClassVar[tuple[Key, ...]] = PAGE_KEYS
    SCOPED_CSS = False
    DEFAULT_CSS = """
    Page > #footer { height: 1; }
    .left-out { display: none !important; }
    .enlarged { display: block !important; width: 1fr !important; height: 1fr !important;
                min-height: 0 !important; max-height: 100% !important; }
    """

    def __init__(self) -> None:
        super().__init__()
        self.worker = Worker(partial(self.call_later, self.failed), self.refresh_footer)
        self._saving = self._quitting = False
        self.message = ""
        self._message_style = WARNING
        self._enlarged_ids: Collection[str] | None = None
        self._lit_ids: Collection[str] | None = None
        self._footer = Pane(self._draw_footer, "footer")

    def body(self) -> ComposeResult:
        """Everything above the footer."""
        raise NotImplementedError

    def help_sections(self) -> Sequence[tuple[str, str]]:
        """Headings and texts for help. The first says what the screen means; the keys follow it."""
        return ()

    def keys(self) -> Sequence[Key]:
        """The keys that apply right now; the first match wins."""
        return self.KEYS

    def actors(self) -> Sequence[object]:
        """Where the keys' `action_` methods are looked for."""
        return [self]

    def invitation(self) -> Key | None:
        """A key whose hint stands apart, at the right of the footer, if there is room."""
        return None

    def show_only(self, panes: Collection[str] | None) -> None:
        """Let the panes with these ids fill the page, or with None show all panes again."""
        self._enlarged_ids = panes
        self.arrange_panes()

    def light(self, panes: Collection[str] | None) -> None:
        """Light the frames of the panes with these ids and dim the others; None ends that."""
        self._lit_ids = panes
        self.arrange_panes()

    def enlarged_panes(self) -> Collection[str] | None:
        """The ids of the panes that fill the page, or None if all panes are shown."""
        return self._enlarged_ids

    def arrange_panes(self) -> None:
        """Apply `show_only` and `light` to the panes, which are the pictures inside containers."""
        only, lit = self.enlarged_panes(), self._lit_ids

        def arrange(widget: Widget) -> bool:
            if isinstance(widget, Pane):
                emphasis = None if lit is None else widget.id in lit
                if emphasis != widget.emphasis:
                    widget.emphasis = emphasis
                    widget.redraw()
                shown = widget.id in (only or ())
                widget.set_alone(list(only or ()) == [widget.id])
            else:
                shown = sum(map(arrange, widget.children)) > 0
            widget.set_class(only is not None and shown, "enlarged")
            widget.set_class(only is not None and not shown, "left-out")
            return shown

        for child in self.children:
            if not isinstance(child, Pane):
                arrange(child)

    def compose(self) -> ComposeResult:
        self.fit(self.app.size)
        yield from self.body()
        yield self._footer

    def render(self) -> RenderableType:
        """What lies behind the panes."""
        if not self.has_class("too-small"):
            return super().render()
        sizes = (f"{width}×{height}" for width, height in (self.app.size, LEAST_WINDOW))
        return "The window is too small: {}. rlx needs {}.\nCtrl+C quits.".format(*sizes)

    @on(events.Resize)
    @on(events.DescendantFocus)
    @on(events.ScreenSuspend)
    @on(events.ScreenResume)
    def _keys_may_differ(self) -> None:
        self.refresh_footer()

    def on_unmount(self) -> None:
        self.worker.close()

    def press(self, key: str, text: str) -> None:
        self.message = ""
        if not (isinstance(self.focused, Control) and self.focused.press(key, text)):
            match = next((each for each in self.keys() if each.matches(key, text)), None)
            if match is not None and key != "paste":
                self.perform(match)
        self.refresh_footer()

    def click(self, place: Offset) -> None:
        widget, _ = next(iter(self.get_widgets_at(*place)), (None, None))
        # The previous key or click may have hidden a pane that is still in the layout.
        if isinstance(widget, Pane) and all(each.display for each in widget.ancestors_with_self):
            widget.click(place)
        self.refresh_footer()

    def perform(self, key: Key) -> None:
        name = f"action_{key.action}"
        actor = next(each for each in self.actors() if hasattr(each, name))
        getattr(actor, name)(*key.arguments)

    def say(self, message: str, bad: bool = False) -> None:
        """Show a message in place of the footer until the next key."""
        self.message, self._message_style = message, BAD if bad else WARNING
        self.refresh_footer()

    def work(self, job: Callable[[], T], then: Callable[[T], None] = lambda _: None) -> None:
        """Run `job` in the background, after earlier ones, and then `then` with its result."""
        # `call_later` posts a message, so `then` is not called once the page has closed.
        self.worker.submit(job, partial(self.call_later, self.guarded, then))

    def guarded(self, action: Callable[..., None], *arguments: Any) -> None:
        """Call `action`; if it raises, show the error and go on."""
        try:
            action(*arguments)
        except Exception as error:
            self.show_failure(error)

    def failed(self, error: BaseException) -> None:
        """Called when an action or a job raises."""
        self.show_failure(error)

    def show_failure(self, error: BaseException) -> None:
        if isinstance(error, Cancelled):
            self.say("Cancelled.")
        else:
            self.say(explained(error), bad=True)

    def refresh_footer(self) -> None:
        lines = wrapped(self.message, self.app.size.width - 2)
        self._footer.set_height(min(len(lines), _MOST_MESSAGE_ROWS))
        self._footer.redraw()

    def save_as(self, what: str, suggestion: str, write: Callable[[Path, bool], None]) -> None:
        """Ask for a path, and before replacing a file; `write(path, overwrite)` runs as a job."""

        def parse(text: str) -> tuple[Path, bool]:
            if not text:
                raise InputError("Type a file name.")
            if not Path(text).suffix and not text.endswith((".", "/")):
                text += Path(suggestion).suffix
            try:
                check_writable(text, overwrite=False)
            except FileExists:
                return Path(text), True
            return Path(text), False

        def save(path: Path, overwrite: bool) -> None:
            if self.worker.stuck:
                self.worker.cancel()
            self._saving = True
            self.worker.submit(
                partial(write, path, overwrite),
                lambda _: self.call_later(self._saved, path),
                partial(self.call_later, self._not_saved),
            )

        def confirm(destination: tuple[Path, bool]) -> None:
            path, exists = destination
            options: list[tuple[str, str, Callable[[], None]]] = [
                ("Choose another name", "", partial(self.save_as, what, str(path), write)),
                ("Replace it", "", partial(save, path, True)),
            ]
            if exists:
                self.app.push_screen(Chooser(f"{path.name} exists", options, lambda act: act()))
            else:
                save(path, False)

        about = "A relative path starts from the folder in which rlx was started."
        self.app.push_screen(Prompt(f"Save {what}", about, parse, confirm, suggestion))

    def action_next_pane(self, direction: int) -> None:
        stops = [None, *self.focus_chain]
        at = stops.index(self.focused) if self.focused in stops else 0
        self.set_focus(stops[(at + direction) % len(stops)])

    def action_back(self) -> None:
        if self.worker.activity is not None:
            self.worker.cancel()
        elif self.focused is not None:
            self.set_focus(None)
        else:
            self.leave()

    def leave(self) -> None:
        """What Escape does when there is nothing to cancel."""
        if len(self.app.screen_stack) > 2:
            self.app.pop_screen()

    def action_save_screen(self) -> None:
        def ask() -> None:
            drawing = screenshot(self.app).encode()
            self.save_as("the screen", "rlx.svg", partial(_write_bytes, drawing))

        self.call_after_refresh(ask)

    def action_palette(self) -> None:
        options = [(key.help, "  ".join(key.names), key) for key in self.keys()]
        self.app.push_screen(Chooser("Commands", options, self.perform))

    def action_help(self) -> None:
        self.app.push_screen(TextDialog("Help", self._help_lines))

    def action_quit(self) -> None:
        if self._saving:
            self._quitting = True
            self.say("Quitting once the file is written. Ctrl+C quits without it.")
        else:
            self.app.exit()

    def _saved(self, path: Path) -> None:
        self._saving = False
        self.say(f"Saved {path}")
        if self._quitting:
            self.app.exit()

    def _not_saved(self, error: BaseException) -> None:
        self._saving = self._quitting = False
        self.failed(error)

    def _help_lines(self, width: int) -> list[Line]:
        sections: list[list[Line]] = [
            [[(heading, STRONG)], *wrapped(text, width), ""]
            for heading, text in self.help_sections()
        ]
        sections.insert(1, _key_groups(self.keys(), width))
        return [line for section in sections for line in section][:-1]

    def _draw_footer(self, canvas: Canvas) -> None:
        canvas = canvas.part(1, 0, canvas.width - 2)
        if self.worker.activity is not None:
            task, fraction = self.worker.activity
            done = "…" if fraction is None else f" {fraction:.0%}"
            x = canvas.write(0, 0, task + done, WARNING)
            self._draw_hint(canvas, x + 3, "esc", "cancel")
        elif self.message:
            canvas.write_lines(wrapped(self.message, canvas.width, self._message_style))
        elif self.is_active:  # Under a dialog, the screen's keys do not work.
            self._draw_hints(canvas)

    def _draw_hints(self, canvas: Canvas) -> None:
        hints = [(key.names[0], key.hint) for key in self.keys() if key.hint and key.names]
        invitation = self.invitation()
        if isinstance(self.focused, Control) and (own := self.focused.hints()):
            hints, invitation = [*own, *([] if self.focused.is_typing else hints[-2:])], None
        hints_width = canvas.width - (len(invitation.hint) + 4 if invitation else 0)
        # Help and quit, which come last, stay when room runs out.
        while len(hints) > _MOST_HINTS or (
            len(hints) > 3 and sum(len(name + hint) + 4 for name, hint in hints) - 3 > hints_width
        ):
            del hints[-3]
        x = 0
        for name, hint in hints:
            x = self._draw_hint(canvas, x, name, hint) + 3
        if invitation is not None:
            end = canvas.part(hints_width + 2, 0)
            end.write(0, 0, [(f"{invitation.hint} ", MUTED), (invitation.names[0], ACCENT)])
            self._footer.clickable(end, lambda column, row: self.perform(invitation))

    def _draw_hint(self, canvas: Canvas, x: int, name: str, hint: str) -> int:
        """Draw a clickable key name and hint, and return the column after them.

        A click presses the key, or the last key of a group of arrows.
        """
        key = key_named(name[-1] if name[-1] in "←↑↓→" else name)
        line: Line = [(name, ACCENT), f" {hint}"]
        self._footer.clickable(
            canvas.part(x, 0, line_width(line)),
            lambda column, row: self.press(key, key if len(key) == 1 else ""),
        )
        return canvas.write(x, 0, line)


def _key_groups(keys: Sequence[Key], width: int) -> list[Line]:
    """The keys that have a group, under their headings, in two columns if those fit."""
    groups: dict[str, list[list[Span]]] = {}
    for key in keys:
        if key.group and key.names:
            groups.setdefault(key.group, []).append([(key.names[0], ACCENT), key.help])
    blocks: list[list[Line]] = [
        [[(heading, STRONG)], *tabulated(rows, "<<"), ""]
        for heading, rows in sorted(groups.items(), key=lambda group: group[0] == "More")
    ]
    if any(line_width(line) >= width // 2 for block in blocks for line in block):
        return [line for block in blocks for line in block]
    columns: tuple[list[Line], list[Line]] = [], []
    for block in blocks:
        min(columns, key=len).extend(block)
    return [
        [*spans(left), " " * (width // 2 - line_width(left)), *spans(right)]
        for left, right in zip_longest(*columns, fillvalue="")
    ]


def screenshot(app: App[Any]) -> str:
    """The screen as SVG, without the web font that would have each viewer call a server."""
    drawing = app.export_screenshot(title="rlx", simplify=True)
    # Vector editors drop the spaces that a line begins with unless they are told not to.
    drawing = drawing.replace("<svg ", '<svg xml:space="preserve" ', 1)
    return re.sub(r"@font-face \{.*?\}\s*", "", drawing, count=2, flags=re.DOTALL)


def _write_bytes(content: bytes, path: Path, overwrite: bool) -> None:
    with atomic_file(path, overwrite) as stream:
        stream.write(content)
