"""The lab's front page: a table of the claims, each row of which opens its experiment."""

from collections.abc import Callable, Sequence
from functools import partial

from textual.app import ComposeResult

from rlx.lab.registry import EXPERIMENTS
from rlx.tui.kit.canvas import Canvas, Line, Span, spans, tabulated
from rlx.tui.kit.header import Header, Tab
from rlx.tui.kit.keys import PAGE_KEYS, TOURS_KEY, Key
from rlx.tui.kit.page import Page
from rlx.tui.kit.pane import Pane
from rlx.tui.kit.scrolling import window
from rlx.tui.kit.styles import BAD, GOOD, MUTED, SELECTED, STRONG
from rlx.tui.lab.prose import TEXT_WIDTH, prose_lines
from rlx.tui.lab.screen import ExperimentScreen
from rlx.tui.lab.settings import Settings

_ROWS = [(experiment, claim) for experiment in EXPERIMENTS.values() for claim in experiment.claims]
_HEADINGS = ("experiment", "what is assumed", "access", "samples", "")
_LEAST_CLAIM_ROWS = 6

_QUESTION = "How many samples does reinforcement learning need, under which assumptions?"
_ABOUT = (
    "Supervised learning needs few examples. Reinforcement learning can need exponentially many, "
    "even under assumptions that sound generous. Each experiment builds a hard instance, checks "
    "its assumptions, and runs learners on it. They follow chapter 5 of Agarwal, Jiang, Kakade "
    "and Sun, Reinforcement Learning: Theory and Algorithms."
)
_TERMS = (
    "H is the horizon, A the number of actions, and d the number of features.\n"
    "An online learner plays whole episodes from the start.\n"
    "A simulator, or generative model, answers for any state and action.\n"
    "An offline learner has only a fixed dataset.\n"
    "A gap is a fixed lead of the best action over the others in Q*."
)


class LabScreen(Page):
    KEYS = (
        Key("down j", "The next row", "move", (1,), "next", "Choose"),
        Key("up k", "The previous row", "move", (-1,), "previous", "Choose"),
        Key("enter right", "Open the experiment", "open", (), "open", "Choose"),
        TOURS_KEY,
        Key("escape", "Leave the lab", "back", (), "back", "More"),
        *(key for key in PAGE_KEYS if key.action not in ("back", "next_pane")),
    )
    DEFAULT_CSS = "LabScreen > #claims { height: 1fr; }"

    def __init__(self, settings: dict[int, Settings], offer_tours: Callable[[], None]) -> None:
        """`settings` keeps what the user sets in each row, from one visit to the next."""
        super().__init__()
        self._settings, self.action_tours = settings, offer_tours
        self._selected = 0
        self._header, self._claims = Header(), Pane(self._draw, "claims")

    def body(self) -> ComposeResult:
        yield from (self._header, self._claims)

    def on_mount(self) -> None:
        others = [
            Tab("esc", "Explorer", False, self.leave),
            Tab("t", "Tours", False, self.action_tours),
        ]
        self._header.set([Tab("", "Lab", True, lambda: None)], others, _QUESTION)

    def help_sections(self) -> Sequence[tuple[str, str]]:
        return ("What this screen shows", _ABOUT), ("Terms", _TERMS)

    def action_move(self, by: int) -> None:
        self._selected = (self._selected + by) % len(_ROWS)
        self._claims.redraw()

    def action_open(self) -> None:
        experiment, claim = _ROWS[self._selected]
        settings = self._settings.get(self._selected) or Settings(experiment, dict(claim.given))
        keep = partial(self._settings.__setitem__, self._selected)
        self.app.push_screen(ExperimentScreen(settings, self.action_tours, keep))

    def _clicked(self, index: int, column: int, row: int) -> None:
        self.action_move(index - self._selected)
        self.action_open()

    def _draw(self, canvas: Canvas) -> None:
        height = min(len(_ROWS) + 3, canvas.height - _LEAST_CLAIM_ROWS)
        self._draw_claim(canvas.part(0, height))
        table = canvas.part(0, 0, None, height)
        table.lit = True
        body = table.framed("Statistical limits", foot="horizon H, A actions, d features")
        heading, *lines = _table(body.width)
        body.write(0, 0, heading)
        for y, index in enumerate(window(self._selected, len(lines), body.height - 1), 1):
            row = body.part(0, y, None, 1)
            if index == self._selected:
                text = "".join(piece for piece, _ in spans(lines[index]))
                row.write(0, 0, text.ljust(row.width), SELECTED)
            else:
                row.write(0, 0, lines[index])
            self._claims.clickable(row, partial(self._clicked, index))

    def _draw_claim(self, canvas: Canvas) -> None:
        """The selected row's claim, and its proof if that fits."""
        experiment, claim = _ROWS[self._selected]
        body = canvas.framed(f"The claim: {experiment.name}")
        width = body.width
        lines: list[Line] = [[(line, STRONG)] for line in prose_lines(claim.headline, width)]
        sections: list[Sequence[Line]] = [
            prose_lines(experiment.claim, width),
            ["", [("The idea of the proof", STRONG)], *prose_lines(experiment.proof, width)],
            ["", [("Terms", STRONG)], *prose_lines(_TERMS, width)],
        ]
        for section in sections:
            if len(lines) + len(section) <= body.height:
                lines += section
        body.write_lines(lines)


def _table(width: int) -> list[Line]:
    cells: list[list[Span]] = [[(heading, MUTED) for heading in _HEADINGS]]
    for experiment, claim in _ROWS:
        growth = ("exponential", BAD) if claim.exponential else ("polynomial", GOOD)
        cells.append([experiment.name, claim.assumption, claim.access, growth, claim.cost])
    if width < 76:
        cells = [row[:-1] for row in cells]
    return tabulated(cells, "<", gap=5 if width >= TEXT_WIDTH else 2 if width > 64 else 1)
