"""The state of an open experiment: its settings, its run's step, and what is revealed."""

from dataclasses import dataclass
from typing import NamedTuple

from rlx.lab.experiment import Study
from rlx.lab.needle import Needle, NeedleGame
from rlx.lab.own_learner import build_study
from rlx.lab.pictures import Description, RunStep, SteppedRun
from rlx.tui.lab.settings import Settings


@dataclass(frozen=True)
class Moment:
    """A snapshot of a session at step `t`, with all that the screen needs to draw it."""

    settings: Settings
    study: Study
    description: Description
    reason: str
    about: str
    """What the learner does."""
    unit: str
    t: int
    step: RunStep
    is_last: bool


class _Built(NamedTuple):
    """What changes only with the settings."""

    settings: Settings
    study: Study
    description: Description
    reason: str
    run: SteppedRun


class Session:
    """Holds the stepped run, or the game in which the user picks the leaves to query.

    It is used on the page's worker thread, and builds a study only for the newest settings.
    """

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.t = 0
        self._revealed = False
        self._built: _Built | None = None
        self._game: NeedleGame | None = None
        self._picking, self._round = False, 0

    def _current(self) -> _Built:
        """The study and run for the current settings, rebuilt if those have changed.

        A rebuilt run stays at the same step, so that the user sees a parameter's effect on that
        step.
        """
        settings = self.settings
        if self._built is None or self._built.settings is not settings:
            study = build_study(settings.experiment, settings.values, settings.seed)
            self._built, self._game = (
                _Built(settings, study, study.description(), study.reason(), study.stepped_run()),
                None,
            )
            self.t = min(self.t, self._built.run.steps)
        return self._built

    def game(self) -> NeedleGame:
        settings = self._current().settings
        if self._game is None:
            self._round += 1
            self._game = NeedleGame(Needle(settings.values, settings.seed), self._round)
        return self._game

    def set_picking(self, on: bool) -> None:
        self._picking = on

    def go_to(self, t: int) -> None:
        self.t = max(0, min(t, self._current().run.steps))

    def restart(self, t: int = 0) -> None:
        self._revealed, self._game = False, None
        self.go_to(t)

    def reveal(self) -> None:
        if self._picking:
            self.game().reveal()
        else:
            self._revealed = not self._revealed

    def moment(self) -> Moment:
        settings, study, description, reason, run = self._current()
        fixed = settings, study, description, reason
        if self._picking:
            game, about = self.game(), "You are the learner. Move with the arrows, and press Enter."
            return Moment(*fixed, about, run.unit, game.queries, game.shown(), game.over)
        # The number of steps is not shown, since it would tell where a sweep finds the answer.
        step = run.at(self.t, self._revealed)
        return Moment(*fixed, run.about, run.unit, self.t, step, self.t == run.steps)
