"""Opens any MODEL: a built-in, a file, a Gymnasium environment or a graph."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from rlx.instances.builtin import build
from rlx.instances.readers.edge_list import read_edge_list
from rlx.solvers.constraint import Constraint
from rlx.solvers.errors import MissingOption
from rlx.solvers.model import GAMMA, Model

READABLE_SUFFIXES: tuple[str, ...] = (".csv", ".tsv", ".txt", ".csv.gz", ".npz", ".graphml")
"""How the names of model files end, in lower case; test with `name.lower().endswith(...)`."""


def load(
    model: Any,
    *,
    gamma: float | None = None,
    start: str | int | None = None,
    outcome: str | int | None = None,
    constraints: Iterable[str | Constraint] | str = (),
    layout: str | None = None,
) -> Model:
    """Open a built-in such as `chain:length=50`, a file, `gym:ID`, a networkx graph or a Model."""
    gamma = None if gamma is None else GAMMA.parse(gamma)
    if isinstance(model, Model):
        loaded = model if gamma is None else replace(model, gamma=gamma)
    elif Path(model).is_file():
        if gamma is None:
            raise MissingOption(f"{model} carries no discount: give --gamma.", "gamma")
        loaded = read_edge_list(Path(model), gamma, None if outcome is None else str(outcome))
    else:
        loaded = build(model, gamma)
    if start is not None:
        loaded = loaded.with_start(str(start))
    name = loaded.name if isinstance(model, Model) else str(model)
    return replace(loaded.with_constraints(constraints), name=name)
