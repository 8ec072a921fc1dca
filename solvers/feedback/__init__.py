"""What a method learns about its policy at each step: exact values, or sampled estimates.

A `Feedback` turns a policy into an `Observation`, which is the `at` of a method's `step`. The kinds
are exact (feedback.py), rollouts.py, generative.py and episodes.py. A sampled one has three stages:

    draw       `Walker` follows the policy through the true model     walking.py, simulator.py
    count      `Counts` holds N(s, a) and N(s, a, s′)                 counts.py
    estimate   `EstimatedModel` is P̂ and r̂, used by `PlugIn`          estimated_*.py, plug_in.py

These words have one meaning throughout:

    pair       A position in a policy: a state and an action, and under a horizon also a step.
    row        A row of P̂. It is a pair, except that the steps of a horizon share their rows if the
               model is the same at every step.
    branch     One outcome of an action: a next state, with the amounts that it pays.
    move       One transition that was drawn.
    final      A state in which an episode is over. Any other state, or a row of one, is *live*.
    batch      Several runs that step together. Their arrays have a further first axis, and an index
               into such an array counts through the runs, as in the flattened array.
"""

from rlx.solvers.feedback.episodes import Episodes
from rlx.solvers.feedback.feedback import Feedback
from rlx.solvers.feedback.generative import Generative
from rlx.solvers.feedback.rollouts import Rollouts
from rlx.solvers.support.parameters import Choice

FEEDBACKS = {each.name: each() for each in (Feedback, Rollouts, Generative, Episodes)}

FEEDBACK = Choice(
    "feedback",
    "What the method is told: the true values, or estimates from samples.",
    "exact",
    choices=tuple(FEEDBACKS),
)
