"""The problem itself: the model with its rewards and costs, and each state's actions."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from textual.app import ComposeResult
from textual.containers import Container

from rlx.drawing.marks import marks_of
from rlx.drawing.policy import DrawnPolicy
from rlx.drawing.shading import shades_offered, signal_shades
from rlx.drawing.signal_notes import drawn_signals
from rlx.exploration.exploration import Exploration
from rlx.exploration.source import ModelSource
from rlx.export.text import counted, percent
from rlx.instances.question import bounds_of
from rlx.solvers.problem.constraint import Constraint
from rlx.solvers.problem.model import Model
from rlx.solvers.reference import achievable
from rlx.solvers.support.arrays import Bools
from rlx.solvers.support.errors import InputError, listed
from rlx.tui.explorer.answer import state_tables as tables
from rlx.tui.explorer.budgets import SENSE_WORDS, Budget, budgets_of
from rlx.tui.explorer.drawings.keys import SIDEWAYS_KEYS
from rlx.tui.explorer.page import ExplorerPage, Update
from rlx.tui.explorer.views.view import View
from rlx.tui.kit.canvas import Line, flowed, wrapped
from rlx.tui.kit.dialogs import Chooser, Prompt
from rlx.tui.kit.keys import Key
from rlx.tui.kit.numbers import readable
from rlx.tui.kit.pane import Pane
from rlx.tui.kit.sheet import Sheet
from rlx.tui.kit.styles import ACCENT, MUTED, STRONG
from rlx.tui.kit.table import TablePane

_FRAME = 4
"""The columns that a pane's frame and margins take."""
_MOST_ACTION_ROWS = 5, 9
"""In a narrow and in a wide window. More actions scroll."""
_MOST_NEXT_STATES = 1000
"""The list of an action's next states has at most this many, the likeliest."""


@dataclass(frozen=True)
class _Limits:
    """The states that some policy can reach, and the range of each total over all policies."""

    model: Model
    reachable: Bools
    ranges: dict[str, tuple[float, float]]
    """The least and the largest total of each signal."""


