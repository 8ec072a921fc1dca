import csv
import json

import pytest

import rlx
from rlx.cli.main import main
from rlx.export.table import strict


def test_json_is_the_api_result_and_its_params_repeat_it(capsys):
    assert main(["limits", "needle:H=6", "--seed", "3", "--format", "json"]) == 0
    record = json.loads(capsys.readouterr().out)
    again = rlx.limits("needle", seed=3, **record["params"])
    assert record == strict(again.record())
    assert record["certificate"]["leaves"]["value"] == 64
    assert again.command == "rlx limits needle:H=6,q=64 --seed 3"


def test_csv_holds_checks_figures_and_curves(capsys):
    main(["limits", "imitation:runs=10", "--format", "csv"])
    rows = list(csv.DictReader(capsys.readouterr().out.splitlines()))
    assert {row["section"] for row in rows} == {"params", "certificate", "figures", "Success"}
    point = next(row for row in rows if (row["kind"], row["x"]) == ("exact", "72.0"))
    assert float(point["value"]) == pytest.approx(0.8536742726829)


def test_the_table_says_how_each_number_is_known(capsys):
    main(["limits", "occam:eta=0,runs=10"])
    shown = capsys.readouterr().out
    assert all(
        word in shown
        for word in ("pass", "FAIL", "exact", "≤ 0.1797", "upper bound", "simulated (10 runs)")
    )


def test_the_checks_and_curves_are_printed_on_request(capsys):
    for words, wanted in (([], False), (["--details"], True)):
        main(["limits", "needle:runs=10", *words])
        shown = capsys.readouterr().out
        assert ("leaves that pay" in shown, "sweep, simulated" in shown) == (wanted, wanted)


def test_a_figure_is_written_once(tmp_path, capsys):
    words = ["limits", "offline:runs=10", "--figure", str(tmp_path / "offline.pdf")]
    assert main(words) == 0
    assert (tmp_path / "offline.pdf").read_bytes().startswith(b"%PDF")
    assert main(words) == 2
    assert "--force" in capsys.readouterr().err


@pytest.mark.parametrize(
    "words", [["needle:H=99"], ["needle", "--seed", "-1"], ["needle", "--figure", "a.txt"], [""]]
)
def test_bad_input_leaves_the_output_clean(words, capsys):
    assert main(["limits", *words]) == 2
    captured = capsys.readouterr()
    assert (captured.out, captured.err[:4]) == ("", "rlx:")
