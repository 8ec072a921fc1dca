"""`simulate`: plays episodes of a policy, to show how their totals spread around the mean."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Unpack

import numpy as np

from rlx.export.chart import Chart, Series
from rlx.export.policy import label_column
from rlx.export.table import Columns, Table, Tabular
from rlx.export.text import FULL, Numeral, Readable, Section, counted, number, percent
from rlx.instances.loading import Options, load
from rlx.running import described
from rlx.solvers.answer.episodes import EpisodeMoves, EpisodePlayer, EpisodeTotals
from rlx.solvers.answer.folding import largest
from rlx.solvers.answer.followed import MixedPolicy
from rlx.solvers.feedback.draws import SEED
from rlx.solvers.problem.model import Model
from rlx.solvers.support.arrays import Bools, Floats
from rlx.solvers.support.errors import InputError, Uncertified, listed, option
from rlx.solvers.support.parameters import Whole
from rlx.solving import wording
from rlx.solving.assessment import mixed_policy
from rlx.solving.rule import joined

EPISODES = Whole("episodes", "How many episodes to play.", 10_000, low=1, high=10_000_000)
TIME_LIMIT = Whole("time_limit", "Cut each episode off after this many steps.", low=1, high=10**6)

QUANTILES = {"min": 0, "q05": 0.05, "q25": 0.25, "median": 0.5, "q75": 0.75, "q95": 0.95, "max": 1}

_ROUNDING = 1e-9
"""A total within this share of a budget does not break it."""
_MOST_BARS = 40
"""A histogram with more would not fit a pane of the explorer."""
_LOG_SCALE_RATIO = 20
"""A histogram gets a log scale if its main bar is this many times as tall as its shortest."""
_NOTABLE_DISCOUNT = 1e-6
"""The answer mentions steps that were cut off if their discount factor is above this."""
_SHOWN_QUANTILES = {"min": "least", "q05": "5%", "median": "median", "q95": "95%", "max": "most"}

FROM_A_LOG = (
    "These episodes follow the log's bare frequencies, which flatter a policy that was chosen from "
    "them. solve and evaluate give an honest estimate."
)
MOST_LOG_ROWS = 20_000_000
"""A longer log would take several GB of memory to write."""


@dataclass(frozen=True, eq=False, repr=False)
class Simulation(Tabular, Readable):
    """The episodes that `simulate` played, with statistics of their totals.

    `simulation["risk"]` has that signal's total in each episode, as the criterion counts it. As a
    table it has a line of figures for each signal.
    """

    player: EpisodePlayer
    played: EpisodeTotals
    seed: int
    _charts: dict[str, Chart] = field(default_factory=dict)

    @property
    def model(self) -> Model:
        return self.player.model

    @property
    def episodes(self) -> int:
        return len(self.played.steps)

    @property
    def time_limit(self) -> int:
        return self.player.time_limit

    @property
    def starts_in_long_run(self) -> bool:
        """Whether episodes start from the policy's long-run distribution, as an average's do."""
        return self.player.starts_in_long_run

    def __repr__(self) -> str:
        return f"<Simulation of {self.episodes:,} episodes on {self.model.name}>"

    def __getitem__(self, signal: str) -> Floats:
        if signal not in self.model.all_signals:
            raise self.model.no_signal(signal)
        return np.asarray(self.played.totals[list(self.model.all_signals).index(signal)])

    @cached_property
    def totals(self) -> dict[str, dict[str, float]]:
        """The figures of each signal. `error` is the standard error of the `mean`, and `exact` is
        the mean that `evaluate` gives, which no time limit cuts short. A log has no exact mean."""
        figures, weights, count = {}, self.played.weights, self.episodes
        shares = 1 / count if weights is None else weights / weights.sum()
        correction = count / (count - 1) if count > 1 else math.nan

        def mean(by_episode: Floats | Bools) -> float:
            return float(np.average(by_episode, weights=weights))

        by_signal = zip(self.model.all_signals, self.played.totals, self.played.sums, strict=True)
        for name, totals, sums in by_signal:
            # Subtracting one of the totals first gives equal totals a spread of exactly 0.
            deviations = totals - totals[0]
            deviations -= mean(deviations)
            levels = list(QUANTILES.values())
            quantiles = np.quantile(totals, levels, method="inverted_cdf", weights=weights)
            past = self.past_budget(name)
            figures[name] = {
                "mean": mean(totals),
                "error": math.sqrt(correction * np.square(shares * deviations).sum()),
                "deviation": math.sqrt(correction * mean(np.square(deviations))),
                **dict(zip(QUANTILES, quantiles.tolist(), strict=True)),
                "chance_nonzero": mean((totals != 0) | (sums != 0)),
                "chance_past_budget": math.nan if past is None else mean(past),
                "undiscounted_mean": mean(sums),
                "exact": self._exact_mean(name),
            }
        return figures

    def _exact_mean(self, signal: str) -> float:
        if self.model.log is not None:
            return math.nan
        try:
            return self.player.mixed.total(self.model.counted(signal))
        except Uncertified:
            return math.nan

    @cached_property
    def endings(self) -> dict[str, float]:
        """The share of the episodes that ended in each terminal state, the largest first."""
        dynamics, last = self.model.dynamics, self.played.last_state
        ends, counts = np.unique(last[dynamics.terminal[last]], return_counts=True)
        shares = counts / self.episodes
        return {dynamics.state_labels[ends[at]]: float(shares[at]) for at in largest(shares)}

    @property
    def chance_of_ending(self) -> float:
        return float(self.model.dynamics.terminal[self.played.last_state].mean())

    @property
    def chance_cut(self) -> float:
        """The share of the episodes that the time limit cut off."""
        return float(self.played.cut.mean())

    def past_budget(self, signal: str) -> Bools | None:
        """Whether each episode's own total is beyond a budget on the signal, if it has one."""
        beyond = [
            each.sign * (self[signal] - each.budget) < -_ROUNDING * abs(each.budget)
            for each in self.model.constraints
            if each.signal == signal
        ]
        return np.asarray(np.any(beyond, axis=0)) if beyond else None

    def table(self) -> Table:
        return self._figures(list(self.totals))

    def _figures(self, signals: list[str]) -> Table:
        lines = [self.totals[each] for each in signals]
        return {"signal": signals} | {name: [line[name] for line in lines] for name in lines[0]}

    def episode_table(self) -> Columns:
        """A line for each episode, with each signal's total."""
        played, labels = self.played, self.model.dynamics.state_labels
        table = Columns(episode=np.arange(self.episodes), steps=played.steps, cut=played.cut)
        table["last_state"] = label_column(labels, played.last_state)
        return _with_signals(table, dict(zip(self.model.all_signals, played.totals, strict=True)))

    def moves(self, episode: int) -> EpisodeMoves:
        """Every step of one episode."""
        checked = Whole("episode", "", low=0, high=self.episodes - 1).parse(episode)
        return _concatenated(list(self.player.moves(np.array([checked]))))

    def episode(self, episode: int) -> Columns:
        """A line for each step of one episode, with what each signal got there, undiscounted.

        A terminal value stands in the last line, in a column of its own.
        """
        moves, played = self.moves(episode), self.played
        steps = np.arange(len(moves.pair))
        table = self._step_table(Columns(step=steps), moves)
        paid = self.player.terminal_values(played.last_state[episode], played.cut[episode])
        for name, amount in paid.items():
            table[f"terminal {name}"] = np.where(steps == len(steps) - 1, amount, 0.0)
        return table

    def log_table(self) -> Columns:
        """A line for each step of every episode, as `load(..., log=True)` reads it.

        `done` marks a move into a terminal state. Terminal values are not part of a log.
        """
        steps = self.played.steps
        if (rows := int(steps.sum())) > MOST_LOG_ROWS:
            raise InputError(
                f"The log would have {rows:,} rows; the limit is {MOST_LOG_ROWS:,}. Give fewer "
                f"{option('episodes')}, or a lower {option('time_limit')}."
            )
        groups = self.player.all_moves(self.episodes)
        moves = _concatenated(
            [each._replace(episode=first + each.episode) for first, _, each in groups]
        )
        order = np.argsort(moves.episode, kind="stable")
        moves = EpisodeMoves._make(None if each is None else each[order] for each in moves)
        step = np.arange(rows) - (steps.cumsum() - steps)[moves.episode]
        table = self._step_table(Columns(episode=moves.episode, step=step), moves, "done")
        table["done"] = self.model.dynamics.terminal[self.player.branches.target[moves.branch]]
        return table

    def _step_table(self, table: Columns, moves: EpisodeMoves, *reserved: str) -> Columns:
        """The table with each move's states, action and amounts added as columns.

        `reserved` are headings that the caller will add, so no signal's column may take them.
        """
        dynamics, targets = self.model.dynamics, self.player.branches.target
        table.update(
            state=label_column(dynamics.state_labels, dynamics.pairs.owner[moves.pair]),
            action=label_column(dynamics.action_labels, dynamics.action[moves.pair]),
            next_state=label_column(dynamics.state_labels, targets[moves.branch]),
        )
        amounts = {name: self.player.amounts(name, moves) for name in self.model.all_signals}
        return _with_signals(table, amounts, *reserved)

    def chart(self, signal: str) -> Chart:
        """The histogram of a signal's totals, with its budgets marked."""
        if signal not in self._charts:
            self._charts[signal] = self._histogram(signal)
        return self._charts[signal]

    def _histogram(self, signal: str) -> Chart:
        places, counts = np.unique(self[signal], return_counts=True)
        width = 0.0
        if len(places) > _MOST_BARS:
            # Whole numbers get bars of a whole width, or some would hold one more than others.
            width = float(np.ptp(places)) / (_MOST_BARS - 1)
            width = math.ceil(width) if (places == places.round()).all() else width
            counts = np.bincount(np.round((places - places[0]) / width).astype(np.intp), counts)
            places = places[0] + width * np.arange(len(counts))
        shares = counts[counts > 0] / self.episodes
        bars = Series("", places[counts > 0], shares, "bars", width=width)
        budgets = tuple(each.budget for each in self.model.constraints if each.signal == signal)
        # Beside a bar that holds most episodes, the rare ones that a budget is for would vanish.
        is_log = shares.max() > max(0.5, _LOG_SCALE_RATIO * shares.min())
        labels = self.total_name, "share of episodes"
        return Chart(signal, (bars,), *labels, log_y=bool(is_log), marks=budgets)

    def charts(self) -> list[Chart]:
        return list(map(self.chart, self.model.all_signals))

    @property
    def total_name(self) -> str:
        """What the criterion's figure for one episode is called."""
        if self.model.criterion.is_rate:
            return f"average per {'unit of time' if self.model.timing.takes_time else 'step'}"
        return "discounted total" if self.model.gamma < 1 else "total"

    def sections(self, details: bool = False) -> list[Section]:
        """The objective's mean, each signal's spread, and how the episodes stopped.

        `details` adds more digits, how often each signal is nonzero, and its undiscounted mean.
        """
        model, digits = self.model, wording.digits_for(details)
        figures = self._figures(wording.shown_signals(model))
        table = {"signal": figures["signal"], "mean": figures["mean"]}
        table["± error"] = [Numeral(number(each, 2)) for each in figures["error"]]
        table |= {"exact mean": figures["exact"]} if model.log is None else {}
        table |= {shown: figures[name] for name, shown in _SHOWN_QUANTILES.items()}
        sections = [Section(self._headline(digits), topic="Answer")]
        sections += [Section(FROM_A_LOG, topic="Caveat")] * (model.log is not None)
        sections.append(Section(self._table_heading(), table, "Spread", digits))
        if model.constraints:
            bounded = dict.fromkeys(each.signal for each in model.constraints)
            shares = [f"{percent(self.totals[n]['chance_past_budget'])} for {n}" for n in bounded]
            text = "A budget bounds only the mean. The share of single episodes that break it is"
            sections.append(Section(f"{text} {joined(shares)}.", topic="Budgets"))
        sections.append(Section(self.how_they_stopped(), topic="Spread"))
        if details:
            table = {"signal": figures["signal"]}
            table["episodes where nonzero"] = [
                Numeral(percent(x)) for x in figures["chance_nonzero"]
            ]
            table |= {"undiscounted mean": figures["undiscounted_mean"]} if model.gamma < 1 else {}
            sections.append(Section("", table, "Spread", digits))
        return sections

    def how_they_stopped(self, most_ends: int = 6) -> str:
        """How long the episodes were, and the share that came to each kind of stop."""
        model, played, cut = self.model, self.played, self.chance_cut
        steps = number(float(played.steps.mean()))
        sentences = [f"An episode took {steps} step{'s' * (steps != '1')} on average."]
        if cut == 1:
            sentences = [f"Each episode was cut off after {counted(self.time_limit, 'step')}."]
        shares = (f"{percent(share)} in state {end}" for end, share in self.endings.items())
        if len(self.endings) == 1:
            sentences.append(
                f"{percent(self.chance_of_ending)} ended, in state {min(self.endings)}."
            )
        elif self.endings:
            sentences.append(
                f"{percent(self.chance_of_ending)} ended ({listed(shares, most_ends)})."
            )
        if stopped := float(np.mean(~played.cut & ~model.dynamics.terminal[played.last_state])):
            idle = "came to stay for ever where every signal is 0"
            how = "reached the horizon" if model.criterion.has_steps else idle
            sentences.append(f"{percent(stopped)} {how}.")
        if 0 < cut < 1:
            sentences.append(
                f"{percent(cut)} were cut off after {counted(self.time_limit, 'step')}."
            )
        if played.weight_left > _NOTABLE_DISCOUNT:
            sentences.append("Totals that were cut off lack what would follow.")
        return " ".join(sentences)

    def _headline(self, digits: int) -> str:
        name = self.model.objective.name
        mean, error, exact = (self.totals[name][each] for each in ("mean", "error", "exact"))
        spread = f" ± {number(error, 2)}" * (self.episodes > 1)
        beside = "" if math.isnan(exact) else f" The exact mean is {number(exact, digits)}."
        return (
            f"Mean of {counted(self.episodes, 'episode')}: {number(mean, digits)}{spread} "
            f"({wording.objective_total(self.model)}, seed {self.seed}).{beside}"
        )

    def _table_heading(self) -> str:
        """The sentence before the table, which says what its figures are."""
        model = self.model
        if self.starts_in_long_run:
            return (
                "Each episode starts at a random moment of the long run, so the first state does "
                f"not bias it. The table has each episode's {self.total_name}:"
            )
        if model.criterion.is_rate:
            return f"Each episode's {self.total_name}, from step {self.player.warm_up:,} on:"
        if model.gamma < 1:
            return f"Each episode's total, discounted by γ = {number(model.gamma, FULL)}:"
        return "Each episode's total, with no discount:"

    def record(self) -> Mapping[str, Any]:
        return {
            "episodes": self.episodes,
            "seed": self.seed,
            "time_limit": self.time_limit,
            "warm_up": self.player.warm_up,
            "starts_in_long_run": self.starts_in_long_run,
            "discounted": self.model.gamma < 1,
            "totals": self.totals,
            "mean_steps": self.played.steps.mean(),
            "chance_of_ending": self.chance_of_ending,
            "chance_cut": self.chance_cut,
            "endings": self.endings,
            "model": described(self.model),
        }


