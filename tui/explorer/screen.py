"""The explorer's main screen: the header, the sidebar, the current view and the status line.

A place is a numbered tab of the header, such as Run or Answer, and has one or more views. The
sidebar holds the form of parameters and the Progress pane. Most methods here override those of
`Page` and `SteppedPage`, which say when they are called and on which thread.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.geometry import Size
from textual.widget import AwaitMount

from rlx.exploration.exploration import Exploration
from rlx.solvers.problem.model import Model
from rlx.solvers.support.errors import RlxError
from rlx.tui.explorer import glossary
from rlx.tui.explorer.edits import NothingOpen
from rlx.tui.explorer.keys import EXPLORER_KEYS, INVITATION, RUN_ACTIONS
from rlx.tui.explorer.method_fields import method_fields
from rlx.tui.explorer.model_fields import model_fields
from rlx.tui.explorer.navigation import StateFinder
from rlx.tui.explorer.page import ExplorerPage, Update
from rlx.tui.explorer.status import progress_text, status_wordings
from rlx.tui.explorer.views import PLACES, TITLES, place_of, view_class
from rlx.tui.explorer.views.view import View
from rlx.tui.kit.canvas import Canvas, Span, line_width
from rlx.tui.kit.charts import ChartGrid
from rlx.tui.kit.header import Header, Tab
from rlx.tui.kit.keys import Key
from rlx.tui.kit.pane import Pane
from rlx.tui.kit.raster import load_plotext
from rlx.tui.kit.sheet import Sheet
from rlx.tui.kit.styles import MUTED, STRONG
from rlx.tui.tours.card import TOUR_KEYS
from rlx.tui.tours.guide import Guide

if TYPE_CHECKING:
    from rlx.tui.lab.settings import Settings
    from rlx.tui.tours.tour import Tour

_WIDE, _TALL = 120, 36
"""A window is wide from this many columns on, and short below this many rows."""
_WIDTH_FOR_INVITATION, _WIDTH_FOR_OPEN_TAB = 80, 70
"""With fewer columns, the footer's invitation to the tours and the Open tab are left out."""
_LEADING_KEYS = 3
"""Step, step back and play, which come before a view's own keys in the footer."""
_ROWS_FOR_PROGRESS = 10
"""The rows needed besides the form's to show the Progress pane: its frame and three lines of
text, the header, the status line and the footer."""


