"""Runs an experiment, and holds what came out."""

from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

from rlx.export.chart import Chart
from rlx.export.table import Table, Tabular
from rlx.instances.lab.certificate import Check
from rlx.lab.curves import Figure, curves_of
from rlx.lab.estimates import RunningMean
from rlx.lab.experiment import SEED, Experiment, Study
from rlx.lab.own_learner import build_study
from rlx.lab.registry import EXPERIMENTS
from rlx.solvers.support.errors import InputError, quoted, unknown_name
from rlx.solvers.support.parameters import Values, parse_spec
from rlx.solvers.support.progress import report

_SIMULATION_STREAM = 100
_COLUMNS = ("section", "name", "kind", "runs", "x", "value", "error", "passed", "direction")


@dataclass(frozen=True, eq=False, repr=False)
class Report(Tabular):
    experiment: Experiment
    params: Values
    seed: int
    reason: str
    """Why the claim holds, with the numbers of these parameters."""
    certificate: dict[str, Check]
    figures: dict[str, Figure]
    charts: tuple[Chart, ...]
    done: float
    """The share of the batches that it holds."""

    def __repr__(self) -> str:
        return f"<Report of {self.command}>"

    @property
    def passed(self) -> bool:
        return all(check.passed for check in self.certificate.values())

    @property
    def command(self) -> str:
        return self.experiment.command(self.params, self.seed)

    def record(self) -> dict[str, Any]:
        return {
            "experiment": self.experiment.name,
            "seed": self.seed,
            "params": self.params,
            "certificate": {key: _fields(each) for key, each in self.certificate.items()},
            "figures": {key: _fields(each) for key, each in self.figures.items()},
            "charts": [_chart_record(chart) for chart in self.charts],
        }

    def table(self) -> Table:
        """A row for each parameter, check, figure and point of a curve."""
        rows: list[dict[str, Any]] = [
            {"section": "params", "name": name, "value": value}
            for name, value in (self.params | {"seed": self.seed}).items()
        ]
        for section, items in (("certificate", self.certificate), ("figures", self.figures)):
            rows += [{"section": section, "name": key} | _fields(items[key]) for key in items]
        for chart in self.charts:
            for curve in curves_of(chart):
                about = {key: getattr(curve, key) for key in ("name", "kind", "runs", "direction")}
                errors = [None] * len(curve.x) if curve.error is None else curve.error.tolist()
                rows += [
                    {"section": chart.title, "x": x, "value": y, "error": error} | about
                    for x, y, error in zip(curve.x, curve.y, errors, strict=True)
                ]
        return {column: [row.get(column) for row in rows] for column in _COLUMNS}


def run(spec: str, seed: Any, given: Values) -> Report:
    experiment, values = read_spec(spec, given)
    study = build_study(experiment, values, SEED.parse(seed))
    return deque(stream(experiment, study), maxlen=1)[0]


def read_spec(spec: str, given: Values) -> tuple[Experiment, Values]:
    if not isinstance(spec, str):
        raise InputError(f"Name an experiment, such as 'needle:H=6', not {quoted(spec)}.")
    name, written = parse_spec(spec)
    if name not in EXPERIMENTS:
        raise unknown_name("experiment", name, EXPERIMENTS)
    given = {key: value for key, value in given.items() if value is not None}
    if twice := written.keys() & given.keys():
        raise InputError(f"The parameter {quoted(min(twice))} is given twice.")
    if "seed" in written:
        raise InputError("Give the seed on its own: --seed N, or seed=N in Python.")
    return EXPERIMENTS[name], EXPERIMENTS[name].resolve(written | given)


def stream(experiment: Experiment, study: Study) -> Iterator[Report]:
    """A sharper report after each round of batches; the last is the result."""
    certificate = {check.key: check for check in study.certificate()}
    simulations, reason = study.simulations(), study.reason()
    params = study.values | {"learner": str(study.values["learner"])}
    tallies: defaultdict[str, RunningMean] = defaultdict(RunningMean)
    rounds = max(-(-each.runs // each.batch) for each in simulations)
    for turn in range(rounds):
        for index, each in enumerate(simulations):
            report("Simulating", turn / rounds)
            if (size := min(each.batch, each.runs - turn * each.batch)) > 0:
                outcomes = each.trial(size, study.random(_SIMULATION_STREAM + index, turn))
                for name, values in outcomes.items():
                    tallies[name].add(values)
        estimates = {name: tally.estimate() for name, tally in tallies.items()}
        figures = {figure.key: figure for figure in study.figures(estimates)}
        charts, done = tuple(study.charts(estimates)), (turn + 1) / rounds
        yield Report(experiment, params, study.seed, reason, certificate, figures, charts, done)


def _fields(item: Check | Figure) -> dict[str, Any]:
    return {name: value for name, value in asdict(item).items() if name != "key"}


def _chart_record(chart: Chart) -> dict[str, Any]:
    fields = ("name", "kind", "runs", "x", "y", "error", "direction")
    curves = [{name: getattr(curve, name) for name in fields} for curve in curves_of(chart)]
    about = ("title", "x_label", "y_label", "log_x", "log_y")
    return {name: getattr(chart, name) for name in about} | {"curves": curves}
