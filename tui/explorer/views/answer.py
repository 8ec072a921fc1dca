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
from rlx.solving.estimate import CAUTION
from rlx.tui.explorer.answer.exact_view import ExactView, section_lines
from rlx.tui.explorer.answer.shown_answer import ShownAnswer, SideTable, answer_for
from rlx.tui.explorer.answer.state_tables import policy_by_state
from rlx.tui.explorer.drawings.keys import SIDEWAYS_KEYS
from rlx.tui.explorer.workbench import Update, Workbench
from rlx.tui.kit.dialogs import Chooser
from rlx.tui.kit.keys import Key
from rlx.tui.kit.sheet import Sheet
from rlx.tui.kit.table import TablePane

_SIDE_WIDTHS, _TALLEST_TOPS = (33, 48), (9, 14)
"""In a narrow and in a wide window: the width of the actions' pane, and the most rows that it and
the answer take from the policy."""
_FRAME, _LEAST_ACTIONS = 4, 5


class _AnswerSheet(Sheet):
    """It shows the details, with the whole view to itself, until it loses the focus."""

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
        "value is what the policy earns from there, and its visits are its share of the time. The "
        "arrows or a click select a state. For each of its actions, Q is what the action earns if "
        "the best is done afterwards, and the loss is how far that falls short of the best action. "
        "Q and the loss charge each budget's signal at its price λ."
    )
    KEYS = (
        *SIDEWAYS_KEYS,
        Key("enter", "Show the details and the proof", "details", (), "details", "Answer"),
        Key(
            "M",
            "Show another policy, such as one that never randomises",
            "choose_policy",
            group="Answer",
        ),
        Key("E", "Export this policy", "export_answer", ("policy",), "export", "Answer"),
        Key("W", "Write a report, as a web page", "write_report", group="Answer"),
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
    AnswerView.wide #states { width: 44; }
    AnswerView.wide #actions { width: 48; }
    AnswerView.details #actions, AnswerView.details .policies { display: none; }
    AnswerView.details .words { height: 100%; }
    """

    def __init__(self, page: Workbench) -> None:
        super().__init__(page)
        self.summary = _AnswerSheet(self._close_details)
        self.states = TablePane("states", page.select)
        self.actions = TablePane("actions", chosen=self._side_row_chosen)
        self._asked: tuple[Model, float | None] | None = None
        self._answer: ShownAnswer | None = None

    def compose(self) -> ComposeResult:
        words = Container(self.summary, self.actions, classes="words")
        policies = Container(self.states, self.drawing, classes="policies")
        yield from (self.notice, Container(words, policies, classes="panes"))

    def parameters(self, exploration: Exploration) -> Sequence[Parameter]:
        return [CAUTION] if exploration.model.log is not None else []

    def observe(self, exploration: Exploration) -> Update:
        asked, answer = (exploration.model, self.settings.get(CAUTION.name)), self._answer
        if answer is None or asked != self._asked:
            return partial(self._begin, *asked)
        state, step = self.page.state_in(asked[0]), self.page.stage_in(asked[0])
        sections = answer.details if self.summary.has_details else answer.summary
        return partial(self._show, answer, sections, answer.side_table(state, step), state, step)

    def action_details(self) -> None:
        self._found()
        self.summary.has_details = True
        self.page.set_focus(None if self.has_class("details") else self.summary)
        self.page.change()

    def action_choose_policy(self) -> None:
        def show(job: Callable[[], ShownAnswer]) -> None:
            self.work_out("Finding the policy", job, self._keep, is_extra=True)

        self.app.push_screen(Chooser("Show which policy?", self._found().other_policies(), show))

    def action_export_answer(self, what: str) -> None:
        self.page.files.export(f"the {what}", f"{what}.csv", partial(self._found().export, what))

    def action_write_report(self) -> None:
        answer = self._found()
        model = self.page.edits.exploration.source.words()
        self.offer_report(answer.result, "rlx", "solve", *model, *answer.options)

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

    def _side_row_chosen(self, row: int) -> None:
        if (state := self._found().state_in_side_table(row)) is not None:
            self.page.select(state)

    def _show(
        self, answer: ShownAnswer, sections: list[Section], side: SideTable, state: int, step: int
    ) -> None:
        model, policy = answer.result.model, answer.policy
        in_detail, wide = sections is not answer.summary, self.has_class("wide")
        self.set_class(in_detail or policy is None, "details")
        # States that have no coordinates are clearer in a table than in a small graph.
        self.set_class(best_arrangement(model).kind == "graph", "unplaced")
        lines = partial(section_lines, sections, in_detail)
        self.summary.set_lines("Answer in detail" if in_detail else "Answer", lines)
        self.status = answer.status
        self.show_panes()
        if in_detail or policy is None:
            self.summary.set_height("100%")
            return
        room = self.app.size.width - _SIDE_WIDTHS[wide] - _FRAME
        needed = max(len(lines(room)), min(model.dynamics.pairs.widest, _LEAST_ACTIONS) + 1) + 2
        for pane in (self.summary, self.actions):
            pane.set_height(min(needed, _TALLEST_TOPS[wide]))
        is_cramped = len(side.title + side.note) > _SIDE_WIDTHS[wide] - 2 * _FRAME + 2
        self.actions.set_table(*(side._replace(note="") if is_cramped else side))
        self.page.drawing.present(self, self.drawing, policy.title, policy.drawn)
        note = f"step {step}" if model.criterion.has_steps else "d draws it" * (not wide)
        by_state = policy_by_state(policy.drawn, policy.columns, step)
        self.states.set_table("By state" if wide else policy.title, by_state, note)
        self.states.cursor = state