class ExplorerScreen(ExplorerPage):
    KEYS = EXPLORER_KEYS
    DEFAULT_CSS = """
    ExplorerScreen > #status { height: 1; }
    ExplorerScreen > #body { height: 1fr; }
    ExplorerScreen Form { width: 100%; }
    ExplorerScreen #progress { height: 1fr; }
    """

    def __init__(
        self,
        begin: Callable[["ExplorerScreen"], None],
        refuse: Callable[[RlxError], None],
        tours: Callable[[], Sequence["Tour"]],
    ) -> None:
        """`begin` opens the first exploration. If that fails on bad input, `refuse` is called with
        the error. `tours` returns the tours on offer."""
        super().__init__()
        self.view = view_class("Run")(self)
        self.views = [self.view]
        """The views that have been made so far."""
        self.guide = Guide(self, tours)
        """Runs the guided tours. `guide.place` is set only during a tour."""
        self._begin, self._refuse = begin, refuse
        self._header, self._status = Header(), Pane(self._draw_status, "status")
        self._progress = Sheet("progress")
        self._sidebar = Vertical(self.form, self._progress, id="sidebar")
        self._body = Horizontal(self._sidebar, self.view, id="body")
        self._pending_mounts: list[AwaitMount] = []
        self._model: Model | None = None
        self._problem_sentences: Sequence[str] = ("",)
        """The header's statement of the problem, in versions from the longest to the shortest."""
        self._t = 0
        self._status_wordings: Sequence[list[Span]] = ()
        """The run's status, in versions from the longest to the shortest."""
        self._lab_settings: dict[int, Settings] = {}

    def body(self) -> ComposeResult:
        self.view.display = True
        yield from (self._header, self._body, self.drawing, self.guide.card, self._status)

    def on_mount(self) -> None:
        self._update_header()
        self._begin(self)

    def on_resize(self) -> None:
        self._fit_sidebar()
        self.change()

    async def until_mounted(self) -> None:
        await super().until_mounted()
        while self._pending_mounts:
            await self._pending_mounts.pop()

    def load_ahead(self) -> None:
        """Import plotext and every view, in a background thread, so that no key waits for them."""
        load_plotext()
        for title in TITLES:
            view_class(title)

    def refresh_footer(self) -> None:
        # The status line then says "paused" at once, even while a slow step is still running.
        self._status.redraw()
        super().refresh_footer()

    def keys(self) -> Sequence[Key]:
        """The keys of the tour, the view and the screen, which take precedence in that order."""
        in_tour = self.guide.place and self.focused is not self.form
        own = self.view.KEYS
        if in_tour:
            own = *TOUR_KEYS, *(key.without({it.keys for it in TOUR_KEYS}) for key in own)
        own_key_names = {name for key in own for name in key.keys.split()}
        own_actions = {(key.action, key.arguments) for key in own}
        shared = [
            self._key_for_current_view(key.without(own_key_names))
            for key in self.KEYS
            if (key.action, key.arguments) not in own_actions
        ]
        if in_tour or not self.view.NEEDS_RUN:
            return [*own, *shared]
        return [*shared[:_LEADING_KEYS], *own, *shared[_LEADING_KEYS:]]

    def invitation(self) -> Key | None:
        invites = (
            self.view.TITLE == "Run"
            and not self.guide.place
            and self.size.width >= _WIDTH_FOR_INVITATION
        )
        return INVITATION if invites else None

    def actors(self) -> Sequence[object]:
        return self, self.edits, self.navigation, self.files, self.guide, self.drawing, self.view

    def help_sections(self) -> Sequence[tuple[str, str]]:
        glossary_sections = glossary.sections(self._model, self.view.NEEDS_RUN)
        return [("What this screen shows", self.view.HELP), *glossary_sections]

    def chart_grid(self) -> ChartGrid | None:
        return self.view.charts

    @property
    def settled(self) -> bool:
        busy = (
            v.background_worker.pending or v.message_queue_size or not v.is_mounted
            for v in self.views
        )
        return super().settled and not any(busy)

    def perform(self, key: Key) -> None:
        """Carry out a key's action, first switching to the Run view if the action needs a run."""
        try:
            if key.action in RUN_ACTIONS and not self.view.NEEDS_RUN:
                self.action_view("Run")
            super().perform(key)
        except RlxError as error:
            if self.edits.opened is not None or isinstance(error, NothingOpen):
                raise
            # `failed` would take any other error to mean that the first model is bad, and exit.
            raise NothingOpen("No model is open yet.") from error

    def failed(self, error: BaseException) -> None:
        """Show the error, or exit with it if the command line's model could not be opened."""
        while_opening = self.edits.opened is None and not isinstance(error, NothingOpen)
        if while_opening and isinstance(error, RlxError) and not self.files.browsed:
            self._refuse(error)
        else:
            super().failed(error)

    def advance(self, steps: int, stop: Callable[[], bool]) -> bool:
        exploration = self.edits.exploration
        exploration.start()
        exploration.seek(exploration.t + steps, stop)
        return True

    def restart(self) -> None:
        self.edits.adopt(self.edits.exploration.restarted())

    def command(self) -> str:
        return self.view.command(self.edits.exploration)

    def observe(self) -> Update:
        """Worker: compute what the screen shows, and return a function that displays it."""
        exploration, view = self.edits.opened, self.view
        if exploration is None:
            return self._update_header
        if view.NEEDS_RUN and not exploration.runs:
            return partial(self._fall_back_to_answer, exploration, exploration.obstacle)
        fields = [
            *view.fields(exploration),
            *model_fields(exploration.source, self.edits),
            *(method_fields(exploration, self.edits) if view.NEEDS_RUN else ()),
        ]
        sentences = glossary.problem_sentences(exploration.source)
        t, wordings = exploration.t, status_wordings(exploration.current) if view.NEEDS_RUN else ()
        progress, model = None, exploration.model
        if "Progress" in view.SIDEBAR:
            state, stage = self.state_in(model), self.stage_in(model)
            progress = progress_text(exploration.current, state, stage)
        self.drawing.prepare(exploration.model)
        try:
            update_view = view.observe(exploration)
        except Exception as error:
            # The form is still updated, since changing a parameter may cure the error.
            update_view = partial(self.show_failure, error)

        def update() -> None:
            self._model, self._problem_sentences = model, sentences
            self._t, self._status_wordings = t, wordings
            self.drawing.set_model(exploration.model)
            self.form.set_fields(fields)
            if progress is not None:
                pane = self._progress
                pane.set_lines("Progress", lambda width: progress(width, pane.size.height - 2))
            self._update_header()
            self._fit_sidebar()
            update_view()
            self._status.redraw()

        return update

    def view_named(self, title: str) -> View:
        view = next((each for each in self.views if title == each.TITLE), None)
        if view is None:
            self.views.append(view := view_class(title)(self))
            _set_size_classes(view, self.app.size)
            self._pending_mounts.append(self._body.mount(view))
        return view

    def action_view(self, title: str) -> None:
        """Switch to the view with this title, ending any zoom or highlighting of panes."""
        self.set_zoom(None)
        self.set_focus(None)
        self.view = self.view_named(title)
        for view in self.views:
            view.set_shown(view is self.view)
        self.enter_view()
        self._update_header()
        self.light(None)
        self.show_only(None)
        if not self.view.NEEDS_RUN:
            self.playing = False
        self.change(self.edits.start_runs if self.view.NEEDS_RUN else lambda: None)

    def enter_view(self) -> None:
        # During a tour no pane takes the focus, since Enter leads to the next stop.
        if self.view.children and not self.guide.place:
            self.view.entered()

    def action_place(self, place: str) -> None:
        """Go to the place's first view, or to its next view if the place is already shown."""
        titles = [entry.title for entry in PLACES[place]]
        index = titles.index(self.view.TITLE) + 1 if self.view.TITLE in titles else 0
        self.action_view(titles[index % len(titles)])

    def action_parameters(self) -> None:
        self.form.select_pane(["Settings", "Method", "Instance"])
        self._sidebar.display = True
        super().action_parameters()

    def action_select_next(self, direction: int) -> None:
        if self._model is not None:
            self.select((self.state_in(self._model) + direction) % self._model.dynamics.state_count)

    def action_find_state(self) -> None:
        if self._model is not None:
            self.app.push_screen(StateFinder(self._model.dynamics.state_labels, self.select))

    def action_back(self) -> None:
        if self.view.background_worker.pending and self.focused is not self.form:
            self.view.background_worker.cancel()
        else:
            super().action_back()

    def leave(self) -> None:
        """On Escape, go back to the first view of the current place."""
        if (first := PLACES[place_of(self.view.TITLE)][0].title) != self.view.TITLE:
            self.action_view(first)

    def action_lab(self) -> None:
        from rlx.tui.lab.front import LabScreen

        self.app.push_screen(LabScreen(self._lab_settings, self.guide.action_tours))

    def fit(self, window: Size) -> None:
        super().fit(window)
        self._sidebar.styles.width = 36 if window.width >= _WIDE else 30
        for view in self.views:
            _set_size_classes(view, window)

    def arrange_panes(self) -> None:
        super().arrange_panes()
        self._fit_sidebar()

    def _fit_sidebar(self) -> None:
        """Show the sidebar's panes that the view asks for, and the form while it is edited."""
        editing, titles = self.focused is self.form, self.view.SIDEBAR
        if titles != self.form.resting_panes:
            self.form.resting_panes = titles
            self.form.redraw()
        enlarged = self.enlarged_panes()
        is_short = self.view.has_class("short")
        show_progress = "Progress" in titles and not (editing and is_short)
        show_progress &= self.app.size.height >= self.form.resting_height + _ROWS_FOR_PROGRESS
        show_progress &= enlarged is None or self._progress.id in enlarged
        show_form = editing or bool(titles and (enlarged is None or self.form.id in enlarged))
        self._sidebar.display, self._progress.display = show_form or show_progress, show_progress
        self.view.set_class(show_form and not self.view.has_class("wide"), "narrow")
        if show_progress and not editing:
            self.form.set_height(self.form.resting_height)
        else:
            self.form.set_height("3fr")

    def _key_for_current_view(self, key: Key) -> Key:
        """A screen-wide key, with its footer hint and its help adjusted to the current view.

        Only the Run view has a hint for stepping back. A view without a run lists just one of the
        run's keys, as "run a method", and unbinds the keys that step back.
        """
        steps_back = key.action == "step" and key.arguments[0] < 0
        if self.view.NEEDS_RUN:
            return replace(key, hint="") if steps_back and self.view.TITLE != "Run" else key
        if key.action == "step" and key.hint and not steps_back:
            return replace(key, help="Start or step a method", hint="run a method", group="More")
        if key.action in RUN_ACTIONS:
            return replace(key, keys="" if steps_back else key.keys, hint="", group="")
        return key

    def _fall_back_to_answer(self, exploration: Exploration, obstacle: str) -> None:
        """Switch to the Answer view if there is no run, and say why none can start."""
        if exploration.runs or self.worker.pending or not self.view.NEEDS_RUN:
            return  # A run is being started, and will be observed.
        focused = self.focused
        self.action_view("Answer")
        self.set_focus(focused if focused is self.form else None)
        if obstacle and exploration.is_started:
            self.say(obstacle)

    def _update_header(self) -> None:
        current_place, width = place_of(self.view.TITLE), self.app.size.width - 2
        place_key = str(list(PLACES).index(current_place) + 1)
        places = [
            Tab(str(i), place, place == current_place, partial(self.action_view, entries[0].title))
            for i, (place, entries) in enumerate(PLACES.items(), 1)
        ]
        others = [
            *[Tab("o", "Open", False, self.files.action_open)] * (width >= _WIDTH_FOR_OPEN_TAB),
            Tab("l", "Lab", False, self.action_lab),
            Tab("t", "Tours", False, self.guide.action_tours),
        ]
        views = [
            Tab(place_key, it.tab, it.title == self.view.TITLE, partial(self.action_view, it.title))
            for it in PLACES[current_place]
        ]
        self._status.redraw()
        sentences_that_fit = (each for each in self._problem_sentences if line_width(each) <= width)
        if self.guide.place:
            self._header.set(places, others)
        else:
            sentence = next(sentences_that_fit, self._problem_sentences[-1]) or " "
            self._header.set(places, others, sentence, views if len(views) > 1 else ())

    def _draw_status(self, canvas: Canvas) -> None:
        canvas = canvas.part(1, 0, canvas.width - 2)
        if self.edits.opened is None:
            opening = self.worker.pending or not self.settled
            canvas.write(0, 0, "" if opening else "No model is open yet: o opens one.")
        elif not self.view.NEEDS_RUN:
            canvas.write(0, 0, self.view.status)
        elif self._status_wordings:
            prefix: list[Span] = [
                (f"t = {self._t}", STRONG),
                "  ",
                self.play_state(),
                (" · ", MUTED),
            ]
            lines = [prefix + each for each in self._status_wordings]
            canvas.write(0, 0, next((x for x in lines if line_width(x) <= canvas.width), lines[-1]))


def _set_size_classes(view: View, window: Size) -> None:
    """Set the CSS classes by which a view adapts its layout to the window."""
    view.set_class(window.width >= _WIDE, "wide")
    view.set_class(window.height < _TALL, "short")
