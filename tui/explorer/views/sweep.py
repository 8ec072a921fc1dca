"""The Sweep view: a grid of runs with different parameters, which fills in as they finish."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from textual.app import ComposeResult

from rlx.comparing.entries import NamedMethod
from rlx.comparing.sweep import Sweep
from rlx.exploration.exploration import Exploration, require_code
from rlx.jobs.axes import combinations
from rlx.jobs.runner import JOBS
from rlx.solvers.methods.parameters import ETA, ETA_DUAL, SHARED, TAU
from rlx.solvers.problem.model import Model
from rlx.solvers.running.config import STEPS, RunConfig
from rlx.solvers.support.arrays import Floats
from rlx.solvers.support.errors import InputError, Uncertified
from rlx.solvers.support.parameters import Parameter, Settings, Values, Whole
from rlx.solvers.support.schedule import values_at
from rlx.solvers.theory.stability import has_step_limit, step_limit
from rlx.solvers.tuning.presets import checked_values
from rlx.solvers.tuning.tuned import reward_spread, rounded
from rlx.tui.explorer.heat_map import HeatMap, SweepGrid
from rlx.tui.explorer.page import ExplorerPage, Update
from rlx.tui.explorer.views.view import View
from rlx.tui.kit.keys import Key

_SIZES = (
    Whole("cells", "Values along each axis.", 15, low=2, high=128),
    replace(STEPS, default=500, help="The length of each run."),
    JOBS,
)


class SweepView(View):
    TITLE = "Sweep"
    HELP = (
        "Each cell is a whole run of the current method, with its own step size η and friction τ "
        "(or price step η_λ, for a method without τ). Its number and shade are the worst error in "
        "the last fifth of its steps: the value gap or the violation, as a share of the optimum or "
        "the budget.\n\n"
        "A large τ settles far from the optimum, and too large an η never settles. "
        "┃ is where theory predicts that stability ends. Each run has η_λ = η and τ_λ = τ unless "
        "an axis sets them. The cursor starts at the cell nearest to the current run."
    )
    KEYS = (Key("E", "Export the sweep", "export_sweep", group="Sweep"),)

    def __init__(self, page: ExplorerPage) -> None:
        super().__init__(page)
        self.map = HeatMap(self._open_run)
        self._started: tuple[Any, ...] = ()
        """The model, the configuration and the settings of the sweep on show."""
        self._ranges: dict[tuple[str, float], tuple[float, float]] = {}
        """The range last offered for each parameter's name and spread of the rewards."""

    def compose(self) -> ComposeResult:
        yield self.map

    def entered(self) -> None:
        self.page.set_focus(self.map)

    def progressed(self) -> None:
        self.map.redraw()

    def parameters(self, exploration: Exploration) -> Sequence[Parameter]:
        axes = _axes(exploration.model, exploration.current.config)
        ends = {axis: self._range(exploration, axis) for axis in axes}
        ranges = [
            replace(
                ETA,
                name=f"{axis.name}_{end}",
                symbol=f"{axis.label} {end}",
                default=rounded(at),
                help=f"One end of the {axis.label} axis, which is log-spaced.",
            )
            for axis, both in ends.items()
            for end, at in zip(("from", "to"), both, strict=True)
        ]
        return [*ranges, *_SIZES] if ranges else []

    def observe(self, exploration: Exploration) -> Update:
        config = exploration.current.config
        require_code(exploration.current)
        settings = self.offered_settings(exploration)
        config = replace(config, given=_unswept_values(config), preset="textbook", changes={})
        model, current = exploration.model, exploration.current.phase.values
        wanted = model, config, settings | {"jobs": 0}

        def update() -> None:
            if wanted == self._started:
                return
            self._started = wanted
            self.map.set_grid(None)
            if _axes(model, config):
                self.in_background(partial(_plan, model, config, settings, current), self._begin)
            else:
                name = config.method.name
                reason = f"{name} has no step size or weight to tune. m chooses another method."
                self.in_background(lambda: None, lambda _: self.map.set_grid(None, reason))

        return update

    def action_export_sweep(self) -> None:
        grid = self.map.grid
        if grid is None or not grid.sweep.done.any():
            raise InputError("No run of the sweep has finished yet.")
        self.page.files.export("the sweep", "sweep.csv", lambda: grid.sweep)

    def _range(self, exploration: Exploration, axis: Parameter) -> tuple[float, float]:
        """An axis's default ends, scaled to the spread of the rewards, and shifted by powers of ten
        if the current run's value would lie outside them."""
        spread = reward_spread(exploration.model)
        usual = (0.01 * spread, 2 * spread) if axis is TAU else (0.005 / spread, 5 / spread)
        low, high = self._ranges.get((axis.name, spread), usual)
        value = _first_number(exploration.current.phase.values[axis.name])
        if value > 0 and not rounded(low) <= value <= rounded(high):
            shift = 10.0 ** round(math.log10(value / math.sqrt(low * high)))
            low, high = low * shift, high * shift
        self._ranges[axis.name, spread] = low, high
        return low, high

    def _begin(self, grid: SweepGrid) -> None:
        self.map.set_grid(grid)
        self.page.refresh_footer()
        jobs = self.settings.get("jobs", JOBS.default)
        self.in_background(
            partial(grid.sweep.fill, jobs, most=2 * len(grid.across)), lambda _: None
        )

    def _open_run(self, index: int) -> None:
        assert self.map.grid is not None
        sweep = self.map.grid.sweep
        config = sweep.runs[index].config
        self.page.edits.derive(lambda exploration: exploration.with_config(config, sweep.steps))
        self.page.action_view("Run")


