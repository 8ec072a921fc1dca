"""The built-in models."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from rlx.instances.builtin import (
    bandit,
    bernoulli,
    chain,
    cliff,
    ding2023,
    garnet,
    grid,
    paradox,
    riverswim,
    tree,
    vanishing,
)
from rlx.instances.builtin.family import Family
from rlx.instances.lab import models as lab
from rlx.instances.question import criterion_options
from rlx.solvers.criteria import CRITERION_OPTIONS, Criterion, criterion_of
from rlx.solvers.problem.model import Model
from rlx.solvers.support.errors import InputError, unknown_name
from rlx.solvers.support.parameters import Values, checked, parse_spec
from rlx.solvers.support.progress import report

FAMILIES: dict[str, Family] = {
    family.name: family
    for family in (
        chain.FAMILY,
        tree.FAMILY,
        grid.FAMILY,
        garnet.FAMILY,
        paradox.FAMILY,
        bandit.FAMILY,
        ding2023.FAMILY,
        riverswim.FAMILY,
        cliff.FAMILY,
        bernoulli.FAMILY,
        vanishing.FAMILY,
        *lab.FAMILIES,
    )
}


def read_spec(
    spec: str, options: Mapping[str, Any] = {}, parameters: Mapping[str, Any] = {}
) -> tuple[Family, Values, Criterion]:
    """The family that `name:key=value,...` names, a checked value for each of its own parameters,
    and the criterion that the text and the checked criterion `options` ask for together.
    `parameters` replace those in the text."""
    name, texts = parse_spec(spec)
    texts |= parameters
    if name not in FAMILIES:
        raise unknown_name("instance", name, FAMILIES)
    family = FAMILIES[name]
    given = checked([*family.own_parameters, *CRITERION_OPTIONS.values()], texts)
    for option, value in options.items():
        if given.setdefault(option, value) != value:
            raise InputError(
                f"{option} is given twice, as {texts[option]} and as {value}; keep one."
            )
    values = {each.name: given.get(each.name, each.default) for each in family.own_parameters}
    return family, values, criterion_of(criterion_options(given)) or family.criterion(values)


def build(spec: str, options: Mapping[str, Any] = {}, parameters: Mapping[str, Any] = {}) -> Model:
    family, values, criterion = read_spec(spec, options, parameters)
    report(f"Building {family.name}")
    model = family.build(criterion=criterion, **values)
    return replace(
        model, name=family.spec(values, criterion), suggested_tau=family.tau, is_built_in=True
    )
