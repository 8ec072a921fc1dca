"""Episodes under a policy: the spread of their totals, and one of them step by step."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from textual.app import ComposeResult
from textual.containers import Container

from rlx.drawing.marks import marks_of
from rlx.drawing.policy import StateValues
from rlx.exploration.exploration import Exploration
from rlx.export.chart import Chart
from rlx.export.text import Numeral, counted, percent
from rlx.solvers.answer.episodes import EpisodeMoves
from rlx.solvers.answer.followed import FollowedPolicy, MixedPolicy
from rlx.solvers.feedback.draws import SEED
from rlx.solvers.problem.model import Model
from rlx.solvers.support.arrays import Floats, Ints
from rlx.solvers.support.errors import InputError
from rlx.solvers.support.parameters import Choice, Parameter, Values
from rlx.solving.assessment import mixed_policy
from rlx.solving.simulation import EPISODES, TIME_LIMIT, Simulation, simulated
from rlx.tui.explorer.answer.exact_view import ExactView
from rlx.tui.explorer.answer.state_tables import LazyColumn
from rlx.tui.explorer.page import ExplorerPage, Update
from rlx.tui.kit.canvas import line_width
from rlx.tui.kit.charts import ChartGrid
from rlx.tui.kit.keys import Key
from rlx.tui.kit.numbers import readable
from rlx.tui.kit.styles import STRONG
from rlx.tui.kit.table import Columns, TablePane

_OF_RUN = "this run's"
_POLICY = Choice(
    "policy", "The policy to play.", "optimal", choices=("optimal", _OF_RUN, "uniform")
)
_PLAYING = (
    _POLICY,
    replace(EPISODES, default=2000),
    replace(TIME_LIMIT, symbol="steps at most"),
    replace(SEED, name="episode seed", symbol=""),
)
"""A change of one of these plays the episodes again."""
_MOST_SIGNAL_ROWS = 4
"""Further signals scroll, so that the histogram keeps its room."""
_FRAME = 6
"""The columns that a frame takes from the text at its foot."""


@dataclass(frozen=True, eq=False)
class _Episode:
    """One of a simulation's episodes, with all its moves."""

    simulation: Simulation
    number: int
    moves: EpisodeMoves

    @cached_property
    def states(self) -> Ints:
        """The state before each move, and then the state after the last."""
        before = self.simulation.model.dynamics.pairs.owner[self.moves.pair]
        return np.append(before, self.simulation.played.last_state[self.number])

    @cached_property
    def amounts(self) -> dict[str, Floats]:
        """What each move adds to each signal, with no discount."""
        player = self.simulation.player
        return {name: player.amounts(name, self.moves) for name in player.model.all_signals}

    @property
    def policy(self) -> Floats:
        return self.simulation.player.policies[int(self.simulation.played.part[self.number])]

    def action(self, step: int) -> int:
        return int(self.simulation.model.dynamics.action[self.moves.pair[step]])

    def visits(self, step: int) -> Floats:
        """How often the episode has been in each state, up to and including this step."""
        count = self.simulation.model.dynamics.state_count
        return np.bincount(self.states[: step + 1], minlength=count).astype(float)

    def step_table(self) -> Columns:
        model, count = self.simulation.model, len(self.moves.pair)
        labels, marks = model.dynamics.state_labels, marks_of(model)
        # The fixed headings end in a space, so that they cannot collide with a signal's name.
        return {
            "step ": range(count + 1),
            "state ": LazyColumn(count + 1, lambda step: labels[self.states[step]]),
            "action ": LazyColumn(
                count + 1, lambda t: marks.name(self.action(t)) if t < count else ""
            ),
            **{name: np.append(each, np.nan) for name, each in self.amounts.items()},
        }

    def sentence(self, step: int) -> str:
        """What happens at this step."""
        model, labels = self.simulation.model, self.simulation.model.dynamics.state_labels
        here = labels[self.states[step]]
        if step < len(self.moves.pair):
            paid = (f", {name} {readable(x[step])}" for name, x in self.amounts.items() if x[step])
            action = marks_of(model).phrase(self.action(step))
            following = labels[self.states[step + 1]]
            return f"In state {here}, {action} leads to {following}{''.join(paid)}."
        if model.dynamics.terminal[self.states[step]]:
            return f"It ends in state {here}."
        is_cut = self.simulation.played.cut[self.number]
        return f"It {'is cut off' if is_cut else 'stops'} in state {here}."

    def sums(self, step: int) -> str:
        sums = ", ".join(f"{name} {readable(x[:step].sum())}" for name, x in self.amounts.items())
        return f"So far{', undiscounted' * (self.simulation.model.gamma < 1)}: {sums}."


