"""The help of an experiment's screen."""

from rlx.lab.experiment import SEED, Experiment

_READING = (
    "The picture is one seeded run, which you step. The charts gather many others. A curve is "
    "exact, a proved bound, or simulated, with bars of one standard error. ▼ marks the given "
    "parameter, and each chart's heading reads out the points under the cursor. The certificate "
    "is measured on the built instance. Learners see it only through an oracle that counts."
)


def help_for(experiment: Experiment) -> list[tuple[str, str]]:
    """The first section comes before the keys, so it holds what a reader came for."""
    parameters = (f"{each.label}: {each.help}" for each in (*experiment.parameters, SEED))
    idea = (
        f"{experiment.claim}\n\n{experiment.instance}\n\n"
        f"The idea of the proof. {experiment.proof}\n\n"
        f"What the run does not show. {experiment.caveat}"
    )
    return [
        (experiment.name, idea),
        ("Reading the screen", _READING),
        ("Parameters", "\n".join(parameters)),
    ]
