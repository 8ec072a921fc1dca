"""What `offline` and `completeness` share: parameters, descriptions and tables.

`rlx.instances.lab.layered` defines their instance, and the symbols k, r and x.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from rlx.export.text import number
from rlx.instances.lab.layered import Layered, X
from rlx.instances.lab.learner_oracles import Samples
from rlx.lab.experiment import JointLimit, LearnerTask, largest_exponent
from rlx.lab.pictures import Description, Diagram, TextTable
from rlx.solvers.lab import two_worlds
from rlx.solvers.support.arrays import Floats
from rlx.solvers.support.parameters import Whole

_LAYERS_DRAWN = 4
_COLUMN_WIDTH = 14
"""Four layers of this width fit beside the rows' names in a window of 80 columns."""


def deepest(d: int) -> int:
    """The largest horizon for d features, at which the exact curves still take under a second."""
    return largest_exponent(d // 2, 2**20)


SHAPE = (
    Whole(
        "d",
        "The number of features. The data cover d/2 states a layer.",
        8,
        symbol="features d",
        low=4,
        high=32,
        stride=2,
    ),
    Whole(
        "H", "The number of layers. (d/2)^H is at most 2^20.", 4, symbol="horizon H", low=2, high=20
    ),
    Whole(
        "n",
        "Samples of each of the d pairs in each layer.",
        25,
        symbol="samples n",
        low=1,
        high=10**7,
    ),
)
HORIZON_LIMIT = JointLimit(
    "H", lambda v: {"high": deepest(v["d"])}, "(d/2)^H is at most 2^20 and d = {d}"
)


def layered_description(
    instances: Mapping[str, Layered], hidden: str, repeats: int, task: str
) -> Description:
    """The description of one or more layered instances that have the same transitions.

    `instances` must be built with r = 1, so that rewards can be shown as multiples of r. Each key
    is the name of that instance's state x in the tables. `hidden` is a sentence that says what r
    is.
    """
    first = next(iter(instances.values()))
    k, last = len(first.features) - 1, len(first.rewards) - 1
    layers = [*range(min(last, _LAYERS_DRAWN - 1)), last]
    arrowheads = ["→" if layer + 1 in layers else "…" for layer in layers[:-1]]

    def row_in_units_of_r(name: str, multiples: Floats) -> str:
        return _row(name, [{0: "0", 1: "r"}.get(x, f"{number(x, 3)} r") for x in multiples[layers]])

    heading = _row("", [f"layer {layer}" for layer in layers])
    graph = [
        _row("", [*(f"(s_i)┬─stay──{tip}" for tip in arrowheads), "(s_i)──→ end"]),
        _row("", ["     └drop─┐"] * len(arrowheads)),
        _row("start──→", [*(f"(x)─either─┴─{tip}" for tip in arrowheads), "(x)────→ end"]),
    ]
    rewards = [heading, _row("s_i", ["0"] * len(arrowheads) + ["coin of mean r"])]
    rewards += [row_in_units_of_r(name, each.rewards[:, X]) for name, each in instances.items()]
    drop, stay = (_vector(each, " for s_1") for each in first.features[0])
    features = [
        ["φ(s_i, drop)", "= unit vector i", drop],
        ["φ(s_i, stay)", f"= unit vector {k} + i", stay],
    ]
    for name, each in instances.items():
        of_x = each.features[X, 0]
        features.append([f"φ({name})", f"= Σ φ(s_i, drop)/{number(1 / of_x[0])}", _vector(of_x)])
    return {
        "Moves": [
            Diagram([heading, *graph]),
            f"Each layer has a state x, and k = {k} states s_i, for i = 1 to {k}. The action stay "
            "keeps i, and drop leads to x. Both pay the same.",
        ],
        "Rewards": [Diagram(rewards), "A coin pays +1 or −1."],
        "Values": [
            Diagram([row_in_units_of_r(name, each.x_values()) for name, each in instances.items()])
        ],
        "Hidden": [hidden],
        "Features": [TextTable(features, "<")],
        "Data": [
            f"n = {repeats:,} samples of each s_i and action, N = {2 * k * repeats:,} a layer; "
            "none of x."
        ],
        "Task": [task],
    }


def _row(name: str, cells: Sequence[str]) -> str:
    return f"{name:<8}" + "".join(cell.ljust(_COLUMN_WIDTH) for cell in cells).rstrip()


def _vector(vector: Floats, remark: str = "") -> str:
    """The vector written out, or nothing if it is too long for its row."""
    entries = " ".join(number(x, 2).replace("0.", ".") for x in vector.tolist())
    return f"({entries}){remark}" if len(entries) <= 24 else ""


def fit_table(reached: int, fits: Mapping[str, tuple[Floats, Floats]]) -> TextTable:
    """A table of the exact and estimated V(x), for a few layers around layer `reached`.

    `fits` maps a prefix for the rows' names to the exact and estimated values (layers). The fit
    runs backwards, so the estimates of the layers before `reached` are shown as "?".
    """
    horizon = len(next(iter(fits.values()))[0])
    first = max(0, min(reached, horizon - _LAYERS_DRAWN))
    layers = range(first, min(horizon, first + _LAYERS_DRAWN))
    rows = [["layer", *map(str, layers)]]
    for name, (exact, estimates) in fits.items():
        fitted = [number(estimates[h], 3, scale=1) if h >= reached else "?" for h in layers]
        rows += [[f"{name}true V(x)", *(number(exact[h], 3) for h in layers)]]
        rows += [[f"{name}estimate", *fitted]]
    return TextTable([[name, *(cell.rjust(6) for cell in cells)] for name, *cells in rows])


def fit_errors(exact: Floats, estimates: Floats) -> Floats:
    """The absolute error in each layer, rounded so that floating-point noise becomes 0."""
    return np.asarray(np.abs(estimates - exact).round(12))


def telling_apart(null: Layered, real: Layered, repeats: int, most: int) -> LearnerTask:
    """The task of deciding whether a dataset comes from the instance `null` or from `real`.

    Their data differ only in the mean of the last layer's ±1 rewards, which is 0 in `null`.
    """
    pairs, bias = len(real.covered), float(real.rewards[-1, 0])

    def ceiling(count: int) -> float:
        return two_worlds.ceiling(pairs * count, bias)

    return LearnerTask(Samples, (null, real), ceiling, repeats, most, least=1, log=True)
