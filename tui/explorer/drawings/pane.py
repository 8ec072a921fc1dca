"""Keeps what the user has chosen for the drawing, and draws for whichever view is on show."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from textual.widget import Widget

from rlx.drawing.arrangements import (
    KINDS,
    Arrangement,
    arrangements_of,
    axis_names,
    best_arrangement,
)
from rlx.drawing.cross_section import CrossSection
from rlx.drawing.picture import PolicyPicture
from rlx.drawing.policy import DrawnPolicy
from rlx.drawing.shading import Shading, needs_solve, shades_offered, shading
from rlx.solvers.problem.model import Model
from rlx.solvers.support.errors import InputError
from rlx.tui.explorer.drawings import draw_picture, prepare
from rlx.tui.explorer.drawings.viewport import DOWN, LEFT, RIGHT, UP, StateBox, Viewport
from rlx.tui.kit.canvas import Canvas
from rlx.tui.kit.dialogs import Chooser
from rlx.tui.kit.pane import Control, Pane
from rlx.tui.kit.stepping import SteppedPage

_STATES_A_SECOND, _STATES_A_SECOND_ALONE = 150, 280
"""The most states redrawn each second during play: beside the charts, and at full screen. A
coloured cell takes about 90 bytes, and all output should stay under 30 kB/s."""


class Selection(Protocol):
    """Holds the selected state and step, which all views share."""

    def state_in(self, model: Model) -> int: ...
    def stage_in(self, model: Model) -> int: ...
    def select(self, state: int, stage: int | None = None) -> None: ...


class _Shown(NamedTuple):
    """The drawing that was presented last, and where."""

    view: Widget
    widget: Pane
    title: str
    policy: DrawnPolicy
    arrangement: Arrangement
    shading: Shading

    def has_shade_of(self, policy: DrawnPolicy, shade: str) -> bool:
        return self.shading.name == shade and self.policy.chances is policy.chances


class DrawingPane(Control):
    """Draws in the views' own panes. It is also the pane that fills the screen after `d`."""

    SCOPED_CSS = False
    DEFAULT_CSS = """
    DrawingPane { display: none; height: 1fr; }
    Page.drawing > DrawingPane { display: block; }
    Page.drawing > Horizontal, Page.drawing > #tabs { display: none; }
    """

    def __init__(self, page: SteppedPage[Any], selection: Selection) -> None:
        super().__init__()
        self._page, self._selection = page, selection
        self._model: Model | None = None
        self._shown: _Shown | None = None
        self._chosen: dict[Arrangement, Arrangement] = {}
        """The user's arrangement, keyed by the default one so that it survives a model edit."""
        self._shades: dict[Widget, str] = {}
        """The shade that the user chose in each view."""
        self._overview: bool | None = None
        self._column: tuple[int, ...] = ()
        """In a neighbourhood, the states through which up and down go."""
        self._viewports: dict[tuple[Pane, Arrangement, int, int], Viewport] = {}
        """The latest viewport, by (widget, arrangement, state, step), for the arrow keys."""
        self._next_frame = 0.0

    def prepare(self, model: Model) -> None:
        """Cache all that is slow on a large model, so that `present` is quick. Runs in a worker."""
        prepare(model, self._arrangement(model))

    def set_model(self, model: Model) -> None:
        """Note the current model. If it has changed, clear the previous model's drawing."""
        if model is not self._model:
            self._model = model
            self.withdraw()

    def withdraw(self) -> None:
        """Clear the drawing, since there is no policy to draw."""
        self._shown = None
        self.show(lambda canvas: None)

    def present(self, view: Widget, widget: Pane, title: str, policy: DrawnPolicy) -> None:
        """Draw the policy in a view's pane. During play, frames that come too soon are skipped."""
        before = self._shown
        is_same_pane = before and before.widget is widget and before.policy.model is policy.model
        if is_same_pane and self._page.playing and time.monotonic() < self._next_frame:
            return
        if not is_same_pane:
            self._column = ()
        arrangement, shade = self._arrangement(policy.model), self._shade_of(view, policy)

        if before and before[:5] == (view, widget, title, policy, arrangement):
            picture = self._picture(before)
            drawn = self if self.active else widget, arrangement, picture.state, picture.step
            if before.shading.name == shade and drawn in self._viewports:
                return  # `follow_selection` has already drawn this.

        def show(found: Shading) -> None:
            shown = _Shown(view, widget, title, policy, arrangement, found)
            self._shown, self._viewports = shown, {}
            for each in (widget, self):
                each.show(partial(self._paint, each, shown))

        def solve() -> Shading:
            try:
                return shading(policy, shade)
            except BaseException:
                self._shades.pop(view, None)  # Else the next frame would begin it again.
                raise

        if not needs_solve(policy, shade):
            show(shading(policy, shade))
        elif is_same_pane and before and before.has_shade_of(policy, shade):
            show(before.shading)
        else:
            self._page.work(solve, show)

    def shade_in(self, view: Widget) -> str:
        """The name of the shade that the user has chosen in a view, or nothing."""
        return self._shades.get(view, "")

    def follow_selection(self) -> None:
        """Redraw for a new selection at once, without waiting for the run's current step."""
        if self._shown is not None:
            (self if self.active else self._shown.widget).redraw()

    def press(self, key: str, text: str) -> bool:
        """← and → select instead of stepping, unless the view has a use of its own for them."""
        keys = self._page.keys()
        action = next((each.action for each in keys if each.matches(key, text)), "")
        if selects := key in ("left", "right") and action == "step":
            self.action_select_beside(LEFT if key == "left" else RIGHT)
        return selects

    def hints(self) -> tuple[tuple[str, str], ...]:
        keys = self._page.keys()
        stepping = [("n", key.hint) for key in keys if key.matches("n", "n")][:1]
        return ("d", "back"), *stepping, ("D", "draw as"), ("v", "shade"), ("F", "figure")

    def on_blur(self) -> None:
        if not self.active:
            self._page.remove_class("drawing")

    def action_fill_screen(self) -> None:
        self._current()
        self.set_filling(not self.active)

    def set_filling(self, fills: bool) -> None:
        self._page.set_zoom(None)
        self._page.set_class(fills, "drawing")
        self._page.set_focus(self if fills else None, scroll_visible=False)

    def action_select_beside(self, direction: str) -> None:
        shown = self._shown
        if shown is None or not shown.view.display or not (self.active or shown.widget.size.area):
            self._select_in_order(1 if direction in (DOWN, RIGHT) else -1)
            return
        picture, widget = self._picture(shown), self if self.active else shown.widget
        situation = widget, shown.arrangement, picture.state, picture.step
        if (viewport := self._viewports.get(situation)) is None:
            viewport = Viewport(self._overview, self._column)
            size = widget.size if widget.size.area else self.app.size  # It is not laid out yet.
            draw_picture(Canvas(*size), "", picture, viewport)
        if direction not in viewport.arrow_targets:
            self._select(viewport.beside(picture, direction))
        elif states := viewport.arrow_targets[direction]:
            self._column = self._column if direction in (UP, DOWN) else states
            self._selection.select(states[0])

    def action_select_slice(self, direction: int) -> None:
        picture = self._picture(self._current())
        if not picture.arrangement.axes or not (section := CrossSection(picture)).held:
            raise InputError("This drawing holds no coordinate of the states fixed.")
        self._selection.select(section.in_next_section(direction))

    def action_toggle_overview(self) -> None:
        picture = self._picture(self._current())
        if not picture.arrangement.axes:
            raise InputError("Only a map or a line has an overview. D chooses one.")
        self._overview = picture.has_arrows if self._overview is None else not self._overview
        self._page.say(
            "Overview: states are skipped where not all fit."
            if self._overview
            else "Close-up: every state is drawn, and the drawing scrolls."
        )
        self.follow_selection()

    def action_choose_arrangement(self) -> None:
        model = self._current().policy.model

        def options() -> list[tuple[str, str, Arrangement]]:
            return [
                (_arrangement_name(model, arrangement), KINDS[arrangement.kind], arrangement)
                for arrangement in arrangements_of(model)
            ]

        def use(arrangement: Arrangement) -> None:
            prepare(model, arrangement)
            self._chosen[best_arrangement(model)], self._overview = arrangement, None

        self._page.work(options, lambda found: self._ask("Draw as", found, use))

    def action_choose_shade(self) -> None:
        shown = self._current()
        shades, use = shades_offered(shown.policy), partial(self._shades.__setitem__, shown.view)
        self._ask("Shade by", [(name, meaning, name) for name, meaning in shades.items()], use)

    def action_save_drawing(self) -> None:
        shown = self._current()
        picture = self._picture(shown)

        def write(path: Path, overwrite: bool) -> None:
            from rlx.drawing.entry import figure_of
            from rlx.export.figure import save_figure

            save_figure(figure_of(picture, shown.title), path, overwrite)

        self._page.save_as("the drawing (.pdf, .png or .svg)", "policy.pdf", write)

    def _ask(
        self, heading: str, options: list[tuple[str, str, Any]], use: Callable[[Any], None]
    ) -> None:
        def then(choice: Any) -> None:
            self._next_frame = 0.0
            self._page.change(partial(use, choice))

        self.app.push_screen(Chooser(heading, options, then))

    def _current(self) -> _Shown:
        if self._shown is None or not self._shown.view.display:
            raise InputError("There is no drawing here. 1 opens the Run view, which has one.")
        return self._shown

    def _arrangement(self, model: Model) -> Arrangement:
        best = best_arrangement(model)
        chosen = self._chosen.get(best, best)
        return chosen if chosen == best or chosen in arrangements_of(model) else best

    def _shade_of(self, view: Widget, policy: DrawnPolicy) -> str:
        shades = shades_offered(policy)
        return self._shades[view] if self._shades.get(view) in shades else next(iter(shades))

    def _picture(self, shown: _Shown) -> PolicyPicture:
        model = shown.policy.model
        state, step = self._selection.state_in(model), self._selection.stage_in(model)
        return PolicyPicture(shown.policy, shown.arrangement, shown.shading, state, step)

    def _paint(self, widget: Pane, shown: _Shown, canvas: Canvas) -> None:
        viewport = Viewport(self._overview, self._column, "" if widget is self else "d enlarges")
        picture = self._picture(shown)
        draw_picture(canvas, shown.title, picture, viewport)
        if not canvas.height:
            return
        self._viewports = {(widget, shown.arrangement, picture.state, picture.step): viewport}
        widget.clickable(canvas, lambda x, y: self._select(viewport.at(x, y)))
        rate = _STATES_A_SECOND_ALONE if widget is self else _STATES_A_SECOND
        self._next_frame = time.monotonic() + len(viewport.boxes) / rate

    def _select_in_order(self, direction: int) -> None:
        if (model := self._model) is not None:
            state = self._selection.state_in(model) + direction
            self._selection.select(max(0, min(state, model.dynamics.state_count - 1)))

    def _select(self, box: StateBox | None) -> None:
        if box is not None:
            self._selection.select(box.state, box.step)


def _arrangement_name(model: Model, arrangement: Arrangement) -> str:
    names = axis_names(model)
    ways = map("{} {}".format, (names[axis] for axis in arrangement.axes), ("across", "up"))
    return f"{arrangement.kind}: {', '.join(ways)}" if arrangement.axes else arrangement.kind
