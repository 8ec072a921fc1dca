"""The methods: first the primal-dual ones, and then the classical ones."""

from rlx.solvers.methods.augmented import Augmented
from rlx.solvers.methods.crpo import Crpo
from rlx.solvers.methods.dual import Dual
from rlx.solvers.methods.method import Method
from rlx.solvers.methods.newton_pd import NewtonPd
from rlx.solvers.methods.npg_pd import NpgPd
from rlx.solvers.methods.opg_pd import OpgPd
from rlx.solvers.methods.own import OwnMethod, load_method
from rlx.solvers.methods.pid import Pid
from rlx.solvers.methods.policy_gradient import PolicyGradient
from rlx.solvers.methods.policy_iteration import PolicyIteration
from rlx.solvers.methods.q_learning import QLearning
from rlx.solvers.methods.reload import Reload
from rlx.solvers.methods.rpg_pd import RpgPd
from rlx.solvers.methods.thompson import Thompson
from rlx.solvers.methods.ucbvi import Ucbvi
from rlx.solvers.methods.value_iteration import ValueIteration
from rlx.solvers.support.errors import InputError, quoted, unknown_name
from rlx.solvers.support.parameters import parse_spec

METHODS: dict[str, Method] = {
    method.name: method()
    for method in (
        RpgPd,
        NpgPd,
        OpgPd,
        Reload,
        Pid,
        Dual,
        Crpo,
        Augmented,
        NewtonPd,
        ValueIteration,
        PolicyIteration,
        PolicyGradient,
        QLearning,
        Ucbvi,
        Thompson,
    )
}

MethodLike = str | Method | type[Method]


def find_method(method: MethodLike) -> Method:
    """A built-in by name, `file.py:Name`, or a subclass or instance of `Method`."""
    if isinstance(method, Method) and (isinstance(method, OwnMethod) or method in METHODS.values()):
        return method
    if not isinstance(method, str):
        return OwnMethod(method)
    name, _, rest = method.partition(":")
    if name in METHODS and rest:
        parse_spec(method)  # It refuses what follows a built-in's name and is no option.
        raise InputError(f"Only a comparison takes options in a method's name: {quoted(method)}.")
    if ":" in method or method.endswith(".py"):
        return load_method(method)
    if method not in METHODS:
        raise unknown_name("method", method, METHODS)
    return METHODS[method]
