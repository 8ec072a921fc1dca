"""Whether a model is *steppable*: policies with full support can come near its optimum.

The iterative methods and the regularised saddle use only such policies.
"""

from rlx.solvers.problem.model import Model
from rlx.solvers.reference.exact import optimum, optimum_without_staying
from rlx.solvers.support.cache import per_model
from rlx.solvers.support.errors import InputError


class NotSteppable(InputError):
    """Methods and the saddle have no meaning here, though `solve` has an answer."""


def check_steppable(model: Model) -> None:
    """Raises `NotSteppable`, with the reason, if no method can approach the optimum."""
    if not model.process.mixtures_are_stationary and (obstacle := _obstacle(model)):
        raise NotSteppable(f"No method can step on this model: {obstacle}. `solve` still answers.")


@per_model
def _obstacle(model: Model) -> str | None:
    optimum(model)
    if (obstacle := model.process.stepping_obstacle()) or not model.process.without_staying():
        return obstacle
    if (mixed := optimum_without_staying(model)) is not None and mixed.is_stationary:
        return None
    return (
        "its optimum stays somewhere for ever, and a method, which tries every action, always "
        "leaves in the end. A discount or a horizon would let it step"
    )
