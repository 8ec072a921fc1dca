"""Runs an experiment, and holds its results as a `Report`."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from typing import Any

from rlx.export.chart import Chart
from rlx.export.table import Table, Tabular
from rlx.export.text import Numeral, Readable, Section, number
from rlx.instances.lab.certificate import Check
from rlx.lab.curves import LabNumber, curves_of, provenance, sample_points
from rlx.lab.estimates import RunningMean
from rlx.lab.experiment import Experiment, Study
from rlx.lab.registry import EXPERIMENTS
from rlx.solvers.support.errors import InputError, option, quoted, unknown_name
from rlx.solvers.support.parameters import Values, parse_spec
from rlx.solvers.support.progress import report

_SIMULATION_STREAM = 100
"""The index of the simulations' first random stream. Lower ones serve a study's other draws."""
_COLUMNS = ("section", "name", "kind", "runs", "x", "value", "error", "passed", "direction")


@dataclass(frozen=True, eq=False, repr=False)
class Report(Tabular, Readable):
    """The result of an experiment. `certificate` and `figures` have the same keys as in JSON."""

    experiment: Experiment
    params: Values
    seed: int
    reason: str
    """Why the claim holds, with the numbers of these parameters."""
    certificate: dict[str, Check]
    figures: dict[str, LabNumber]
    charts: tuple[Chart, ...]
    done: float
    """The fraction of the simulations that this report includes, from 0 to 1."""

    def __repr__(self) -> str:
        return f"<Report of {self.command}>"

    @property
    def passed(self) -> bool:
        return all(check.passed for check in self.certificate.values())

    @property
    def command(self) -> str:
        return self.experiment.command(self.params, self.seed)

    @property
    def verdict(self) -> str:
        """Whether the claim's assumptions hold on this instance, in a few words."""
        count = len(self.certificate)
        failed = sum(not check.passed for check in self.certificate.values())
        return f"{failed} of {count} checks fail" if failed else f"all {count} checks pass"

    def checks_table(self) -> Table:
        """The certificate, for people."""
        checks = self.certificate.values()
        return {
            "check": [check.label for check in checks],
            "measured": [Numeral(_measured(check)) for check in checks],
            "should be": [check.requirement for check in checks],
            "result": ["pass" if check.passed else "FAIL" for check in checks],
        }

    def figures_table(self) -> Table:
        """The numbers at these parameters, for people."""
        figures = self.figures.values()
        return {
            "quantity": [each.label for each in figures],
            "value": [Numeral(each.text) for each in figures],
            "how it is known": [provenance(x.kind, x.direction, x.runs) for x in figures],
        }

    def sections(self, details: bool = False) -> list[Section]:
        """The claim and its numbers. `details` adds every check, and the points of the charts."""
        checks = self.checks_table() if details or not self.passed else None
        return [
            Section(self.experiment.headline(self.params)),
            Section(self.reason),
            Section("", self.figures_table()),
            Section(f"The assumptions were measured on this instance: {self.verdict}.", checks),
            *(map(_chart_section, self.charts) if details else ()),
        ]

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


def read_spec(spec: str, given: Mapping[str, Any]) -> tuple[Experiment, Values]:
    """The experiment that `name:key=value,...` names, and a value for each of its parameters."""
    if not isinstance(spec, str):
        raise InputError(f"Name an experiment, such as 'needle:H=6', not {quoted(spec)}.")
    name, written = parse_spec(spec)
    if name not in EXPERIMENTS:
        raise unknown_name("experiment", name, EXPERIMENTS)
    given = {key: value for key, value in given.items() if value is not None}
    if twice := written.keys() & given.keys():
        raise InputError(f"The parameter {quoted(min(twice))} is given twice.")
    if "seed" in written:
        raise InputError(f"Give the seed on its own, as {option('seed', 'N')}.")
    return EXPERIMENTS[name], EXPERIMENTS[name].resolve(written | given)


def stream(experiment: Experiment, study: Study) -> Iterator[Report]:
    """A report after each round of batches, each with more runs. The last is the result."""
    certificate = {check.key: check for check in study.certificate()}
    simulations, reason = study.simulations(), study.reason()
    params = study.values | {"learner": str(study.values["learner"])}
    means: defaultdict[str, RunningMean] = defaultdict(RunningMean)
    rounds = max(-(-each.runs // each.batch) for each in simulations)
    for turn in range(rounds):
        for index, each in enumerate(simulations):
            report("Simulating", turn / rounds)
            if (size := min(each.batch, each.runs - turn * each.batch)) > 0:
                outcomes = each.trial(size, study.random(_SIMULATION_STREAM + index, turn))
                for name, values in outcomes.items():
                    means[name].add(values)
        estimates = {name: mean.estimate() for name, mean in means.items()}
        figures = {figure.key: figure for figure in study.figures(estimates)}
        charts, done = tuple(study.charts(estimates)), (turn + 1) / rounds
        yield Report(experiment, params, study.seed, reason, certificate, figures, charts, done)


def _measured(check: Check) -> str:
    """The check's value as text. If it should be 0, floating-point noise is shown as 0."""
    return number(check.value, scale=float(check.requirement == "= 0"))


def _chart_section(chart: Chart) -> Section:
    curves, places = curves_of(chart), sample_points(chart)
    columns = {each.short_label: [Numeral(each.text_at(x)) for x in places] for each in curves}
    table = {chart.x_label: places.astype(int).tolist(), **columns}
    return Section(f"{chart.title}: {chart.y_label} against {chart.x_label}.", table)


def _fields(item: Check | LabNumber) -> dict[str, Any]:
    return {name: value for name, value in asdict(item).items() if name != "key"}


def _chart_record(chart: Chart) -> dict[str, Any]:
    fields = ("name", "kind", "runs", "x", "y", "error", "direction")
    curves = [{name: getattr(curve, name) for name in fields} for curve in curves_of(chart)]
    about = ("title", "x_label", "y_label", "log_x", "log_y")
    return {name: getattr(chart, name) for name in about} | {"curves": curves}