class EpisodeView(ExactView):
    TITLE = "Episode"
    HELP = (
        "A value or a budget is a mean, and single episodes spread around it. The table compares "
        "each signal's exact mean with that of the simulated episodes; 90% of them lie between its "
        "columns 5% and 95%. The histogram is of the signal under the table's cursor, with ▼ at "
        "its budget. The upright line is the episode that is drawn, and a click picks another. "
        "p chooses the policy and the number of episodes."
    )
    KEYS = (
        Key("right", "The episode's next step", "walk", (1,), "walk", "Episodes"),
        Key("left", "The episode's previous step", "walk", (-1,)),
        Key("end", "The episode's last step", "walk", (TIME_LIMIT.high,), group="Episodes"),
        Key("home", "The episode's first step", "walk", (-TIME_LIMIT.high,)),
        Key("enter", "The next episode", "next_episode", (), "another", "Episodes"),
        Key("w", "The worst episode for this signal", "worst_episode", (), "worst", "Episodes"),
        Key("down j", "The next signal", "next_signal", (1,), group="Episodes"),
        Key("up k", "The previous signal", "next_signal", (-1,)),
        Key("E", "Export each episode's totals", "export_episodes"),
        Key("", "Export the steps of this episode", "export_walk"),
    )
    DEFAULT_CSS = """
    EpisodeView .below { layout: horizontal; height: 1fr; }
    EpisodeView .charts { width: 2fr; }
    EpisodeView #policy { width: 3fr; height: 100%; }
    EpisodeView #steps { display: none; height: 45%; }
    EpisodeView.narrow #policy { display: none; }
    EpisodeView.wide #steps { display: block; }
    """

    def __init__(self, page: ExplorerPage) -> None:
        super().__init__(page)
        self.charts = self.grid = ChartGrid(self._clicked)
        self.signals = TablePane("signals", self._choose_signal)
        self.steps = TablePane("steps", lambda step: self._go_to(self._shown(), step))
        self._started: tuple[Any, ...] = ()
        self._episode: _Episode | None = None
        self._step, self._signal = 0, ""

    def compose(self) -> ComposeResult:
        charts = Container(self.grid, self.steps, classes="charts")
        below = Container(charts, self.drawing, classes="below")
        yield from (self.notice, Container(self.signals, below, classes="panes"))

    def parameters(self, exploration: Exploration) -> Sequence[Parameter]:
        model, episode = exploration.model, self._episode
        names = tuple(model.all_signals)
        signal = Choice("signal", "The histogram's signal.", self._signal_of(model), choices=names)
        policy, episodes, limit, seed = _PLAYING
        if not exploration.runs:
            policy = replace(_POLICY, choices=("optimal", "uniform"))
        chosen = [replace(limit, default=episode.simulation.time_limit)] if episode else []
        return [signal, policy, episodes, *chosen, seed]

    def set_setting(self, name: str, value: Any) -> None:
        if name == "signal":
            self._signal = value
            self.page.change()
        else:
            super().set_setting(name, value)

    def observe(self, exploration: Exploration) -> Update:
        values = {each.name: self.settings.get(each.name, each.default) for each in _PLAYING}
        policy = None
        if values[_POLICY.name] == _OF_RUN and exploration.runs:
            policy = exploration.current.step.iterate.policy
        elif values[_POLICY.name] == _OF_RUN:
            values[_POLICY.name] = self.settings[_POLICY.name] = _POLICY.default
        return partial(self._present, exploration.model, values, policy)

    def action_walk(self, steps: int) -> None:
        self._go_to(self._shown(), self._step + steps)

    def action_next_episode(self) -> None:
        episode = self._shown()
        self._load_episode((episode.number + 1) % episode.simulation.episodes)

    def action_next_signal(self, direction: int) -> None:
        self._choose_signal(self.signals.cursor + direction)

    def action_worst_episode(self) -> None:
        simulation = self._shown().simulation
        model = simulation.model
        signal = self._signal_of(model)
        signs = [each.sign for each in model.constraints if each.signal == signal]
        signs += [model.objective.sign] * (signal == model.objective.name)
        self._load_episode(int((next(iter(signs), -1.0) * simulation[signal]).argmin()))

    def action_export_episodes(self) -> None:
        table = self._shown().simulation.episode_table
        self.page.files.export("the episodes", "episodes.csv", table)

    def action_export_walk(self) -> None:
        episode = self._shown()
        table = partial(episode.simulation.episode, episode.number)
        self.page.files.export("the steps", "steps.csv", table)

    def _signal_of(self, model: Model) -> str:
        names = self._signal, *(each.signal for each in model.constraints), model.objective.name
        return next(name for name in names if name in model.all_signals)

    def _choose_signal(self, row: int) -> None:
        names = list(self._shown().simulation.model.all_signals)
        self.set_setting("signal", names[row % len(names)])

    def _shown(self) -> _Episode:
        if self._episode is None:
            raise InputError("No episode has been played yet.")
        return self._episode

    def _clicked(self, chart: Chart, x: float) -> None:
        simulation = self._shown().simulation
        self._load_episode(int(np.abs(simulation[self._signal_of(simulation.model)] - x).argmin()))

    def _load_episode(self, number: int) -> None:
        self.in_background(partial(_episode, self._shown().simulation, number), self._go_to)

    def _go_to(self, episode: _Episode, step: int = 0) -> None:
        self._episode, self._step = episode, max(0, min(step, len(episode.moves.pair)))
        self.page.select(int(episode.states[self._step]), self._step)

    def _present(self, model: Model, values: Values, policy: Floats | None) -> None:
        if (wanted := (model, values, id(policy))) != self._started[:3]:
            # The policy is kept, so that no other can take its id.
            self._started, self._episode = (*wanted, policy), None
            self.work_out("Playing episodes", partial(_play, model, values, policy), self._go_to)
        elif self._episode is not None:
            self._show(self._episode, self._signal_of(model), values[_POLICY.name])

    def _show(self, episode: _Episode, signal: str, whose: str) -> None:
        simulation, model, step = episode.simulation, episode.simulation.model, self._step
        policy = f"{'the ' * (whose != _OF_RUN)}{whose} policy"
        episodes = counted(simulation.episodes, "episode")
        title = f"{episodes} of {policy}: the {simulation.total_name}"
        if model.log is not None:
            title = f"{episodes} on the log's bare frequencies, which may flatter"
        stops = _how_they_stopped(simulation, self.app.size.width - _FRAME)
        figures = dict(_figures(simulation))
        if model.constraints and not self.has_class("wide"):
            del figures["nonzero"]  # Leave space for the column "past budget".
        self.signals.set_table(title, figures, foot=stops)
        self.signals.set_height(min(len(model.all_signals), _MOST_SIGNAL_ROWS) + 3)
        self.signals.cursor = list(model.all_signals).index(signal)
        total = float(simulation[signal][episode.number])
        readout = f"episode {episode.number}: {readable(total, digits=3)}"
        self.grid.set_charts([replace(simulation.chart(signal), cursor=total, readout=readout)])
        self.steps.set_table(f"Episode {episode.number}", episode.step_table())
        self.steps.cursor = step
        visits = episode.visits(step)
        so_far = StateValues(
            "been there", "this episode's visits so far", visits, ends=(0, visits.max())
        )
        title = f"Step {step} of {len(episode.moves.pair)}"
        by_step = np.broadcast_to(visits, (model.criterion.stages, len(visits)))
        self.show_policy(self.drawing, title, model, episode.policy, by_step, shades=(so_far,))
        self.status = [(episode.sentence(step), STRONG), " " + episode.sums(step) * bool(step)]
        self.show_panes()


