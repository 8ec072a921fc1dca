"""Constrained MDPs, primal-dual methods and the statistical limits of RL.

Each name is loaded when it is first used, so that a command loads only what it needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rlx.comparing.comparison import Comparison as Comparison
    from rlx.comparing.comparison import compare as compare
    from rlx.comparing.sweep import Sweep as Sweep
    from rlx.comparing.sweep import sweep as sweep
    from rlx.drawing.entry import draw as draw
    from rlx.export.figure import figure as figure
    from rlx.export.figure import save_figure as save_figure
    from rlx.export.maths import Maths as Maths
    from rlx.export.model import write_model as write_model
    from rlx.export.table import write_result as write_result
    from rlx.instances.edges import from_edges as from_edges
    from rlx.instances.function import from_function as from_function
    from rlx.instances.loading import load as load
    from rlx.instances.loading import model_parameters as model_parameters
    from rlx.instances.readers.arrays import from_arrays as from_arrays
    from rlx.instances.readers.graph import from_graph as from_graph
    from rlx.instances.readers.gym import from_gym as from_gym
    from rlx.lab.entry import limits as limits
    from rlx.report.page import write_report as write_report
    from rlx.running import Trace as Trace
    from rlx.running import run as run
    from rlx.solvers.feedback.experience import Experience as Experience
    from rlx.solvers.feedback.observation import Observation as Observation
    from rlx.solvers.methods.method import Method as Method
    from rlx.solvers.methods.method import State as State
    from rlx.solvers.metrics.own import Snapshot as Snapshot
    from rlx.solvers.problem.model import Model as Model
    from rlx.solvers.support.errors import Infeasible as Infeasible
    from rlx.solvers.support.errors import InputError as InputError
    from rlx.solvers.support.errors import MissingOption as MissingOption
    from rlx.solvers.support.errors import RlxError as RlxError
    from rlx.solvers.support.errors import Uncertified as Uncertified
    from rlx.solvers.support.parameters import Choice as Choice
    from rlx.solvers.support.parameters import Real as Real
    from rlx.solvers.support.parameters import Whole as Whole
    from rlx.solving.assessment import Assessment as Assessment
    from rlx.solving.estimate import Estimate as Estimate
    from rlx.solving.evaluation import evaluate as evaluate
    from rlx.solving.frontier import FrontierResult as FrontierResult
    from rlx.solving.frontier import frontier as frontier
    from rlx.solving.simulation import Simulation as Simulation
    from rlx.solving.simulation import simulate as simulate
    from rlx.solving.solution import Solution as Solution
    from rlx.solving.solution import solve as solve
    from rlx.solving.strategies import Strategies as Strategies
    from rlx.varying.entry import vary as vary
    from rlx.varying.sensitivity import Sensitivity as Sensitivity
    from rlx.varying.uncertainty import Uncertainty as Uncertainty

_NAMES = {
    "rlx.comparing.comparison": "Comparison compare",
    "rlx.comparing.sweep": "Sweep sweep",
    "rlx.drawing.entry": "draw",
    "rlx.export.figure": "figure save_figure",
    "rlx.export.maths": "Maths",
    "rlx.export.model": "write_model",
    "rlx.export.table": "write_result",
    "rlx.instances.edges": "from_edges",
    "rlx.instances.function": "from_function",
    "rlx.instances.loading": "load model_parameters",
    "rlx.instances.readers.arrays": "from_arrays",
    "rlx.instances.readers.graph": "from_graph",
    "rlx.instances.readers.gym": "from_gym",
    "rlx.lab.entry": "limits",
    "rlx.report.page": "write_report",
    "rlx.running": "Trace run",
    "rlx.solvers.feedback.experience": "Experience",
    "rlx.solvers.feedback.observation": "Observation",
    "rlx.solvers.methods.method": "Method State",
    "rlx.solvers.metrics.own": "Snapshot",
    "rlx.solvers.problem.model": "Model",
    "rlx.solvers.support.errors": "Infeasible InputError MissingOption RlxError Uncertified",
    "rlx.solvers.support.parameters": "Choice Real Whole",
    "rlx.solving.assessment": "Assessment",
    "rlx.solving.estimate": "Estimate",
    "rlx.solving.evaluation": "evaluate",
    "rlx.solving.frontier": "FrontierResult frontier",
    "rlx.solving.simulation": "Simulation simulate",
    "rlx.solving.solution": "Solution solve",
    "rlx.solving.strategies": "Strategies",
    "rlx.varying.entry": "vary",
    "rlx.varying.sensitivity": "Sensitivity",
    "rlx.varying.uncertainty": "Uncertainty",
}
_HOMES = {name: module for module, names in _NAMES.items() for name in names.split()}
__all__ = sorted(_HOMES)

if not TYPE_CHECKING:

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module 'rlx' has no attribute {name!r}")
        return getattr(import_module(_HOMES[name]), name)

    def __dir__():
        return [*globals(), *__all__]