def _axes(model: Model, config: RunConfig) -> list[Parameter]:
    """The parameters to vary. Without a budget, the step size of the prices has no effect."""
    return [x for x in config.method.sweep_axes() if x is not ETA_DUAL or model.constraints]


def _first_number(value: Any) -> float:
    """A parameter's value at step 0, and for the first budget if it has one for each."""
    return float(np.ravel(values_at({"value": value}, 0)["value"])[0])


def _unswept_values(config: RunConfig) -> Values:
    """The user's values for parameters other than step sizes and regularisation weights."""
    return {k: v for k, v in config.given.items() if all(k != each.name for each in SHARED)}


def _stability_limit(model: Model, settings: Settings) -> float:
    """The largest stable step size η; infinite, and so not drawn, if the saddle is uncertified."""
    try:
        return step_limit(model, settings)
    except Uncertified:
        return np.inf


def _plan(model: Model, config: RunConfig, settings: Values, current: Values) -> SweepGrid:
    """The grid, with no run done yet. `current` has the parameters of the run on show."""

    def axis(name: str) -> Floats:
        low, high = sorted(float(settings[f"{name}_{end}"]) for end in ("from", "to"))
        return np.geomspace(low, high, int(settings["cells"]))

    declared = _axes(model, config)
    axes = {each.name: axis(each.name) for each in declared}
    across, up, *_ = *axes.values(), np.ones(1)
    held = checked_values(model, config, config.given)
    givens = [held | each for each in combinations({k: v.tolist() for k, v in axes.items()})]
    limits = None
    if has_step_limit(config):
        tied = (Settings(eta=1.0, eta_dual=1.0, tau=tau, tau_dual=tau) for tau in up.tolist())
        limits = np.array([_stability_limit(model, values) for values in tied])
    symbol = declared[1].label if declared[1:] else ""
    sweep = Sweep.of(model, [NamedMethod("", config, each) for each in givens], settings["steps"])
    column, row, *_ = (
        *(
            int(np.abs(np.log(values / (_first_number(current[name]) or values[0]))).argmin())
            for name, values in axes.items()
        ),
        0,
    )
    return SweepGrid(sweep, across, up, declared[0].label, symbol, limits, (column, row))
