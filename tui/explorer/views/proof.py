"""The Proof view: rpg-pd's convergence proof with the current step's numbers, and its charts."""

from dataclasses import replace

import numpy as np
from textual.app import ComposeResult

from rlx.exploration.exploration import Exploration
from rlx.export.chart import Chart, Series
from rlx.solvers.problem.model import Model
from rlx.solvers.support.arrays import Floats
from rlx.solvers.support.parameters import Real
from rlx.solvers.theory.guarantees import (
    has_value_bounds,
    regularisation_term,
    stopping_term,
)
from rlx.solvers.theory.proof import is_covered
from rlx.solvers.tuning.needs import Needs, measured_needs
from rlx.tui.explorer.curves import Curves
from rlx.tui.explorer.page import ExplorerPage, Update
from rlx.tui.explorer.proof_text import proof_text, uncovered_text
from rlx.tui.explorer.views.view import View
from rlx.tui.kit.charts import ChartGrid
from rlx.tui.kit.keys import Key
from rlx.tui.kit.numbers import readable
from rlx.tui.kit.sheet import Sheet
from rlx.tui.kit.styles import slot_marker

EPSILON = Real(
    "epsilon",
    "An accuracy for the value gap and the violation, to set the theory's demands beside this run.",
    0.1,
    symbol="accuracy ε",
    low=1e-6,
    high=1,
    ends="[)",
)


class ProofView(View):
    TITLE = "Proof"
    HELP = (
        "This is the convergence proof of rpg-pd, with the numbers of the step on show. Two "
        "identities, one for the policy's gap K and one for the prices' gap D, hold at every step. "
        "Their terms (i) and (ii) add up to the duality gap, which is never negative, so Φ = K + D "
        "shrinks by the factor 1 − ητ, up to the errors E.\n\n"
        "The envelope follows that rule with the "
        "measured errors. The published theorem replaces them with constants, and is vacuous when "
        "its bound is above the first Φ.\n\n"
        "Further down, Pinsker's inequality turns K into bounds on "
        "the value gap and the violation, and the theory's τ, η and t for an accuracy ε stand "
        "beside those of real runs."
    )
    KEYS = (Key("z", "Enlarge each chart in turn", "zoom", (), "charts", "Look"),)
    PARAMETERS = (EPSILON,)
    DEFAULT_CSS = """
    ProofView > #proof { height: 3fr; }
    ProofView > #charts { height: 2fr; }
    ProofView.short > #charts { display: none; }
    ProofView.wide { layout: horizontal; }
    ProofView.wide > #proof { width: 72; height: 100%; }
    ProofView.wide > #charts { display: block; height: 100%; }
    """

    def __init__(self, page: ExplorerPage) -> None:
        super().__init__(page)
        self.sheet = Sheet("proof")
        self.charts = self.grid = ChartGrid(self.jump_to, least_height=8)
        self._needs_requested: tuple[Model, float] | None = None
        self._needs_found: tuple[tuple[Model, float], Needs] | None = None

    def compose(self) -> ComposeResult:
        yield self.sheet
        yield self.grid

    @classmethod
    def charts_of(cls, exploration: Exploration) -> list[Chart]:
        curves = Curves(Exploration(exploration.source, [exploration.current]))
        if not is_covered(exploration.current.phase):
            return [curves.metric("phi")]
        return [_potential(curves), *(_bounds(curves) if has_value_bounds(curves.model) else [])]

    def observe(self, exploration: Exploration) -> Update:
        timeline, charts = exploration.current, self.charts_of(exploration)
        question, answer = (exploration.model, self.settings["epsilon"]), self._needs_found
        covered = is_covered(timeline.phase)
        if covered:
            needs = answer[1] if answer and answer[0] == question else None
            text = proof_text(timeline, self.settings["epsilon"], needs)
        else:
            text = uncovered_text(timeline)
        heading = f"The proof at t = {timeline.t}"

        def update() -> None:
            self.sheet.set_lines(heading, text)
            self.grid.set_charts(charts)
            if covered and question != self._needs_requested:
                self._needs_requested = question
                self.in_background(lambda: (question, measured_needs(*question)), self._store_needs)

        return update

    def _store_needs(self, answer: tuple[tuple[Model, float], Needs]) -> None:
        self._needs_found = answer
        self.page.change()


def _potential(curves: Curves) -> Chart:
    """The chart of the potential Φ (KL gap plus λ gap) under its measured upper bound."""
    chart = replace(curves.metric("phi"), title="Φ and its envelope", y_label="Φ")
    t, bound = curves.summaries[0].curve("envelope")
    above = Series("measured envelope", t, np.maximum(bound, curves.floor), slot=1)
    labelled = replace(chart.series[0], label="Φ"), above
    return replace(chart, series=labelled, readout=f"{slot_marker(0)} {chart.readout}")


def _bounds(curves: Curves) -> list[Chart]:
    """Charts of the value gap and of each violation with their upper bounds, over the steps that
    have the current parameter values."""
    phase, summary = curves.timeline.phase, curves.summaries[0]
    later = (each.start - 1 for each in curves.timeline.run.phases if each.start > phase.start)
    rows = summary.between(phase.start, next(later, curves.timeline.history.count)).first
    t = rows["t"]
    losses = np.column_stack([rows["value_gap"], -rows["slack"]])
    now = np.append(curves.row["value_gap"], -curves.row["slack"])
    floors, stopping = regularisation_term(phase), stopping_term(phase, rows["kl"])
    titles = ["Value gap", *(f"Violation: {each.signal}" for each in curves.model.constraints)]
    return [
        curves.chart(
            title,
            [_loss_series(t, losses[:, i]), Series("bound", t, floors[i] + stopping[:, i])],
            f"{slot_marker(0)} {readable(now[i])}",
            log_y=True,
            levels=(("from friction", floors[i]),),
        )
        for i, title in enumerate(titles[:5])
    ]


def _loss_series(t: Floats, loss: Floats) -> Series:
    return Series("measured" if loss[-1] > 0 else "measured, where above 0", t, loss)
