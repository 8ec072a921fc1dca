"""The opening view, and the one that gives the inspector all the room."""

import numpy as np
from textual.app import ComposeResult
from textual.containers import Horizontal

from rlx.exploration.exploration import Exploration
from rlx.exploration.timeline import Timeline
from rlx.export.chart import Chart, Series
from rlx.solvers.metrics.gaps import gaps_of
from rlx.solvers.running.loop import Step
from rlx.solvers.theory.inspection import Inspection, inspection, values_between
from rlx.tui.explorer.curves import CAPTIONS, Curves
from rlx.tui.explorer.inspector import inspect
from rlx.tui.explorer.views.view import View
from rlx.tui.explorer.workbench import Update, Workbench
from rlx.tui.kit.charts import ChartGrid
from rlx.tui.kit.picture import Picture
from rlx.tui.kit.sheet import Sheet

_MOST_EDGES_TO_SLICE = 100_000


class RunView(View):
    TITLE = "Run"
    SIDEBAR = ("Instance", "Method", "Progress")
    HELP = (
        "A method improves a policy step by step, and you watch it close in on its target. Press n "
        "for one step, or space to play. The Policy pane shows what the policy now does in each "
        "state. The KL gap is its distance from the target policy, and the λ gap is that of the "
        "price that enforces the budget; both fall to 0 if the method works. In a chart, the "
        "upright line is the step on show, a click moves it, and ▼ marks a changed parameter."
    )
    DEFAULT_CSS = "RunView > #policy { height: 38%; min-height: 7; }"

    def __init__(self, page: Workbench) -> None:
        super().__init__(page)
        self.drawing = Picture(id="policy")
        self.charts = self.grid = ChartGrid(self.jump_to, least_height=5)

    def compose(self) -> ComposeResult:
        yield from (self.drawing, self.grid)

    def observe(self, exploration: Exploration) -> Update:
        timeline, model = exploration.current, exploration.model
        shown, target = timeline.step.iterate, gaps_of(timeline.phase).reference.policy
        policy, visits = shown.policy, model.problem.pairs.sum(shown.occupancy)
        charts = self.charts_of(exploration)
        tried, captions = timeline.step.tried, {} if exploration.furthest_step else CAPTIONS

        def update() -> None:
            self.show_policy(self.drawing, "Policy", model, policy, visits, target, tried=tried)
            self.grid.set_charts(charts, captions)

        return update

    @classmethod
    def charts_of(cls, exploration: Exploration) -> list[Chart]:
        return Curves(exploration).all()


class InspectView(RunView):
    TITLE = "Inspect"
    SIDEBAR = ()
    HELP = (
        "This step's arithmetic in the selected state, which ↑ ↓ , . and / change. Q is the sum of "
        "Q_r (reward), λ·Q_g (the constraints at their present prices) and τ·Q_H (entropy). "
        "Actions with a higher Q gain probability from π_t to π_t+1, and π* is where they should "
        "end. Under the table, each λ update has its numbers filled in. When the method learns "
        "from samples or with features, the true Q stands beside its estimate and its fit, and "
        "tried counts the draws from each pair, this step's included.\n"
        "The chart follows the value from π_t to π*. Mixing action probabilities bends it, which "
        "is why the problem is not concave in π; mixing occupancy measures keeps it straight."
    )
    DEFAULT_CSS = """
    InspectView > #arithmetic { height: 1fr; }
    InspectView > Horizontal { height: 1fr; }
    InspectView.short > Horizontal { height: 8; }
    InspectView #policy { width: 1fr; height: 100%; }
    InspectView.short #policy { display: none; }
    InspectView.short.wide #policy { display: block; }
    """

    def __init__(self, page: Workbench) -> None:
        super().__init__(page)
        self.arithmetic = Sheet("arithmetic")
        self._known: tuple[Step, Inspection] | None = None

    def compose(self) -> ComposeResult:
        yield from (self.arithmetic, Horizontal(self.drawing, self.grid))

    def observe(self, exploration: Exploration) -> Update:
        timeline, model = exploration.current, exploration.model
        update_others = super().observe(exploration)
        # Kept for the step on show, so that picking another state solves nothing.
        if self._known is None or self._known[0] is not timeline.step:
            self._known = timeline.step, inspection(timeline.phase, timeline.step)
        state, stage = self.page.state_in(model), self.page.stage_in(model)
        title, lines = inspect(timeline, self._known[1], state, stage)

        def update() -> None:
            update_others()
            self.arithmetic.set_lines(title, lines, foot="↑ ↓ pick another state")

        return update

    @classmethod
    def charts_of(cls, exploration: Exploration) -> list[Chart]:
        if exploration.model.dynamics.edges.total > _MOST_EDGES_TO_SLICE:
            return [Curves(exploration).value()]
        return [_slice(exploration.current)]


def _slice(timeline: Timeline) -> Chart:
    shares = np.linspace(0, 1, 25)
    ends = np.stack([timeline.step.iterate.policy, gaps_of(timeline.phase).reference.policy])
    bent, straight = values_between(timeline.run.model, ends, shares)
    series = Series("mixing policies", shares, bent), Series("mixing occupancies", shares, straight)
    return Chart("From π_t to π*", series, "share of π*", "value")
