"""Constrained MDPs, primal-dual methods and the statistical limits of RL."""

from rlx.export.figure import save_figure
from rlx.export.model import write_model
from rlx.instances.edges import from_edges
from rlx.instances.loading import load
from rlx.instances.readers.arrays import from_arrays
from rlx.instances.readers.graph import from_graph
from rlx.instances.readers.gym import from_gym
from rlx.lab.entry import limits
from rlx.solvers.errors import Infeasible, InputError, MissingOption, RlxError
from rlx.solvers.model import Model

__all__ = [
    "Infeasible",
    "InputError",
    "MissingOption",
    "Model",
    "RlxError",
    "from_arrays",
    "from_edges",
    "from_graph",
    "from_gym",
    "limits",
    "load",
    "save_figure",
    "write_model",
]
