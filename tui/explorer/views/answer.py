"""The exact optimum: its value, its policy, and what each action of a state is worth."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

from textual.app import ComposeResult
from textual.containers import Container

from rlx.drawing.arrangements import best_arrangement
from rlx.drawing.policy import DrawnPolicy
from rlx.exploration.exploration import Exploration
from rlx.export.text import Section, counted, percent
from rlx.solvers.problem.model import Model
from rlx.solvers.support.arrays import Floats
from rlx.solvers.support.errors import InputError
from rlx.solving.result import PolicyResult
from rlx.solving.solution import Solution, solve
from rlx.tui.explorer.answer import state_tables as tables
from rlx.tui.explorer.answer.exact_view import ExactView, drawn_policy, section_lines
from rlx.tui.explorer.drawings.keys import SIDEWAYS_KEYS
from rlx.tui.explorer.workbench import Update, Workbench
from rlx.tui.kit.dialogs import Chooser
from rlx.tui.kit.keys import Key
from rlx.tui.kit.numbers import readable
from rlx.tui.kit.sheet import Sheet
from rlx.tui.kit.table import TablePane

_MOST_LINES = 10
"""Of each list of states in the details."""
_TALLEST_TOP, _TALLEST_TOP_WIDE = 9, 16
"""The most rows that the panes above the policy take from it."""


@dataclass(frozen=True)
class _ShownPolicy:
    """One policy of an answer, with all that takes a solve worked out."""

    title: str
    result: PolicyResult
    drawn: DrawnPolicy
    values: dict[str, Floats]

    @classmethod
    def of(cls, title: str, result: PolicyResult) -> "_ShownPolicy":
        return cls(title, result, drawn_policy(result, True), result.value_columns())


@dataclass(frozen=True)
class _Answer:
    best: Solution
    summary: list[Section]
    policy: _ShownPolicy | None

    @cached_property
    def details(self) -> list[Section]:
        return [it for it in self.best.sections(_MOST_LINES, details=True) if it.topic != "Next"]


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
        Key("M", "Show a policy that never randomises", "choose_policy", group="Answer"),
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
    AnswerView.unplaced #states, AnswerView.wide #states, AnswerView.wide #policy { display: block; }
    AnswerView.wide #states { width: 44; }
    AnswerView.wide #actions { width: 48; }
    AnswerView.details #actions, AnswerView.details .policies { display: none; }
    AnswerView.details .words { height: 100%; }
    """

    def __init__(self, page: Workbench) -> None:
        super().__init__(page)
        self.summary = _AnswerSheet(self._close_details)
        self.states, self.actions = TablePane("states", page.select), TablePane("actions")
        self._model: Model | None = None
        self._answer: _Answer | None = None

    def compose(self) -> ComposeResult:
        words = Container(self.summary, self.actions, classes="words")
        policies = Container(self.states, self.drawing, classes="policies")
        yield from (self.notice, Container(words, policies, classes="panes"))

    def observe(self, exploration: Exploration) -> Update:
        model, answer = exploration.model, self._answer
        if answer is None or answer.best.model is not model:
            return partial(self._begin, model)
        state, step = self.page.state_in(model), self.page.stage_in(model)
        actions = {}
        if answer.policy is not None:
            actions = tables.actions_by_worth(answer.policy.drawn, answer.best.losses, state, step)
        sections = answer.details if self.summary.has_details else answer.summary
        return partial(self._show, answer, sections, dict(actions), state, step)

    def action_details(self) -> None:
        self._found()
        self.summary.has_details = True
        self.page.set_focus(None if self.has_class("details") else self.summary)
        self.page.change()

    def action_choose_policy(self) -> None:
        best = self._found().best
        choices = [
            (title, f"value {readable(it.totals[best.model.objective.name])}", (title, it))
            for title, it in _named_policies(best)
        ]
        if len(choices) < 2:
            raise InputError("This optimum never randomises.")

        def show(choice: tuple[str, PolicyResult]) -> None:
            self.work_out("Evaluating the policy", partial(_answer_with, best, *choice), self._keep)

        self.app.push_screen(Chooser("Show which policy?", choices, show))

    def action_export_answer(self, what: str) -> None:
        answer = self._found()
        result = (
            answer.policy.result if answer.policy and answer.best.is_stationary else answer.best
        )
        makers = {"policy": lambda: result.policy_table, "values": result.value_table}
        self.page.files.export(f"the {what}", f"{what}.csv", makers.get(what, result.action_table))

    def action_write_report(self) -> None:
        self.offer_report(self._found().best, "solve")

    def _found(self) -> _Answer:
        if self._answer is None:
            raise InputError("There is no answer yet.")
        return self._answer

    def _begin(self, model: Model) -> None:
        if model is not self._model:
            self._model, self._answer = model, None
            self.work_out("Solving", partial(_solved, model), self._keep)

    def _keep(self, answer: _Answer) -> None:
        self._answer = answer

    def _close_details(self) -> None:
        self.remove_class("details")
        self.page.change()

    def _show(
        self,
        answer: _Answer,
        sections: list[Section],
        actions: dict[str, object],
        state: int,
        step: int,
    ) -> None:
        model, policy = answer.best.model, answer.policy
        in_detail, wide = sections is not answer.summary, self.has_class("wide")
        self.set_class(in_detail or policy is None, "details")
        # States that have no coordinates are clearer in a table than in a small graph.
        self.set_class(best_arrangement(model).kind == "graph", "unplaced")
        lines = partial(section_lines, sections, in_detail)
        self.summary.set_lines("Answer in detail" if in_detail else "Answer", lines)
        self.status = _status(answer.best)
        self.show_panes()
        if in_detail or policy is None:
            self.summary.set_height("100%")
            return
        room = self.app.size.width - (48 if wide else 33) - 4
        needed = max(len(lines(room)), min(model.dynamics.pairs.widest, 5) + 1) + 2
        for pane in (self.summary, self.actions):
            pane.set_height(min(needed, _TALLEST_TOP_WIDE if wide else _TALLEST_TOP))
        self.page.drawing.present(self, self.drawing, policy.title, policy.drawn)
        at_step = f"step {step}" * model.criterion.has_steps
        by_state = tables.policy_by_state(policy.drawn, policy.values, step)
        self.states.set_table(
            "By state" if wide else policy.title, by_state, at_step or "d draws it" * (not wide)
        )
        self.states.cursor = state
        value = policy.values["value"][step * model.dynamics.state_count + state]
        self.actions.set_table(
            tables.state_title(model, state, step),
            actions,
            f"value {readable(value)}",
            "Q counts prices λ" * bool(model.constraints and self.actions.row_count <= 5),
            tables.no_actions(model, state),
        )


