"""The exact optimum: its value, its policy, and what each action of a state is worth."""

from collections.abc import Callable, Sequence
from functools import partial

from textual.app import ComposeResult
from textual.containers import Container

from rlx.drawing.arrangements import best_arrangement
from rlx.exploration.exploration import Exploration
from rlx.export.text import Section
from rlx.solvers.problem.model import Model
from rlx.solvers.support.errors import InputError
from rlx.solvers.support.parameters import Parameter
from rlx.solving.estimate import CAUTION, Estimate
from rlx.tui.explorer.answer import state_tables as tables
from rlx.tui.explorer.answer.exact_view import ExactView, section_lines
from rlx.tui.explorer.answer.shown_answer import ShownAnswer, answer_for, other_policies
from rlx.tui.explorer.drawings.keys import SIDEWAYS_KEYS
from rlx.tui.explorer.page import ExplorerPage, Update
from rlx.tui.kit.dialogs import Chooser
from rlx.tui.kit.keys import Key
from rlx.tui.kit.numbers import readable
from rlx.tui.kit.sheet import Sheet
from rlx.tui.kit.table import Columns, TablePane

_SIDE_WIDTHS, _TALLEST_TOPS = (33, 48), (9, 14)
"""Each for (a narrow, a wide) window: the width of the actions' pane, and the greatest height of
the top row of panes, which holds the answer and the actions."""
_FRAME = 4
"""The columns that a pane's frame and margins take."""
_LEAST_ACTIONS, _MOST_DATA_PAIRS = 5, 200
"""The fewest rows kept for actions, and the most pairs listed where more data would help."""


class _AnswerSheet(Sheet):
    """The answer's pane. When it shows the details it fills the view, until it loses the focus."""

    def __init__(self, closed: Callable[[], None]) -> None:
        super().__init__("answer")
        self.has_details, self._on_close = False, closed

    def allow_focus(self) -> bool:
        return self.has_details or super().allow_focus()

    def on_blur(self) -> None:
        if self.has_details and not self.active:
            self.has_details = False
            self._on_close()


