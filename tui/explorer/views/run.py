"""The Run view, with the policy and its charts, and the Inspect view of one step's arithmetic."""

import numpy as np
from textual.app import ComposeResult
from textual.containers import Horizontal

from rlx.drawing.policy import StateValues
from rlx.exploration.exploration import Exploration
from rlx.exploration.timeline import Timeline
from rlx.export.chart import Chart, Series
from rlx.solvers.metrics.gaps import gaps_of
from rlx.solvers.theory.display import Quantity
from rlx.solvers.theory.inspection import values_between
from rlx.tui.explorer.curves import CAPTIONS, Curves
from rlx.tui.explorer.inspector import arithmetic, step_display
from rlx.tui.explorer.page import ExplorerPage, Update
from rlx.tui.explorer.views.view import View
from rlx.tui.kit.charts import ChartGrid
from rlx.tui.kit.pane import Pane
from rlx.tui.kit.sheet import Sheet

_MOST_EDGES_TO_MIX = 100_000
"""The chart of mixed policies evaluates 25 of them for each frame, so a larger model has none."""


class RunView(View):
    TITLE = "Run"
    SIDEBAR: tuple[str, ...] = ("Instance", "Method", "Progress")
    HELP = (
        "A method improves a policy step by step, and you watch it close in on its target. Press n "
        "for one step, or space to play. The Policy pane shows what the policy now does in each "
        "state.\n\n"
        "The charts measure how far it still has to go: the KL gap is its distance from the "
        "target policy, and the λ gap is half the squared distance of the budget's price from its "
        "target. In a chart, "
        "the upright line is the step on show, a click moves it, and ▼ marks a changed parameter."
    )
    DEFAULT_CSS = """
    RunView > #policy { height: 38%; min-height: 7; }
    RunView.shaded > #policy { height: 1fr; }
    """

    def __init__(self, page: ExplorerPage) -> None:
        super().__init__(page)
        self.drawing = Pane(id="policy")
        self.charts = self.grid = ChartGrid(self.jump_to, least_height=6)

    def compose(self) -> ComposeResult:
        yield from (self.drawing, self.grid)

    def observe(self, exploration: Exploration) -> Update:
        timeline, model = exploration.current, exploration.model
        shown, tried = timeline.step.iterate, timeline.step.tried
        policy, visits = shown.policy, model.problem.pairs.sum(shown.occupancy)
        # A method that ignores the budgets does not head for the optimum that keeps them.
        has_no_target = timeline.config.method.ignores_budgets and model.constraints
        target = None if has_no_target else gaps_of(timeline.phase).reference.policy
        quantities = step_display(timeline.phase, timeline.step).quantities.values()
        shades = tuple(_shade(timeline, each) for each in quantities)
        charts = self.charts_of(exploration)
        captions = {} if exploration.furthest_step else CAPTIONS

        def update() -> None:
            self.set_class(bool(shades), "shaded")
            self.show_policy(
                self.drawing, "Policy", model, policy, visits, target, tried=tried, shades=shades
            )
            self.grid.set_charts(charts, captions)

        return update

    @classmethod
    def charts_of(cls, exploration: Exploration) -> list[Chart]:
        return Curves(exploration).all()


class InspectView(RunView):
    TITLE = "Inspect"
    SIDEBAR = ()
    HELP = (
        "This is the arithmetic of the next step in one state, which ↑ ↓ or a click selects. For a "
        "primal-dual method, Q is the sum of Q_r for the reward, λ·Q_g for the budgets at their "
        "present prices, and τ·Q_H for the entropy. π is the chance of an action: now, after this "
        "step, and where it should end.\n\n"
        "With samples or features, the true Q stands beside its estimate and its fit. The "
        "chart (z) follows the value from π_t to the target: mixing action probabilities bends it, "
        "which is why the problem is not concave in π. A classical method shows its own numbers."
    )
    DEFAULT_CSS = """
    InspectView > #arithmetic { height: 8; max-height: 63%; }
    InspectView > Horizontal { height: 1fr; }
    InspectView #policy { width: 1fr; height: 100%; }
    InspectView #charts { display: none; }
    InspectView.wide #charts { display: block; }
    """

    def __init__(self, page: ExplorerPage) -> None:
        super().__init__(page)
        self.arithmetic = Sheet("arithmetic")

    def compose(self) -> ComposeResult:
        yield from (self.arithmetic, Horizontal(self.drawing, self.grid))

    def observe(self, exploration: Exploration) -> Update:
        model, update_others = exploration.model, super().observe(exploration)
        title, lines = arithmetic(
            exploration.current, self.page.state_in(model), self.page.stage_in(model)
        )

        def update() -> None:
            update_others()
            self.arithmetic.set_height(len(lines(self.app.size.width - 4)) + 2)
            self.arithmetic.set_lines(title, lines, foot="↑ ↓ select another state")

        return update

    @classmethod
    def charts_of(cls, exploration: Exploration) -> list[Chart]:
        timeline = exploration.current
        if (
            timeline.config.method.charts
            or exploration.model.dynamics.edges.total > _MOST_EDGES_TO_MIX
        ):
            return Curves(exploration).all()[:1]
        shares = np.linspace(0, 1, 25)
        ends = np.stack([timeline.step.iterate.policy, gaps_of(timeline.phase).reference.policy])
        bent, straight = values_between(timeline.run.model, ends, shares)
        series = (
            Series("mixing policies", shares, bent),
            Series("mixing occupancies", shares, straight),
        )
        return [Chart("From π_t to its target", series, "share of the target", "value")]


def _shade(timeline: Timeline, quantity: Quantity) -> StateValues:
    """The quantity as values by which to shade the states.

    The scale of V or Q also covers the optimal values, so that it stays steady during learning.
    """
    ends = None
    if (best := quantity.optimal) is not None:
        model = timeline.run.model
        if quantity.by == "pair":
            best = model.objective.sign * model.stages.pairs.max(model.objective.sign * best)
        both = np.concatenate([best, quantity.by_state])
        if len(both := both[np.isfinite(both)]):
            ends = float(both.min()), float(both.max())
    name = {"q": "best Q", "counts": "tries"}.get(quantity.name, quantity.symbol)
    return StateValues(name, quantity.title, quantity.by_state, quantity.name == "counts", ends)
