"""What the experiments on the layered offline instance share."""

from collections.abc import Mapping, Sequence

import numpy as np

from rlx.export.text import number
from rlx.instances.lab.layered import ACTIONS, Layered
from rlx.instances.lab.learner_oracles import Samples
from rlx.lab.experiment import JointLimit, LearnerTask, largest_exponent
from rlx.lab.pictures import Description, Diagram, Illustration, TextTable
from rlx.solvers.lab import two_worlds
from rlx.solvers.support.arrays import Floats
from rlx.solvers.support.parameters import Whole

_LAYERS_DRAWN = 4
_COLUMN = 14
"""Four layers of this width fit beside the rows' names in a window of 80 columns."""


def deepest(d: int) -> int:
    """The largest horizon for d features, at which the exact curves still take under a second."""
    return largest_exponent(d // 2, 2**20)


SHAPE = (
    Whole("d", "Features; a layer has k = d/2 covered states.", 8, low=4, high=32, stride=2),
    Whole("H", "The horizon; (d/2)^H is at most 2^20.", 4, low=2, high=20),
    Whole("n", "Samples of each pair in each layer; N = d·n.", 25, low=1, high=10**7),
)
HORIZON_LIMIT = JointLimit(
    "H", lambda v: {"high": deepest(v["d"])}, "(d/2)^H is at most 2^20 and d = {d}"
)


def _drawn_layers(horizon: int) -> list[int]:
    """The first few and the last."""
    return [*range(min(horizon, _LAYERS_DRAWN) - 1), horizon - 1]


def _row(name: str, cells: Sequence[str]) -> str:
    return f"{name:<8}" + "".join(cell.ljust(_COLUMN) for cell in cells).rstrip()


def moves_part(k: int, horizon: int) -> list[Illustration]:
    """The states and moves, with one row for all the states that the data cover."""
    *early, last = _drawn_layers(horizon)
    tips = ["→" if layer + 1 in (*early, last) else "…" for layer in early]
    lines = [
        _row("", [f"layer {layer}" for layer in (*early, last)]),
        _row("", [*(f"(si)┬─stay───{tip}" for tip in tips), "(si)───→ end"]),
        _row("", ["    └─drop─┐"] * len(early)),
        _row("start──→", [*(f"(x)─either─┴─{tip}" for tip in tips), "(x)────→ end"]),
    ]
    states = f"Each layer has a state x, and k = {k} states si, for i = 1 to {k}."
    return [
        Diagram(lines),
        f"{states} The action stay keeps i, and drop leads to x. Both pay the same.",
    ]


def by_layer(name: str, multiples: Floats) -> str:
    """A row of a diagram with a multiple of r for each layer."""
    shown = multiples[_drawn_layers(len(multiples))]
    return _row(name, ["0" if x == 0 else "r" if x == 1 else f"{number(x, 3)} r" for x in shown])


def coin_rewards(horizon: int) -> list[str]:
    """The first rows of a diagram of rewards: the layers, and what the covered states pay."""
    layers = _drawn_layers(horizon)
    paid = ["0"] * (len(layers) - 1) + ["±1 coin, mean r"]
    return [_row("", [f"layer {layer}" for layer in layers]), _row("at si", paid)]


def feature_row(name: str, formula: str, vector: Floats) -> list[str]:
    """A row of a table of features. The vector is written out if it is short."""
    return [name, formula, _vector_text(vector)]


def _vector_text(vector: Floats) -> str:
    """The vector written out, or nothing if two of them would not fit in a row."""
    entries = " ".join({0.5: "½", 0.25: "¼"}.get(x, number(x, 2)) for x in vector.tolist())
    return f"({entries})" if len(entries) <= 24 else ""


def all_features(instance: Layered) -> Description:
    """A part with the features of every pair, if they are short enough to write out."""
    *covered, of_x = [list(map(_vector_text, state)) for state in instance.features]
    rows = [[f"s{index + 1}", *state] for index, state in enumerate(covered)]
    table = TextTable([["", *ACTIONS], *rows, ["x", *of_x]], "<")
    return {"All of φ": [table]} if all(of_x) else {}


def covered_features(instance: Layered) -> list[list[str]]:
    """The rows of a table of features for the pairs in the data."""
    k = len(instance.features) - 1
    rows = [
        feature_row("φ(si, drop)", "= unit vector i", instance.features[0, 0]),
        feature_row("φ(si, stay)", f"= unit vector {k} + i", instance.features[0, 1]),
    ]
    return [[name, formula, vector and f"{vector} for s1"] for name, formula, vector in rows]


def fit_table(reached: int, fits: Mapping[str, tuple[Floats, Floats]]) -> TextTable:
    """For a few layers from `reached` on, the true and the estimated values of x, by name."""
    horizon = len(next(iter(fits.values()))[0])
    first = max(0, min(reached, horizon - _LAYERS_DRAWN))
    layers = range(first, min(horizon, first + _LAYERS_DRAWN))
    rows = [["layer", *map(str, layers)]]
    for name, (truth, estimates) in fits.items():
        fitted = [number(estimates[h], 3, scale=1) if h >= reached else "?" for h in layers]
        rows += [[f"{name}true V(x)", *(number(truth[h], 3) for h in layers)]]
        rows += [[f"{name}estimate", *fitted]]
    return TextTable([[name, *(cell.rjust(6) for cell in cells)] for name, *cells in rows])


def fit_errors(truth: Floats, estimates: Floats) -> Floats:
    """The size of each layer's error, with rounding shown as 0."""
    return np.asarray(np.abs(estimates - truth).round(12))


def telling_apart(null: Layered, real: Layered, repeats: int, most: int) -> LearnerTask:
    """The task of two worlds whose data differ only in the last coins, which are fair in `null`."""
    pairs, bias = len(real.covered), float(real.rewards[-1, 0])

    def ceiling(count: int) -> float:
        return two_worlds.ceiling(pairs * count, bias)

    return LearnerTask(Samples, (null, real), ceiling, repeats, most, least=1, log=True)
