"""`rlx.draw`, and the picture that it and the command show."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from rlx.drawing.arrangements import arrangement_asked
from rlx.drawing.figure import figure_of
from rlx.drawing.lattice import lattice_of
from rlx.drawing.picture import PolicyPicture
from rlx.drawing.policy import DrawnPolicy
from rlx.drawing.shading import NONE, check_shade, shading
from rlx.export.figure import check_matplotlib
from rlx.instances.numbering import label_text
from rlx.running import as_model
from rlx.solvers.problem.model import Model
from rlx.solvers.support.errors import InputError
from rlx.solvers.support.parameters import Whole
from rlx.solving.assessment import mixed_policy
from rlx.solving.result import PolicyResult
from rlx.solving.solution import Solution

if TYPE_CHECKING:
    from matplotlib.figure import Figure

OPTIMAL = "optimal"


def draw(
    model: Any,
    policy: Any = OPTIMAL,
    *,
    kind: str | None = None,
    axes: str | Sequence[str] = (),
    names: str | Sequence[str] = (),
    shade: str = NONE,
    state: Any = None,
    step: int = 0,
    title: str | None = None,
) -> "Figure":
    """A policy on its model, as a matplotlib figure to adjust or to give to `save_figure`.

    `policy` is `optimal` or anything that `evaluate` takes; a result of `solve` may stand in for
    both it and the model. `kind` is map, line, graph or neighbourhood, and by default what suits
    the model. `axes` are the coordinate across and, for a map, the one up. The other coordinates
    are held as in `state`, and a horizon at `step`. `names` renames all coordinates, in their
    order. `shade` is visits, value or a signal.
    """
    check_matplotlib()
    if isinstance(model, PolicyResult):
        model, policy = model.model, model
    model = as_model(model)
    picture = picture_of(model, policy, kind, axes, names, shade, state, step)
    return figure_of(picture, title_of(policy) if title is None else title)


def picture_of(
    model: Model,
    policy: Any,
    kind: str | None,
    axes: str | Sequence[str],
    names: str | Sequence[str],
    shade: str,
    state: Any,
    step: Any,
) -> PolicyPicture:
    """All that can be refused is, before the model is solved."""
    names = _checked_names(model, _words(names))
    arrangement = arrangement_asked(model, kind, _words(axes), names)
    labels = model.dynamics.state_labels
    selected = int(model.start.argmax()) if state is None else labels.index(label_text(state))
    if model.criterion.stages == 1 and step not in (0, "0"):
        raise InputError("Only a horizon has steps to choose.")
    step = Whole("step", "", low=0, high=model.criterion.stages - 1).parse(step)
    check_shade(model, shade)
    policy = _drawn_policy(model, policy)
    return PolicyPicture(policy, arrangement, shading(policy, shade), selected, step, names)


def title_of(policy: Any) -> str:
    solved = isinstance(policy, Solution) and not policy.tau
    asked = isinstance(policy, str) and policy == OPTIMAL
    return "Optimal policy" if solved or asked else "Policy"


def _drawn_policy(model: Model, policy: Any) -> DrawnPolicy:
    (_, followed), *others = mixed_policy(model, policy).parts
    if others:
        raise InputError(
            f"This is a choice by chance among {len(others) + 1} policies, and a drawing shows "
            "one. The explorer's Answer view has each, and in Python they are solve(model).parts."
        )
    return DrawnPolicy(model, followed.policy, followed.lingering)


def _words(given: str | Sequence[str]) -> tuple[str, ...]:
    """Labels that are `Maths` stay so."""
    if isinstance(given, str):
        return tuple(word.strip() for word in given.split(",")) if given else ()
    if not isinstance(given, Sequence) or not all(isinstance(word, str) for word in given):
        raise InputError("axes and names are texts, such as axes=('x2', 'x1').")
    return tuple(given)


def _checked_names(model: Model, names: tuple[str, ...]) -> tuple[str, ...]:
    if names:
        lattice = lattice_of(model)
        count = len(lattice.axes) if lattice else 0
        if len(set(names)) != count or len(names) != count:
            raise InputError(f"The states have {count} coordinates; give each a name of its own.")
    return names
