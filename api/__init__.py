"""Constrained MDPs, primal-dual methods and the statistical limits of RL."""

from rlx.instances.edges import from_edges
from rlx.instances.loading import load
from rlx.solvers.errors import Infeasible, InputError, RlxError
from rlx.solvers.model import Model

__all__ = [
    "Infeasible",
    "InputError",
    "Model",
    "RlxError",
    "from_edges",
    "load",
]
