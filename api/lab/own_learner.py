"""Runs a user's own learner in any experiment, and charts its success against the upper bound."""

import reprlib
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from rlx.export.chart import Chart
from rlx.instances.lab.certificate import Check
from rlx.instances.lab.learner_oracles import LearnerOracle, Refused, judge
from rlx.instances.user_code import load_object
from rlx.lab.curves import (
    LabCurve,
    LabNumber,
    bound,
    chance_chart,
    measured,
    simulated,
    spaced,
    upper,
)
from rlx.lab.estimates import Estimates, Outcomes, Trials
from rlx.lab.experiment import Experiment, LearnerTask, Study
from rlx.lab.learner_parameter import OwnLearner
from rlx.lab.pictures import Description, Diagram, RunStep, SteppedRun
from rlx.solvers.support.errors import InputError, RlxError
from rlx.solvers.support.parameters import Values
from rlx.solvers.support.progress import report
from rlx.solvers.support.user_code import blamed

_BUDGETS = 7
"""How many budgets the learner is run at, beside the given one."""
_BATCH = 10
"""The runs in a batch: few, so that the first curve comes soon even from a slow learner."""
_MOST_CALLS_SHOWN = 10_000
"""The stepped run keeps no more calls than this, to bound its memory."""
_CALLS_AT_ONCE = 10
"""How many of the latest calls fit in the smallest window."""


def build_study(experiment: Experiment, values: Values, seed: int) -> Study:
    study = experiment.study(values, seed)
    return WithOwnLearner(study) if isinstance(values["learner"], OwnLearner) else study


class WithOwnLearner(Study):
    """Wraps a study to add the success of the user's learner to its charts and numbers.

    The stepped run shows the learner's calls to the oracle, one in each step.
    """

    def __init__(self, study: Study) -> None:
        super().__init__(study.values, study.seed)
        task = study.task()
        self._study, self._task = study, task
        self._own: OwnLearner = study.values["learner"]
        most = max(task.budget, task.most)
        self._budgets = spaced(task.least, most, _BUDGETS, task.budget, task.log)

    @cached_property
    def _code(self) -> Any:
        return load_object(self._own.name) if self._own.code is None else self._own.code

    def _answer(self, oracle: Any) -> Any:
        """Run the learner on `oracle` and return its answer. A class is instantiated each time."""
        name, code = self._own.name, self._code
        with blamed(name):
            learner = code() if isinstance(code, type) else code
            if not callable(learn := getattr(learner, "learn", learner)):
                raise InputError(f"{name} needs a method learn(self, oracle).")
            return learn(oracle)

    def _judged(self, oracle: LearnerOracle, answer: Any) -> tuple[bool, Any]:
        name = self._own.name
        with blamed(f"The answer of {name}"):
            try:
                return judge(oracle, answer)
            except Refused as error:
                raise InputError(f"{name} returned no valid answer: {error}") from None

    def _trial(self, runs: int, random: np.random.Generator) -> Outcomes:
        won = np.zeros((runs, len(self._budgets)), dtype=np.bool_)
        for run, point in np.ndindex(won.shape):
            report("Simulating")
            oracle = self._task.oracle(self._task.instance, int(self._budgets[point]), random)
            won[run, point] = self._judged(oracle, self._answer(oracle))[0]
        return {"own learner": won}

    def simulations(self) -> list[Trials]:
        return [*self._study.simulations(), Trials(self._trial, self.runs, _BATCH)]

    def figures(self, estimates: Estimates) -> list[LabNumber]:
        task, runs = self._task, estimates["own learner"]
        own = [
            measured("learner_success", "your learner's success", runs, self._budgets, task.budget)
        ]
        if task.ceiling is not None:
            own.append(upper("learner_ceiling", "any learner's success", task.ceiling(task.budget)))
        return [*own, *self._study.figures(estimates)]

    @cached_property
    def _ceiling(self) -> tuple[LabCurve, ...]:
        ceiling, budgets = self._task.ceiling, self._budgets.tolist()
        return () if ceiling is None else (bound("ceiling", budgets, list(map(ceiling, budgets))),)

    def charts(self, estimates: Estimates) -> list[Chart]:
        task, name = self._task, self._own.name.rpartition(":")[2]
        curves = (*self._ceiling, simulated(name, self._budgets, estimates["own learner"]))
        chart = chance_chart("Your learner", curves, task.oracle.unit, task.budget, task.log)
        return [chart, *self._study.charts(estimates)]

    def stepped_run(self) -> SteppedRun:
        task = self._task
        oracle = task.oracle(task.instance, task.budget, self.random(1))
        calls: list[tuple[str, int]] = []
        try:
            answer = self._answer(_RecordingOracle(oracle, calls))
            right, hidden = self._judged(oracle, answer)
            ending = f"It answers {_brief(answer)}, which is "
            ending += "right." if right else f"wrong: it was {hidden}."
        except RlxError as error:
            ending = str(error)
        if len(calls) == _MOST_CALLS_SHOWN:
            ending = f"Only its first {len(calls):,} calls are shown. {ending}"

        def at(t: int, reveal: bool) -> RunStep:
            shown = calls[:t][-_CALLS_AT_ONCE:]
            used = shown[-1][1] if 0 < t <= len(calls) else (task.budget - oracle.left) * (t > 0)
            text = f"{task.oracle.unit.capitalize()} used: {used:,} of {task.budget:,}."
            text += f" {ending}" * (t > len(calls))
            return RunStep(text, (Diagram([call for call, _ in shown]),), {task.oracle.unit: used})

        about = "Each line is a call that your learner made to the oracle, and its result."
        return SteppedRun(about, "call", len(calls) + 1, at)

    def certificate(self) -> Sequence[Check]:
        return self._study.certificate()

    def description(self) -> Description:
        return self._study.description()

    def reason(self) -> str:
        return self._study.reason()

    def task(self) -> LearnerTask:
        return self._task


class _RecordingOracle:
    """Wraps an oracle, and appends to `calls` each call's text and the budget used so far."""

    def __init__(self, oracle: LearnerOracle, calls: list[tuple[str, int]]) -> None:
        self._oracle, self._calls = oracle, calls

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._oracle, name)
        return self._recorded(name, found) if callable(found) else found

    def _recorded(self, name: str, method: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any, **named: Any) -> Any:
            result = method(*arguments, **named)
            if len(self._calls) < _MOST_CALLS_SHOWN:
                asked = [*map(_brief, arguments), *(f"{k}={_brief(v)}" for k, v in named.items())]
                used = self._oracle.budget - self._oracle.left
                self._calls.append((f"{name}({', '.join(asked)}) → {_brief(result)}", used))
            return result

        return call


def _brief(value: Any) -> str:
    if isinstance(value, tuple):
        return ", ".join(map(_brief, value))
    if isinstance(value, np.ndarray) and value.ndim > 1:
        return f"an array of {' × '.join(map(str, value.shape))}"
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    return f"{value:.4g}" if isinstance(value, float) else reprlib.repr(value)
