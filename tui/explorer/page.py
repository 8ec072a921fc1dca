"""The base class of the explorer's screen: all that the views need of it, without its layout."""

from collections.abc import Callable
from typing import Any

from rlx.solvers.problem.model import Model
from rlx.tui.explorer.drawings.pane import DrawingPane
from rlx.tui.explorer.edits import Edits
from rlx.tui.explorer.files import Files
from rlx.tui.explorer.navigation import Navigation
from rlx.tui.kit.stepping import SteppedPage

Update = Callable[[], None]
"""Hands what the worker observed to the widgets."""


class ExplorerPage(SteppedPage[Update]):
    """The exploration, the ways of changing it, and the state and step that are selected."""

    def __init__(self) -> None:
        super().__init__()
        self.edits = Edits(self.change, self.forget_selection)
        self.files, self.navigation = Files(self, self.edits), Navigation(self, self.edits)
        self.drawing = DrawingPane(self, self)
        self._selected: int | None = None
        self._stage = 0

    def present(self, view: Update) -> None:
        view()

    def action_view(self, title: str) -> None:
        raise NotImplementedError

    def enter_view(self) -> None:
        """Tell the view on show that it has come to the front."""
        raise NotImplementedError

    def view_named(self, title: str) -> Any:
        """The `View` of that title, which is made if it has not been shown yet."""
        raise NotImplementedError

    def state_in(self, model: Model) -> int:
        """The selected state, which is at first where the model starts."""
        if self._selected is None or self._selected >= model.dynamics.state_count:
            return int(model.start.argmax())
        return self._selected

    def stage_in(self, model: Model) -> int:
        """The selected step of the horizon; 0 if there is none."""
        return min(self._stage, model.criterion.stages - 1)

    def action_select_stage(self, direction: int) -> None:
        def job() -> str | None:
            model = self.edits.exploration.model
            self._stage = (self.stage_in(model) + direction) % model.criterion.stages
            return None if model.criterion.stages > 1 else "Only a horizon has steps to choose."

        self.change(job)

    def forget_selection(self) -> None:
        """Go back to the start state, as when another model is opened."""
        self._selected, self._stage = None, 0

    def select(self, state: int, stage: int | None = None) -> None:
        self._selected, self._stage = state, self._stage if stage is None else stage
        self.drawing.follow_selection()
        self.change()