class AnswerView(ExactView):
    TITLE = "Answer"
    HELP = (
        "This is the optimum π*: the best policy that meets the budgets, solved exactly. A state's "
        "value is what the policy earns from there, and its visits are its share of the steps. The "
        "arrows or a click select a state. For each of its actions, Q is what the action earns if "
        "the best is done afterwards, and the loss is how far that falls short of the best action. "
        "With budgets, priced Q and the loss charge each budget's signal at its price λ."
    )
    KEYS = (
        *SIDEWAYS_KEYS,
        Key("enter", "Show the details and the proof", "details", (), "details", "Answer"),
        Key("M", "Show a policy that never randomises", "choose_policy", group="Answer"),
        Key("E", "Export the answer's policy", "export_answer", ("policy",), "export", "Answer"),
        Key("", "Export each state's value", "export_answer", ("values",)),
        Key("", "Export each action's Q and loss", "export_answer", ("actions",)),
    )
    DEFAULT_CSS = """
    AnswerView .words { layout: horizontal; height: auto; }
    AnswerView #answer { width: 1fr; }
    AnswerView #actions { width: 33; }
    AnswerView .policies { layout: horizontal; height: 1fr; }
    AnswerView #policy, AnswerView #states { width: 1fr; height: 100%; }
    AnswerView #states, AnswerView.unplaced #policy { display: none; }
    AnswerView.unplaced #states, AnswerView.wide #states { display: block; }
    AnswerView.wide #policy { display: block; }
    AnswerView.wide #states { width: 50; }
    AnswerView.wide #actions { width: 48; }
    AnswerView.narrow #actions { display: none; }
    AnswerView.details #actions, AnswerView.details .policies { display: none; }
    AnswerView.details .words { height: 100%; }
    """

    def __init__(self, page: ExplorerPage) -> None:
        super().__init__(page)
        self.summary = _AnswerSheet(self._close_details)
        self.states = TablePane("states", page.select)
        self.actions = TablePane("actions")
        self._asked: tuple[Model, float | None] | None = None
        self._answer: ShownAnswer | None = None

    def compose(self) -> ComposeResult:
        words = Container(self.summary, self.actions, classes="words")
        policies = Container(self.states, self.drawing, classes="policies")
        yield from (self.notice, Container(words, policies, classes="panes"))

    def parameters(self, exploration: Exploration) -> Sequence[Parameter]:
        return [CAUTION] if exploration.model.log is not None else []

    def observe(self, exploration: Exploration) -> Update:
        model, answer = exploration.model, self._answer
        if answer is None or (model, self.settings.get(CAUTION.name)) != self._asked:
            return partial(self._begin, model, self.settings.get(CAUTION.name))
        state, step = self.page.state_in(model), self.page.stage_in(model)
        sections = answer.details if self.summary.has_details else answer.summary
        side: Columns = {}
        if isinstance(answer.result, Estimate):
            places = answer.result.more_data(_MOST_DATA_PAIRS)
            side = {name: places[name] for name in ("state", "action", "records")}
        elif answer.drawn is not None:
            side = tables.actions_by_loss(answer.drawn, answer.result.losses, state, step)
        return partial(self._show, answer, sections, side, state, step)

    def action_details(self) -> None:
        self._found()
        self.summary.has_details = True
        self.page.set_focus(None if self.has_class("details") else self.summary)
        self.page.change()

    def action_choose_policy(self) -> None:
        answer = self._found()
        if not answer.result.model.constraints or isinstance(answer.result, Estimate):
            raise InputError("Only an exact optimum with budgets mixes several policies.")

        def show(job: Callable[[], ShownAnswer]) -> None:
            self.work_out("Finding the policy", job, self._keep, is_extra=True)

        def ask(choices: Sequence[tuple[str, str, Callable[[], ShownAnswer]]]) -> None:
            self.app.push_screen(Chooser("Show which policy?", choices, show))

        self.page.work(partial(other_policies, answer.result.model), ask)

    def action_export_answer(self, what: str) -> None:
        best = self._found().result
        makers = {"policy": lambda: best.policy_table, "values": best.value_table}
        self.page.files.export(f"the {what}", f"{what}.csv", makers.get(what, best.action_table))

    def _found(self) -> ShownAnswer:
        if self._answer is None:
            raise InputError("There is no answer yet.")
        return self._answer

    def _begin(self, model: Model, caution: float | None) -> None:
        if (model, caution) != self._asked:
            self._asked, self._answer = (model, caution), None
            self.work_out("Solving", partial(answer_for, model, caution), self._keep)

    def _keep(self, answer: ShownAnswer) -> None:
        self._answer = answer

    def _close_details(self) -> None:
        self.remove_class("details")
        self.page.change()

    def _show(
        self, answer: ShownAnswer, sections: list[Section], side: Columns, state: int, step: int
    ) -> None:
        model, drawn = answer.result.model, answer.drawn
        in_detail, wide = sections is not answer.summary, self.has_class("wide")
        self.set_class(in_detail or drawn is None, "details")
        # States that have no coordinates are clearer in a table than in a small graph.
        self.set_class(best_arrangement(model).kind == "graph", "unplaced")
        lines = partial(section_lines, sections, in_detail)
        self.summary.set_lines(
            "Answer in detail" if in_detail else "Answer", lines, str(model.criterion)
        )
        self.status = answer.status
        self.show_panes()
        if in_detail or drawn is None:
            self.summary.set_height("100%")
            return
        room = self.app.size.width - _SIDE_WIDTHS[wide] - _FRAME
        needed = max(len(lines(room)), min(model.dynamics.pairs.widest, _LEAST_ACTIONS) + 1) + 2
        for pane in (self.summary, self.actions):
            pane.set_height(min(needed, _TALLEST_TOPS[wide]))
        if isinstance(answer.result, Estimate):
            self.actions.set_table("More data would help", side, empty="No more is needed.")
        else:
            title = tables.state_title(model, state, step)
            value = answer.columns["value"][step * model.dynamics.state_count + state]
            note = f"value {readable(value)}"
            foot = "Q looks ahead to the bias" * model.criterion.is_rate
            if model.constraints and wide:
                foot = "priced Q is Q less λ × each budget's use"
            elif model.constraints:
                side = {name: cells for name, cells in side.items() if name != "priced Q"}
                foot = "a loss counts the prices λ"
            note *= len(title + note) + 2 * _FRAME - 1 <= _SIDE_WIDTHS[wide]
            self.actions.set_table(title, side, note, foot, tables.no_actions(model, state))
        self.page.drawing.present(self, self.drawing, answer.title, drawn)
        note = f"step {step}" if model.criterion.has_steps else "d draws it" * (not wide)
        by_state = tables.policy_by_state(drawn, answer.columns, step)
        self.states.set_table("By state" if wide else answer.title, by_state, note)
        self.states.cursor = state
