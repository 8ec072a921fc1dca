"""Reads CSV edge lists."""

import csv
from pathlib import Path

import numpy as np

from rlx.instances.edges import from_edges
from rlx.solvers.errors import MissingOption
from rlx.solvers.model import Model


def read_edge_list(path: Path, gamma: float, outcome: str | None) -> Model:
    with path.open(newline="", encoding="utf-8-sig") as stream:
        header, *rows = csv.reader(stream)
    columns = dict(zip(header, np.array(rows).T, strict=True))
    if "idoutcome" in columns:
        outcomes = columns.pop("idoutcome")
        choices = np.unique(outcomes).tolist()
        if outcome is None and len(choices) > 1:
            raise MissingOption("Choose an outcome with --outcome.", "outcome", choices)
        columns = {k: v[outcomes == (outcome or choices[0])] for k, v in columns.items()}
    ids = [columns.pop(name) for name in ("idstatefrom", "idaction", "idstateto")]
    numbers = {name: column.astype(float) for name, column in columns.items()}
    probability, reward = numbers.pop("probability"), numbers.pop("reward")
    return from_edges(ids[0], ids[1], ids[2], probability, reward, gamma=gamma, signals=numbers)
