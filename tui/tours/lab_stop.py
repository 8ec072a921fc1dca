"""An experiment's screen with a tour's card."""

from collections.abc import Callable, Sequence

from rlx.tui.kit.header import Tab
from rlx.tui.kit.keys import Key
from rlx.tui.kit.pane import Pane
from rlx.tui.lab.screen import ExperimentScreen
from rlx.tui.tours.card import TOUR_KEYS, Card
from rlx.tui.tours.tour import LabScene


class LabStop(ExperimentScreen):
    def __init__(
        self, scene: LabScene, card: Card, guide: object, offer_tours: Callable[[], None]
    ) -> None:
        """`guide` is the object whose `action_` methods handle the tour's keys."""
        super().__init__(scene.settings, offer_tours)
        self.card, self._guide, self._first = card, guide, scene

    def open(self) -> None:
        self.stage(self._first)

    def stage(self, scene: LabScene) -> None:
        self.show(scene.settings, scene.t, scene.parts)
        self.action_view(scene.view)
        self.show_only(scene.panes)
        self.set_zoom(scene.chart)

    def above_status(self) -> Sequence[Pane]:
        return [self.card]

    def update_header(self, sentence: str) -> None:
        """Leave the claim out of the header during a tour, so as not to give away an answer."""
        super().update_header("" if self.card.position else sentence)

    def ways_out(self) -> list[Tab]:
        leave, tours = super().ways_out()
        return [tours] if self.card.position else [leave._replace(label="Explorer"), tours]

    def keys(self) -> Sequence[Key]:
        own = super().keys()
        if self.card.position is None or self._picking or self.focused is self.form:
            return own
        return (*TOUR_KEYS, *(key for key in own if key.keys != "escape"))

    def actors(self) -> Sequence[object]:
        return self, self._guide
