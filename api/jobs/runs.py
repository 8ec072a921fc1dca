"""The former way to plan seeds, until the explorer calls `Sweep.of`."""

from importlib import import_module
from typing import Any


def Runs(runs: Any) -> Any:
    job, named = runs[0][0], import_module("rlx.comparing.entries").NamedMethod
    methods = [named("", job.config, given) for _, given in runs]
    sweep = import_module("rlx.comparing.sweep").Sweep
    return sweep.of(job.model, methods, job.steps, every=job.every)
