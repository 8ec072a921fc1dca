"""Leads through a tour, in the explorer and in the lab, and remembers which tours are finished."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from platformdirs import user_state_path

from rlx.solvers.support.parameters import Values
from rlx.tui.explorer.page import ExplorerPage
from rlx.tui.explorer.views.view import View
from rlx.tui.kit.dialogs import Chooser
from rlx.tui.kit.page import Page
from rlx.tui.kit.stepping import SteppedPage
from rlx.tui.tours.card import Card, TourPosition

if TYPE_CHECKING:
    from rlx.tui.tours.lab_stop import LabStop
    from rlx.tui.tours.tour import LabScene, RunScene, Scene, Tour

_TALL = 36
"""From this height on, a stop highlights its text panes instead of hiding the other panes."""


class Guide:
    def __init__(self, page: ExplorerPage, tours: Callable[[], Sequence["Tour"]]) -> None:
        self._page, self._tours = page, tours
        self.card = Card(partial(self.action_next_stop, 1))
        self.place: TourPosition | None = None
        """Where the user wants to be. The card follows once that stop's scene is ready."""
        self._lab: LabStop | None = None
        self._last_started: Tour | None = None
        self._finished: set[str] = set()
        self._users_settings: dict[View, Values] = {}

    def start(self, tour: "Tour") -> None:
        self._last_started = tour
        self._visit(TourPosition(tour, 0))

    def action_tours(self) -> None:
        """List the tours, with the first unfinished one from the last one started selected."""
        tours = self._tours()
        with suppress(OSError):
            self._finished.update(_finished_file().read_text("utf-8", "replace").splitlines())
        first = tours.index(self._last_started) if self._last_started in tours else 0
        unfinished = (i for i in range(first, len(tours)) if tours[i].title not in self._finished)
        options = [
            (f"{tour.title}{' ✓' * (tour.title in self._finished)}", tour.summary, tour)
            for tour in tours
        ]
        chooser = Chooser("Guided tours", options, self.start, next(unfinished, first))
        self._page.app.push_screen(chooser)

    def action_next_stop(self, direction: int) -> None:
        if self.place is None:
            return
        tour, number = self.place.tour, self.place.number + direction
        if number < len(tour.stops):
            self._visit(TourPosition(tour, max(0, number)))
        else:
            self._mark_finished(tour)
            self._end("That was the last stop. t offers the next tour")

    def action_end_tour(self) -> None:
        if self._top_page.worker.activity is not None:
            self._top_page.worker.cancel()
        else:
            self._end("You have left the tour. t offers more")

    @property
    def _top_page(self) -> Page:
        return next(each for each in self._page.app.screen_stack[::-1] if isinstance(each, Page))

    @property
    def _open_lab(self) -> "LabStop | None":
        return self._lab if self._lab in self._page.app.screen_stack else None

    def _mark_finished(self, tour: "Tour") -> None:
        if tour.title not in self._finished:
            self._finished.add(tour.title)
            # Without a place to write, the mark lasts as long as the program runs.
            with suppress(OSError):
                _finished_file().parent.mkdir(mode=0o700, parents=True, exist_ok=True)
                with _finished_file().open("a", encoding="utf-8") as stream:
                    print(tour.title, file=stream)

    def _visit(self, place: TourPosition) -> None:
        # Imported only now, since most starts of the explorer show no tour.
        from rlx.tui.tours.tour import LabScene, RunScene

        def prepare() -> "Scene | None":
            if place is not self.place or place.stop.scene is None:
                return None
            scene = place.stop.scene()
            if isinstance(scene, RunScene) and scene.t:
                scene.exploration.seek(scene.t)
            return scene

        def arrive(scene: "Scene | None") -> None:
            if place is not self.place:
                return
            if isinstance(scene, RunScene):
                self._show_run(place, scene)
            elif isinstance(scene, LabScene):
                self._show_lab(place, scene)
            else:
                self._show_text(place)

        self.place, self._page.playing = place, False
        self._top_page.work(prepare, arrive)

    def _show_text(self, place: TourPosition) -> None:
        page = self._open_lab or self._page
        self._return_to(page)
        page.playing = False
        page.set_zoom(None)
        page.set_focus(None)
        page.show_only(())
        (self._open_lab or self).card.set_position(place, is_alone=True)
        page.change()

    def _show_run(self, place: TourPosition, scene: "RunScene") -> None:
        page = self._page
        self._return_to(page)
        view = page.view_named(scene.view)
        self._users_settings.setdefault(view, view.settings)
        view.settings = {each.name: each.default for each in view.PARAMETERS} | scene.view_settings
        page.playing = False
        page.change(partial(page.edits.switch_to, scene.exploration, tour=True))
        page.select(scene.state)
        page.action_view(scene.view)
        has_picture = scene.chart is not None or "policy" in (scene.panes or ())
        if scene.panes and view.NEEDS_RUN and not has_picture and page.app.size.height >= _TALL:
            page.light(scene.panes)
        else:
            page.show_only(scene.panes)
        page.set_zoom(scene.chart)
        self.card.set_position(place, is_alone=scene.panes == ())

    def _show_lab(self, place: TourPosition, scene: "LabScene") -> None:
        from rlx.tui.tours.lab_stop import LabStop

        self.card.set_position(None)
        self._return_to(self._open_lab or self._page)
        if (lab := self._open_lab) is not None:
            lab.card.set_position(place, is_alone=scene.panes == ())
            lab.stage(scene)
        else:
            card = Card(partial(self.action_next_stop, 1))
            card.set_position(place, is_alone=scene.panes == ())
            self._lab = LabStop(scene, card, self, self.action_tours)
            self._page.app.push_screen(self._lab)

    def _return_to(self, page: Page) -> None:
        while page.app.screen is not page:
            page.app.pop_screen()

    def _end(self, message: str) -> None:
        page, lab = self._page, self._open_lab
        self.place = None
        has_shown_a_run = bool(self._users_settings)
        for view, settings in self._users_settings.items():
            view.settings = settings
        self._users_settings = {}
        _clear(page, self.card)
        page.change(page.edits.take_over)
        if page.edits.opened is None:
            page.edits.open_model("chain")
        if lab is not None:
            _clear(lab, lab.card)
            lab.show_all_parts()
            lab.say(f"{message}, and Esc leaves the lab.")
        elif has_shown_a_run:
            page.say(f"{message}, and U goes back to what you had open before.")
        else:
            page.say(f"{message}.")


def _clear(page: SteppedPage[Any], card: Card) -> None:
    """Take the card away, and bring back all the panes."""
    card.set_position(None)
    page.set_zoom(None)
    page.show_only(None)
    page.light(None)


def _finished_file() -> Path:
    """It lists the titles of the finished tours, one on each line."""
    return user_state_path("rlx") / "finished-tours.txt"