class ModelView(View):
    TITLE = "Model"
    NEEDS_RUN = False
    HELP = (
        "The drawing shows the model with no policy: its states, and what is earned or spent in "
        "them. The arrows or a click select a state. Its actions are listed with their expected "
        "amounts and the states that they lead to; Enter on an action lists all of those. Signals "
        "are the objective and the other amounts, each with its goal and the range that its total "
        "can take over all policies. v chooses the signal that is drawn."
    )
    KEYS = (
        *SIDEWAYS_KEYS,
        Key("/", "Find a state", "find_state", (), "find", "Problem"),
        Key("C", "Add or edit a budget", "edit_constraint", (), "add budget", "Problem"),
        Key("X", "Remove a budget", "remove_constraint", group="Problem"),
        Key("R", "Reload the model's file", "reload", group="Problem"),
    )
    DEFAULT_CSS = """
    ModelView > .above { layout: horizontal; height: 1fr; }
    ModelView .lists { width: 28; }
    ModelView #policy { width: 1fr; height: 100%; }
    ModelView #signals { height: 1fr; }
    ModelView #states { display: none; height: 2fr; }
    ModelView.narrow .lists { display: none; }
    ModelView.wide #states { display: block; }
    ModelView.wide .lists { width: 44; }
    """

    def __init__(self, page: ExplorerPage) -> None:
        super().__init__(page)
        self.drawing = Pane(id="policy")
        self.signals = Sheet("signals")
        self.states = TablePane("states", page.select)
        self.actions = TablePane("actions", chosen=self._list_next_states)
        self._source: ModelSource | None = None
        self._drawn: DrawnPolicy | None = None
        self._limits: _Limits | None = None

    def compose(self) -> ComposeResult:
        lists = Container(self.signals, self.states, classes="lists")
        yield from (Container(lists, self.drawing, classes="above"), self.actions)

    def observe(self, exploration: Exploration) -> Update:
        drawn = self._drawn
        if drawn is None or drawn.model is not exploration.model:
            drawn = DrawnPolicy.model_alone(exploration.model)
            shades_offered(drawn)  # The first time, this is slow on a large model.
        return partial(self._present, exploration.source, drawn)

    def action_edit_constraint(self) -> None:
        if self._source is None:
            raise InputError("No model is open yet.")
        model = self._source.model
        if not model.signals:
            raise InputError(f"A budget bounds a signal. {how_to_add_a_signal(self._source)}")

        def parse(text: str) -> list[Constraint]:
            sides = bounds_of(text)
            if sides[0].signal not in model.all_signals:
                raise model.no_signal(sides[0].signal)
            return sides

        def use(sides: list[Constraint]) -> None:
            self.page.edits.set_constraint(*sides)

        ranges = "; ".join(f"{name}: {self._range(name)}" for name in model.signals)
        about = f"Such as {next(iter(model.signals))}<=1, or with >= or ==. Achievable: {ranges}."
        self.app.push_screen(Prompt("Budget", about, parse, use))

    def action_remove_constraint(self) -> None:
        def remove(budget: Budget) -> None:
            self.page.edits.edit_source(lambda source: source.without_constraint(*budget.sides))

        if self._source is None or not self._source.model.constraints:
            raise InputError("There is no budget to remove.")
        options = [(str(each), "", each) for each in budgets_of(self._source.model)]
        self.app.push_screen(Chooser("Remove a budget", options, remove))

    def _present(self, source: ModelSource, drawn: DrawnPolicy) -> None:
        model, dynamics = drawn.model, drawn.model.dynamics
        if drawn is not self._drawn:
            self._source, self._drawn, self._limits = source, drawn, None
            self.in_background(partial(_limits, model), self._found)
        state, step = self.page.state_in(model), self.page.stage_in(model)
        reachable = self._limits.reachable if self._limits else None
        self.page.drawing.present(self, self.drawing, "Rewards and costs", drawn)
        signal = signal_shades(model).get(self.page.drawing.shade_in(self), model.objective.name)
        hint = "v draws another" * bool(model.signals)
        self.signals.set_lines("Signals", partial(self._signal_lines, model, signal), foot=hint)
        size = counted(dynamics.transition_count, "transition")
        self.states.set_table("States", tables.model_by_state(model, reachable, step), size)
        self.states.cursor = state
        columns = list(dict.fromkeys([*drawn_signals(model), signal]))
        self.actions.set_table(
            tables.state_title(model, state, step),
            tables.actions_with_outcomes(model, columns, state, step, self.app.size.width - _FRAME),
            tables.roles(model, reachable, state),
            "amounts are for each unit of time" * (model.timing.kind == "rates"),
            empty=tables.no_actions(model, state),
        )
        rows = min(model.stages.pairs.widest, _MOST_ACTION_ROWS[self.has_class("wide")])
        self.actions.set_height(rows + 3)
        self.status = _what_counts(model)

    def _signal_lines(self, model: Model, drawn: str, width: int) -> list[Line]:
        """Two lines for each signal: its goal, and the range that its total can take."""
        lines: list[Line] = []
        for name in model.all_signals:
            budgets = (it for it in budgets_of(model) if it.signal == name)
            goals = [f"{SENSE_WORDS[it.sense]} {readable(it.amount)}" for it in budgets]
            if name == model.objective.name:
                goals.insert(0, "maximise" if model.objective.sign > 0 else "minimise")
            heading: Line = [(name, ACCENT if name == drawn else STRONG)]
            lines += flowed([heading, *(goals or ["no budget"])], width)
            lines += wrapped(f"range {self._range(name)}", width, MUTED)
        note = wrapped("A range is of the totals that policies can reach.", width, MUTED)
        return [*lines, "", *note]

    def _list_next_states(self, row: int) -> None:
        assert self._drawn is not None
        model, labels = self._drawn.model, self._drawn.model.dynamics.state_labels
        pair = tables.own_pairs(model, self.page.state_in(model), self.page.stage_in(model))[0][row]
        targets, chances = (each[:_MOST_NEXT_STATES] for each in tables.next_states(model, pair))
        options = [
            (labels[to], percent(p), int(to)) for to, p in zip(targets, chances, strict=True)
        ]
        heading = f"Where {marks_of(model).phrase(model.dynamics.action[pair])} leads"
        self.app.push_screen(Chooser(heading, options, self.page.select))

    def _found(self, limits: _Limits) -> None:
        if self._drawn is not None and limits.model is self._drawn.model:
            self._limits = limits
            self.page.change()

    def _range(self, signal: str) -> str:
        if self._limits is None:
            return "…"
        ends = self._limits.ranges[signal]
        return " to ".join(readable(end, digits=3) for end in ends)


def how_to_add_a_signal(source: ModelSource) -> str:
    """Advice for a model that has only its objective."""
    if source.spec.startswith("gym:"):
        return "Add one to the model's name as cost.NAME=RULE, such as cost.hole=tile:H."
    if ".py:" in source.spec:
        return 'Yield one from the function as a fifth item, such as {"risk": 1}.'
    return "This model has none." if source.family else "Add a numeric column to the model's file."


def _what_counts(model: Model) -> str:
    """The part of the question that the sentence at the top of the screen leaves out."""
    if model.log is not None:
        return "These chances and amounts are only the frequencies and means in the log."
    criterion = model.criterion
    settings = f" ({criterion})" * (str(criterion) != criterion.noun)
    until = f" until {listed(model.until, 3)}" * bool(model.until)
    starts = np.flatnonzero(model.start)
    first = model.dynamics.state_labels[starts[0]]
    start = f"state {first}" if len(starts) == 1 else f"any of {len(starts):,} states"
    return f"Totals are the {criterion.noun}{settings} from {start}{until}."


def _limits(model: Model) -> _Limits:
    ranges = {name: achievable(model, name) for name in model.all_signals}
    return _Limits(model, model.dynamics.reachable(model.start), ranges)
