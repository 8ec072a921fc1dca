"""`rlx.draw`, and the picture that it and the command show. Matplotlib is loaded only to draw."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from rlx.drawing.arrangements import Arrangement, arrangement_asked, best_arrangement
from rlx.drawing.lattice import lattice_of
from rlx.drawing.picture import PolicyPicture
from rlx.drawing.policy import DrawnPolicy, StateValues
from rlx.drawing.shading import NONE, shades_of, shading
from rlx.export.figure import check_matplotlib
from rlx.instances.loading import Options, load
from rlx.instances.numbering import label_text
from rlx.solvers.problem.model import Model
from rlx.solvers.support.errors import InputError, option, unknown_name
from rlx.solvers.support.parameters import Whole
from rlx.solving.assessment import mixed_policy
from rlx.solving.result import PolicyResult
from rlx.solving.solution import OptimalSolution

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
    shade: str | ArrayLike = NONE,
    state: Any = None,
    step: int = 0,
    title: str | None = None,
    **options: Unpack[Options],
) -> "Figure":
    """A policy on its model, as a matplotlib figure to adjust or to give to `save_figure`.

    - `model` and `options` are those of `load`, and `policy` is anything that `evaluate` takes. A
      result of `solve` may stand in for both the model and the policy.
    - `kind` is map, line, graph or neighbourhood; by default it is what suits the model.
    - `axes` names the coordinate across and, for a map, the one up. The other coordinates are held
      at those of `state`, and a horizon at `step`. `names` renames all coordinates, in their order.
    - `shade` is visits, value, a signal's name, or an array with a number for each state.

    >>> figure = draw("grid", gamma=0.8, shade="value")
    >>> figure.get_suptitle(), figure.axes[0].get_xlabel()
    ('Optimal policy', 'column')
    """
    check_matplotlib()
    if isinstance(model, PolicyResult):
        model, policy = model.model, model
    model = load(model, **options)
    picture = picture_of(model, policy, kind, axes, names, shade, state, step)
    return figure_of(picture, title_of(model, policy) if title is None else title)


def picture_of(
    model: Model,
    policy: Any,
    kind: str | None,
    axes: str | Sequence[str],
    names: str | Sequence[str],
    shade: str | ArrayLike,
    state: Any,
    step: Any,
) -> PolicyPicture:
    """The picture for the arguments of `draw`, which are checked before the model is solved."""
    names = _checked_names(model, _words(names))
    arrangement = arrangement_asked(model, kind, _words(axes), names)
    labels = model.dynamics.state_labels
    selected = int(model.start.argmax()) if state is None else labels.index(label_text(state))
    if model.criterion.stages == 1 and step not in (0, "0"):
        raise InputError(f"Only a horizon has steps, so leave out {option('step')}.")
    step = Whole("step", "", low=0, high=model.criterion.stages - 1).parse(step)
    given = () if isinstance(shade, str) else (_checked_values(model, shade),)
    shade = given[0].name if given else str(shade)
    if not given and shade not in shades_of(model):
        raise unknown_name("shade", shade, shades_of(model))
    (_, followed), *others = mixed_policy(model, policy).parts
    if others:
        raise InputError(
            f"This is a choice by chance among {len(others) + 1} policies, and a drawing shows "
            "one. The explorer's Answer view has each, and in Python they are solve(model).parts."
        )
    drawn = DrawnPolicy(model, followed.policy, followed.finite_visits, shades=given)
    return PolicyPicture(drawn, arrangement, shading(drawn, shade), selected, step, names)


def title_of(model: Model, policy: Any) -> str:
    """The default title, which says "Optimal" only of a policy that is proved optimal."""
    is_asked = isinstance(policy, str) and policy == OPTIMAL and model.log is None
    return "Optimal policy" if is_asked or isinstance(policy, OptimalSolution) else "Policy"


def figure_of(picture: PolicyPicture, title: str) -> "Figure":
    """The picture as a matplotlib figure.

    A chain is drawn as a line, a tree as a graph, and a list in the model's best arrangement.
    """
    check_matplotlib()
    from rlx.drawing.paper import page_of

    arrangement = picture.arrangement
    if arrangement.kind == "list":
        arrangement = best_arrangement(picture.model)
    if arrangement.kind == "chain":
        arrangement = Arrangement("line", (0,))
    return page_of(replace(picture, arrangement=arrangement), title)


def _checked_values(model: Model, given: ArrayLike) -> StateValues:
    values, count = np.asarray(given), model.dynamics.state_count
    shapes = (count,), (model.criterion.stages, count)
    if values.dtype.kind not in "biuf" or values.shape not in shapes:
        raise InputError(
            f"A shade is a name, or an array with a number for each of the {count:,} states."
        )
    return StateValues("shade", "", values.astype(float))


def _words(given: str | Sequence[str]) -> tuple[str, ...]:
    """Names from a list or from one text with commas. A `Maths` in a list keeps its type."""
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
