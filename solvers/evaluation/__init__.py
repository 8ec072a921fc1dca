"""Policy evaluation. Nothing outside this package knows how the linear systems are solved."""

from rlx.solvers.evaluation.evaluation import Evaluation, Warm, successor_mean

__all__ = ["Evaluation", "Warm", "successor_mean"]
