"""Describes one drawing, independently of whether a terminal or a figure shows it."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rlx.drawing.arrangements import Arrangement, has_arrows
from rlx.drawing.marks import ActionMarks, marks_of
from rlx.drawing.policy import ABSENT, CERTAIN, DrawnPolicy
from rlx.drawing.shading import ShadeScale, Shading, signal_shades
from rlx.drawing.signals import signal_at
from rlx.solvers.problem.model import Model
from rlx.solvers.support.arrays import Bools, Floats, Ints


class StateSummary(NamedTuple):
    """What a drawing shows for an array of states. Each array here has that array's shape."""

    actions: Ints
    """Each state's likeliest action."""
    chances: Floats
    """The probability of that action."""
    amounts: Floats
    """The shade's numbers. NaN in terminal states, whose endless visits would dwarf the rest."""
    scale: ShadeScale
    levels: Floats
    """The amounts on that scale, from 0 to 1."""

    @property
    def mixed(self) -> Bools:
        """Where the action that is marked is not certain."""
        return np.asarray((self.actions >= 0) & (self.chances < CERTAIN))


@dataclass(frozen=True, eq=False)
class PolicyPicture:
    """A policy, how its states are arranged, what shades them, and which one is selected."""

    policy: DrawnPolicy
    arrangement: Arrangement
    shading: Shading
    state: int
    step: int = 0
    """With `state`, this is the selection."""
    names: tuple[str, ...] = ()
    """The user's names for the states' coordinates."""

    @property
    def model(self) -> Model:
        return self.policy.model

    @cached_property
    def has_arrows(self) -> bool:
        return has_arrows(self.model, self.arrangement)

    @cached_property
    def marks(self) -> ActionMarks:
        return marks_of(self.model, self.has_arrows)

    def label(self, state: int) -> str:
        return self.model.dynamics.state_labels[state]

    def amount(self, state: int) -> float:
        return float(self.shading.amounts(np.array([state]), self.step)[0])

    def amount_text(self, state: int) -> str:
        """The shade's number for a state as text; for a mean over actions, the range over them."""
        if not self.shading.is_mean:
            return self.shading.text(self.amount(state), exact=True)
        _, pairs, _, at_step = self.policy.choices(np.array([state]), self.step)
        paid = signal_at(self.model, signal_shades(self.model)[self.shading.name], pairs, at_step)
        return " to ".join(dict.fromkeys(map(self.shading.text, (paid.min(), paid.max()))))

    def summary(self, states: Ints, steps: Ints | None = None) -> StateSummary:
        """What to draw for these states, at `steps` or else the selected step. −1 is no state."""
        actions, chances = np.full(states.shape, -1), np.full(states.shape, np.nan)
        amounts, present = chances.copy(), states >= 0
        if present.any():
            chosen = states[present], self.step if steps is None else steps[present]
            actions[present], chances[present] = self.policy.likeliest(*chosen)
            ended = self.model.dynamics.terminal[chosen[0]] & (not self.shading.on_arrival)
            ended |= actions[present] == ABSENT
            amounts[present] = np.where(ended, np.nan, self.shading.amounts(*chosen))
        scale = self.shading.scale(amounts)
        return StateSummary(actions, chances, amounts, scale, scale.levels(amounts))