def _named_policies(best: Solution) -> list[tuple[str, PolicyResult]]:
    """The optimum if it is one policy, and then those that it mixes."""
    parts = best.parts if len(best.parts) > 1 else []
    whole: list[tuple[str, PolicyResult]] = [("Optimal policy", best)] * best.is_stationary
    return whole + [
        (f"Policy {index} of {len(parts)}: mixed in with weight {percent(part.weight)}", part)
        for index, part in enumerate(parts, 1)
    ]


def _solved(model: Model) -> _Answer:
    best = solve(model)
    policies = _named_policies(best) if best.status != "supremum" else []
    return _answer_with(best, *policies[0]) if policies else _Answer(best, _summary(best), None)


def _answer_with(best: Solution, title: str, result: PolicyResult) -> _Answer:
    best.losses.at(0)  # The solves that this takes belong beside the page's work.
    return _Answer(best, _summary(best), _ShownPolicy.of(title, result))


def _summary(best: Solution) -> list[Section]:
    """The printed answer without its lists of states, which have panes of their own here."""
    sections = best.sections(_MOST_LINES)
    return [
        each._replace(text="") if each.topic == "Budgets" and each.table else each
        for each in sections
        if each.topic != "Next" and (each.topic != "Policy" or each.table is None)
    ]


def _status(best: Solution) -> str:
    if best.status == "supremum":
        return "Policies come as close to this value as you like, but none was found that earns it."
    if not best.is_stationary:
        return f"The optimum draws one of {len(best.parts)} policies at the start. M shows each."
    if count := len(best.randomising):
        return (
            f"The optimum randomises in {counted(count, 'state')}. M offers policies that do not."
        )
    return "This policy is proved optimal. The arrows or a click select a state."
