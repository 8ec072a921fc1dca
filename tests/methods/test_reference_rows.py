import json
from pathlib import Path

import pytest
from methods import dense_reference

import rlx

ROWS = json.loads((Path(__file__).parents[1] / "reference" / "cmdp-values.json").read_text())
ITERATES = [row for row in ROWS if row["what"] == "iterate"]


@pytest.mark.parametrize("row", ITERATES, ids=lambda r: f"{r['instance']}-{r['method']}-{r['t']}")
def test_iterates_match_a_dense_textbook_implementation(row):
    given = {name: row[name] for name in ("eta", "tau", "kp", "kd") if name in row}
    trace = rlx.run(row["instance"], row["method"], steps=row["t"], **given)
    assert trace["t"][-1] == row["t"]
    for field in row.keys() & {"value", "slack", "lambda", "kl", "lambda_gap", "phi"}:
        assert trace[field][-1] == pytest.approx(row[field], abs=1e-8), field


def test_the_file_is_what_the_dense_implementation_makes():
    for stored, made in zip(ROWS, dense_reference.rows(), strict=True):
        assert stored.keys() == made.keys()
        for field, value in stored.items():
            assert made[field] == pytest.approx(value, abs=1e-8), (stored, field)
