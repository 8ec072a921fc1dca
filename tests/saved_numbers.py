"""The numbers that a saved exploration shows.

`python tests/saved_numbers.py FILE.rlx` records them in FILE.json. Each sample in
`exploration/saved` has the record that a release made of it, and neither file ever changes.
"""

import json
import sys
from pathlib import Path

from rlx.exploration.saving import reopen


def shown_numbers(path):
    """For each run: some of its charts' points, and its rows on going back and going on."""
    exploration, numbers = reopen(path), {}
    for index, run in enumerate(exploration.runs):
        points = run.history.buckets[:, ::30]
        numbers |= {f"run {index}, chart of {n}": points[n].ravel() for n in points.dtype.names}
    for t in (exploration.t, 10, 120):
        exploration.seek(t)
        for index, run in enumerate(exploration.runs):
            row = run.row
            numbers |= {f"run {index}, t {t}, {n}": row[n].ravel() for n in row.dtype.names}
    return {name: [float(f"{x:.13g}") for x in values] for name, values in numbers.items()}


if __name__ == "__main__":
    sample = Path(sys.argv[1])
    lines = (f"{json.dumps(n)}: {json.dumps(x)}" for n, x in shown_numbers(sample).items())
    sample.with_suffix(".json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
