"""The methods: first the primal-dual ones, and then the classical ones."""

from rlx.solvers.methods.augmented import Augmented
from rlx.solvers.methods.crpo import Crpo
from rlx.solvers.methods.dual import Dual
from rlx.solvers.methods.method import Method
from rlx.solvers.methods.newton_pd import NewtonPd
from rlx.solvers.methods.npg_pd import NpgPd
from rlx.solvers.methods.opg_pd import OpgPd
from rlx.solvers.methods.pid import Pid
from rlx.solvers.methods.policy_gradient import PolicyGradient
from rlx.solvers.methods.policy_iteration import PolicyIteration
from rlx.solvers.methods.q_learning import QLearning
from rlx.solvers.methods.reload import Reload
from rlx.solvers.methods.rpg_pd import RpgPd
from rlx.solvers.methods.thompson import Thompson
from rlx.solvers.methods.ucbvi import Ucbvi
from rlx.solvers.methods.value_iteration import ValueIteration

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
