"""Every experiment, in the order of the lab's front page."""

from rlx.lab import (
    completeness,
    imitation,
    importance,
    linear_policy,
    linear_q,
    needle,
    occam,
    offline,
)
from rlx.lab.experiment import Experiment

EXPERIMENTS: dict[str, Experiment] = {
    experiment.name: experiment
    for experiment in (
        occam.EXPERIMENT,
        importance.EXPERIMENT,
        needle.EXPERIMENT,
        offline.EXPERIMENT,
        linear_q.EXPERIMENT,
        linear_policy.EXPERIMENT,
        completeness.EXPERIMENT,
        imitation.EXPERIMENT,
    )
}