def _concatenated(steps: list[EpisodeMoves]) -> EpisodeMoves:
    """The moves of several steps, one after the other."""
    if not steps:
        none = np.zeros(0, np.intp)
        return EpisodeMoves(none, none, none, none, None)
    fields = zip(*steps, strict=True)
    return EpisodeMoves._make(None if each[0] is None else np.concatenate(each) for each in fields)


def _with_signals(table: Columns, signals: Mapping[str, Floats], *reserved: str) -> Columns:
    """The table with a column for each signal. If `steps` is taken, it becomes `signal steps`."""
    taken = {*table, *reserved}
    return Columns(table | {f"signal {n}" if n in taken else n: x for n, x in signals.items()})


def simulate(
    model: Any,
    policy: Any = "optimal",
    *,
    episodes: int = EPISODES.default,
    seed: int = SEED.default,
    time_limit: int | None = None,
    **options: Unpack[Options],
) -> Simulation:
    """Play episodes of a policy, in any form that `evaluate` takes.

    `model` and `options` are those of `load`.
    An episode goes on until it ends, until nothing more can happen in it, or until `time_limit`.
    Without one, rlx chooses a limit, which is `.time_limit`.

    >>> played = simulate("chain", "uniform", horizon=10, episodes=500)
    >>> effort = played.totals["effort"]
    >>> round(effort["exact"], 6), abs(effort["mean"] - 5) < 4 * effort["error"]
    (5.0, True)
    >>> list(played.log_table())
    ['episode', 'step', 'state', 'action', 'next_state', 'reward', 'effort', 'done']
    """
    count, seed = EPISODES.parse(episodes), SEED.parse(seed)
    limit = None if time_limit is None else TIME_LIMIT.parse(time_limit)
    return simulated(mixed_policy(load(model, **options), policy), count, seed, limit)


def simulated(mixed: MixedPolicy, count: int, seed: int, time_limit: int | None) -> Simulation:
    """What `simulate` gives, for a policy and numbers that have been checked."""
    player = EpisodePlayer(mixed, seed, time_limit)
    return Simulation(player, player.play(count), seed)
