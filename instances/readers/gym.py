"""Gymnasium's tabular environments, read from their table `P` without taking a step."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import replace
from importlib.util import find_spec
from typing import Any, Unpack

import numpy as np

from rlx.instances.draft import Draft
from rlx.instances.quantities import as_numbers
from rlx.instances.question import Question, apply_question
from rlx.instances.readers.gym_maps import layout_of
from rlx.instances.readers.nested import NestedTable, nested_draft
from rlx.instances.readers.reading import GYM_PREFIX
from rlx.instances.starts import Start
from rlx.solvers.problem.model import Model
from rlx.solvers.support.arrays import Floats
from rlx.solvers.support.errors import InputError, quoted, unknown_name
from rlx.solvers.support.parameters import Real, exact_text, parse_spec

PREFIX = GYM_PREFIX

Cost = str | Callable[[int, int, int, float, bool], float]
"""A rule, or a function of the state, action, next state, reward and `terminated`."""

_COST = "cost."
_COST_RULES = ("tile", "enter", "action", "reward")
_HARMLESS_WRAPPERS = {
    *("Wrapper", "ObservationWrapper", "TimeLimit", "OrderEnforcing", "PassiveEnvChecker"),
    *("RecordEpisodeStatistics", "RecordVideo", "RenderCollection", "HumanRendering"),
}
"""Gymnasium's classes whose `step` and `reset` leave rewards, moves and the start alone."""
_BOOLEANS = {"true": True, "on": True, "yes": True, "1": True}
_BOOLEANS |= {"false": False, "off": False, "no": False, "0": False}


def from_gym(
    environment: Any, *, costs: Mapping[str, Cost] | None = None, **question: Unpack[Question]
) -> Model:
    """A model from an environment, or from an id such as `FrozenLake-v1:map_name=8x8`.

    Each of `costs` is a rule such as `tile:H`, or a function of (state, action, next state,
    reward, terminated). The model ends on `terminated`, has no time limit, and starts as the
    environment does unless `start` is given. The other keywords are those of `load`.

    >>> list(from_gym("FrozenLake-v1", costs={"hole": "tile:H"}, gamma=0.9).signals)
    ['hole']
    """
    return apply_question(gym_draft(environment, question.get("start"), costs), question)


def gym_draft(
    environment: Any, start: Start | None, costs: Mapping[str, Cost] | None = None
) -> Draft:
    rules: dict[str, Cost] = {}
    if isinstance(environment, str):
        name = environment.removeprefix(PREFIX)
        environment, rules = _make(name)
    else:
        name = getattr(getattr(environment, "spec", None), "id", type(environment).__name__)
    core = _unwrapped(environment)
    if not hasattr(core, "P"):
        raise InputError(
            "It has no transition table P. FrozenLake, CliffWalking and Taxi have one."
        )
    if getattr(core, "fickle_passenger", False):
        raise InputError("Its transition table leaves out the fickle passenger; turn that off.")
    rules |= costs or {}
    initial = getattr(core, "initial_state_distrib", None)
    own_start = None if initial is None else {at: it for at, it in enumerate(initial) if it}
    draft = nested_draft(
        core.P,
        own_start if start is None else start,
        lambda steps: {name: _cost_column(name, it, steps, core) for name, it in rules.items()},
    )
    return replace(
        draft,
        name=PREFIX + name,
        start=own_start,
        start_origin="the environment's distribution",
        layout=layout_of(core, draft.dynamics.state_count),
    )


def _unwrapped(environment: Any) -> Any:
    """The inner environment, which holds the table `P`.

    It is refused if a wrapper or a subclass overrides `step` or `reset`, since the table may then
    not describe its behaviour.
    """
    core = getattr(environment, "unwrapped", environment)
    advice = "To use the table as it is, give env.unwrapped.P to rlx.load, with a start."
    while environment is not core:
        for method in ("step", "reset"):
            if not _HARMLESS_WRAPPERS.issuperset(_definers(environment, method)):
                raise InputError(
                    f"Its wrapper {type(environment).__name__} has its own {method}, whose effect "
                    f"the transition table would not show. {advice}"
                )
        environment = environment.env
    for method in ("step", "reset"):
        if len(definers := _definers(core, method)) > 1:
            raise InputError(
                f"{definers[0]} overrides the {method} of {definers[-1]}, which the transition "
                f"table would not show. {advice}"
            )
    return core


