"""Policy evaluation. Nothing outside this package knows how the linear systems are solved."""

from rlx.solvers.evaluation.evaluation import Evaluation, successor_mean
from rlx.solvers.evaluation.system import Warm

__all__ = ["Evaluation", "Warm", "successor_mean"]