def _episode(simulation: Simulation, number: int) -> _Episode:
    return _Episode(simulation, number, simulation.moves(number))


def _play(model: Model, values: Values, policy: Floats | None) -> _Episode:
    name, episodes, limit, seed = values.values()
    if policy is None:
        mixed = mixed_policy(model, name)
    elif np.isfinite(policy).all():
        mixed = MixedPolicy([(1.0, FollowedPolicy(model, policy))])
    else:
        raise InputError("This run's numbers have overflowed, so it has no policy to play.")
    simulation = simulated(mixed, episodes, seed, limit or None)
    _figures(simulation)  # Cache the exact means now, in the background, as they are slow.
    return _episode(simulation, 0)


def _how_they_stopped(simulation: Simulation, width: int) -> str:
    """The fullest wording that fits. If need be, the episodes' length is left out."""
    wordings = [simulation.how_they_stopped(most_ends) for most_ends in (6, 3, 2, 1)]
    wordings += [each.partition(". ")[2] for each in wordings]
    return next((each for each in wordings if line_width(each) <= width), "")


def _figures(simulation: Simulation) -> Columns:
    figures = simulation.table()
    means = zip(figures["mean"], figures["error"], strict=True)
    table = {
        "signal": [(name, STRONG) for name in figures["signal"]],
        "exact mean": figures["exact"],
        "simulated": [
            Numeral(f"{readable(x)} ± {readable(error, digits=2)}") for x, error in means
        ],
        "5%": figures["q05"],
        "median": figures["median"],
        "95%": figures["q95"],
        "nonzero": [Numeral(percent(each)) for each in figures["chance_nonzero"]],
    }
    if simulation.model.constraints:
        table["past budget"] = [Numeral(percent(each)) for each in figures["chance_past_budget"]]
    if simulation.model.log is not None:
        del table["exact mean"]
    return table