def _definers(environment: Any, method: str) -> list[str]:
    """The names of the classes that define this method, in resolution order and without Env."""
    classes = [each.__name__ for each in type(environment).__mro__ if method in vars(each)]
    own = ["The environment itself"] * (method in getattr(environment, "__dict__", ()))
    return own + [name for name in classes if name != "Env"]


def _make(spec: str) -> tuple[Any, dict[str, Cost]]:
    if find_spec("gymnasium") is None:
        raise InputError(
            "This needs Gymnasium, which comes with rlx's gym extra: pip install gymnasium"
        )
    import gymnasium
    from gymnasium.envs.registration import load_env_creator

    name = spec.partition(":")[0].strip()
    # Gymnasium would import the module in an id such as `module:Name`; a registered id has none.
    if name not in gymnasium.registry:
        tabular = [id for id, it in gymnasium.registry.items() if "toy_text" in str(it.entry_point)]
        raise unknown_name("environment", name, tabular)
    given = parse_spec(spec)[1]
    costs = [key for key in given if key == "cost" or key.startswith(_COST)]
    rules: dict[str, Cost] = {key.removeprefix(_COST) or "cost": given.pop(key) for key in costs}
    try:
        entry: Any = gymnasium.registry[name].entry_point
        options = _options(entry if callable(entry) else load_env_creator(entry), given)
        return gymnasium.make(name, disable_env_checker=True, **options), rules
    except InputError:
        raise
    except Exception as error:  # An environment may raise anything at a parameter it dislikes.
        raise InputError(f"Gymnasium cannot make it: {type(error).__name__}: {error}") from None


def _options(creator: Callable[..., Any], given: Mapping[str, str]) -> dict[str, Any]:
    known = inspect.signature(creator).parameters
    open_ended = any(each.kind is each.VAR_KEYWORD for each in known.values())
    options: dict[str, Any] = {}
    for key, text in given.items():
        if key not in known and not open_ended:
            raise unknown_name("parameter", key, [*known, _COST + "NAME"])
        if key in known and isinstance(known[key].default, bool):
            if text.lower() not in _BOOLEANS:
                raise InputError(f"{key} must be true or false, not {quoted(text)}.")
            options[key] = _BOOLEANS[text.lower()]
        elif key in known and isinstance(known[key].default, float):
            options[key] = Real(key, "").parse(text)
        else:
            parts = list(map(_literal, text.split("/")))
            options[key] = parts if len(parts) > 1 or key == "desc" else parts[0]
    return options


def _literal(text: str) -> Any:
    for kind in (int, float):
        try:
            return kind(text)
        except ValueError:
            continue
    return text


def _cost_column(name: str, cost: Cost, steps: NestedTable, core: Any) -> Floats:
    """The cost of each transition. A rule such as `enter:5+7` costs 1 where it applies."""
    action, target = steps.actions.values[steps.action], steps.states.values[steps.target]
    if callable(cost):
        columns = (steps.states.values[steps.state], action, target, steps.reward, steps.terminated)
        return as_numbers(name, list(map(cost, *(column.tolist() for column in columns))))
    rule, colon, wanted = (part.strip() for part in str(cost).partition(":"))
    if not colon:
        raise InputError(
            f"A cost looks like tile:H, enter:5+7, action:4 or reward:-100, not {quoted(cost)}."
        )
    if rule not in _COST_RULES:
        raise unknown_name("cost rule", rule, _COST_RULES)
    values: list[Any] = [each.strip() for each in wanted.split("+")]
    if rule == "tile":
        column = _tiles(core, len(steps.states))[steps.target]
    else:
        column = {"enter": target, "action": action, "reward": steps.reward}[rule]
        values = list(map(Real(rule, "").parse, values))
    for value in values:
        if value not in column:
            text = value if rule == "tile" else exact_text(value)
            raise InputError(f"No transition matches the cost {quoted(f'{rule}:{text}')}.")
    return np.isin(column, values).astype(float)


def _tiles(core: Any, state_count: int) -> Any:
    tiles = np.ravel(getattr(core, "desc", ()))
    if len(tiles) != state_count:
        raise InputError(
            "It has no map with a tile for each state; use enter:, action: or reward:."
        )
    return tiles.astype(str)
