"""The fields of the Method pane: the method, its parameters, feedback and initial policy."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from rlx.exploration.exploration import Exploration
from rlx.exploration.timeline import Timeline
from rlx.instances.features import KINDS, NONE, kind_of, read_features
from rlx.running import read_initial
from rlx.solvers.feedback import FEEDBACK, FEEDBACKS
from rlx.solvers.feedback.draws import SEED
from rlx.solvers.methods import METHODS
from rlx.solvers.methods.parameters import ETA
from rlx.solvers.running.by_pair import ByPair
from rlx.solvers.running.config import ITERATE, PRESET
from rlx.solvers.support.parameters import Choice, format_spec, parse_spec, with_defaults
from rlx.solvers.theory.stability import has_step_limit, step_limit
from rlx.tui.explorer.edits import Edits
from rlx.tui.explorer.model_fields import FreeText, label_of
from rlx.tui.kit.form import Field
from rlx.tui.kit.numbers import readable

_MAIN_PARAMETERS = 2
"""How many of a method's parameters are shown while the pane is not being edited."""

_FEATURES = FreeText(
    "features",
    "Makes the policy log-linear. ← → pick a kind, and enter types the name of a .npy file.",
    words=(NONE, *KINDS),
)
_INITIAL = FreeText(
    "initial",
    "The first policy. ← → pick uniform or random, and enter types the name of a policy file.",
    words=("uniform", "random"),
)


def method_fields(exploration: Exploration, edits: Edits) -> list[Field]:
    run = exploration.current
    config, method = run.config, run.config.method
    known = {**METHODS, **edits.own_methods, method.name: method}
    summaries = {name: each.summary for name, each in known.items()}

    def use(part: str, read: Callable[[Any], Any], typed: Any) -> None:
        edits.derive(lambda exploration: exploration.with_parts(**{part: read(typed)}))

    # The dual step size and regularisation weight rarely differ from the primal ones.
    main = [x for x in method.parameters if not x.name.endswith("_dual")][:_MAIN_PARAMETERS]
    main_names = {each.name for each in main}
    numbers = [
        Field(
            each,
            run.phase.values[each.name],
            partial(use, "seed", int) if each is SEED else partial(edits.set_parameter, each.name),
            label=label_of(each),
            minor=each.name not in main_names,
        )
        for each in config.parameters
        if each is not SEED or config.uses_seed
    ]
    own = [_with_stability(run, each) for each in numbers[: len(method.parameters)]]
    initial = config.initial.name if isinstance(config.initial, ByPair) else config.initial
    preset = Field(PRESET, config.preset_for(exploration.model), edits.use_preset, minor=True)
    return [
        Field(
            Choice("method", "", choices=tuple(known)),
            method.name,
            lambda name: edits.use_method(known[name]),
            heading="Method",
            label="",
            descriptions=summaries,
            long_names={name: each.title for name, each in known.items()},
        ),
        *sorted(own, key=lambda each: each.minor),
        *([preset] if method.parameters else []),
        Field(ITERATE, config.iterate, edits.use_iterate, minor=config.iterate == ITERATE.default),
        Field(
            FEEDBACK,
            config.feedback.name,
            partial(use, "feedback", FEEDBACKS.__getitem__),
            minor=config.feedback.name == method.feedback,
            descriptions={name: each.summary for name, each in FEEDBACKS.items()},
        ),
        *numbers[len(own) :],
        *_feature_fields(run, partial(use, "features", read_features)),
        Field(
            _INITIAL,
            initial,
            partial(use, "initial", read_initial),
            label="first policy",
            minor=True,
        ),
    ]


def _with_stability(run: Timeline, field: Field) -> Field:
    """Add the stability limit as a note to the field of the step size η; leave others alone."""
    phase = run.phase
    if field.parameter.name != ETA.name or not (
        has_step_limit(run.config) and phase.regularisation.tau
    ):
        return field
    limit = step_limit(run.run.model, phase.settings)
    note = f"Stable below {readable(limit, digits=2)}." if limit else "No η is stable: lower η_λ."
    return replace(field, note=note, alarming=phase.settings.eta >= limit)


def _feature_fields(run: Timeline, use: Callable[[str], None]) -> list[Field]:
    if (features := run.config.features) is None:
        return [Field(_FEATURES, NONE, use, minor=True)]
    note = f"They miss {run.row['misfit']:.0%} of the advantage."
    if (kind := kind_of(features)) is None:
        return [Field(_FEATURES, features.name, use, note=note)]
    values = with_defaults(kind.parameters, parse_spec(features.name)[1])

    def change(name: str, value: Any) -> None:
        use(format_spec(kind.name, kind.parameters, values | {name: value}))

    own = [
        Field(x, values[x.name], partial(change, x.name), label=f"φ {x.name}", minor=True)
        for x in kind.parameters
    ]
    return [
        Field(_FEATURES, kind.name, use, note=note, descriptions={kind.name: kind.summary}),
        *own,
    ]
