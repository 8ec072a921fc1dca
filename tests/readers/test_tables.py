"""One model in every form of table."""

import gzip
import json
import re
import zipfile
from collections import namedtuple

import numpy as np
import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from model_contents import by_pair, contents, successors

import rlx

NAMES = ["state", "action", "next_state", "probability", "reward", "wear"]
ROWS = [
    ["good", "run", "good", 0.75, 10, 1],
    ["good", "run", "usé €", 0.25, 10, 1],
    ["usé €", "run", "usé €", 0.5, 4, 2],
    ["usé €", "run", "scrapped", 0.5, 4, 2],
    ["usé €", "repair", "good", 1, -1500, 0],
]
RECORDS = [dict(zip(NAMES, row, strict=True)) for row in ROWS]
FRAME = pd.DataFrame(RECORDS)
COLUMNS = list(zip(*ROWS, strict=True))
EXPECTED = contents(rlx.from_edges(*COLUMNS[:5], signals={"wear": COLUMNS[5]}, gamma=0.9))
WIDE = """state,action,{}good,{}usé €,{}scrapped,reward,wear
good,run,0.75,0.25,,10,1
usé €,run,0,0.5,0.5,4,2
usé €,repair,1,0,0,-1500,0
"""


def text(rows):
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for at, row in enumerate(rows):
                sheet.write_row(at + 1, 1, row)
    return path


OBJECTS = {
    "pandas": FRAME,
    "pandas, shuffled and indexed": FRAME.iloc[::-1].set_index(["state", "action"]),
    "pandas, with its own types": FRAME.convert_dtypes().astype({"action": "category"}),
    "pandas, with a terminal row": pd.DataFrame([*RECORDS, {"state": "scrapped"}]),
    "pandas, wide": FRAME.pivot_table("probability", NAMES[:2] + NAMES[4:], "next_state"),
    "polars": pl.DataFrame(RECORDS),
    "polars, lazy": pl.LazyFrame(RECORDS),
    "polars' columns": pl.DataFrame(RECORDS).to_dict(),
    "pandas' columns, one reversed": dict(FRAME) | {"reward": FRAME["reward"][::-1]},
    "records": RECORDS,
    "named tuples": [namedtuple("Row", NAMES)(*row) for row in ROWS],
    "rows under a header": [NAMES, *ROWS],
    "columns": FRAME.to_dict("list"),
    "a structured array": FRAME.to_records(index=False),
}


@pytest.mark.parametrize("form", OBJECTS)
def test_python_objects(form):
    assert contents(rlx.load(OBJECTS[form], gamma=0.9)) == EXPECTED


FILES = {
    "cp1252.csv": text([NAMES, *ROWS]).encode("cp1252"),
    "utf-8.csv": text([NAMES, *ROWS]).encode(),
    "utf-16.txt": text([NAMES, *ROWS]).replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "records.json": json.dumps(RECORDS),
    "records.json.gz": gzip.compress(json.dumps(RECORDS).encode()),
    "columns.json": FRAME.to_json(),
    "lines.jsonl": FRAME.to_json(orient="records", lines=True),
    "wide.csv": WIDE.format("", "", ""),
    "capitals.csv": WIDE.format("", "", "").replace("good,usé", "GOOD,USÉ", 1),
    "prefixed.csv": WIDE.format("p_", "P ", "to_"),
}


@pytest.mark.parametrize("name", FILES)
def test_files(read, name):
    assert contents(read(FILES[name], name)) == EXPECTED


@pytest.mark.parametrize("label", ["€", "Ω", "a→b", "≤5", "状态"])
def test_utf_8_is_never_taken_for_another_encoding(read, label):
    model = read(text([NAMES[:5], [label, "go", "end", 1, 0]]), start=label)
    assert model.start_name == label


def test_a_json_object_brings_its_discount_and_start(read):
    records = [{"s": [0, 1], "a": 0, "to": [1, 1], "p": 1, "r": 2}]
    document = {"name": "x", "Discount": 0.5, "start": [0, 1], "states": [], "edges": records}
    model = read(json.dumps(document), "m.json", gamma=None)
    assert (model.gamma, model.start_name, rlx.solve(model).value) == (0.5, "(0, 1)", 2)
    with pytest.raises(rlx.InputError, match="would not read 'terminal'"):
        read(json.dumps(document | {"terminal": [[0, 1]]}), "m.json")


def test_a_nested_table_with_any_labels(read):
    table = {
        "dry": {"wait": [(0.5, "dry", 1, False), (0.5, "wet", 3, True)]},
        "wet": {"wait": [(1, "dry", -1, False)]},
    }
    expected = {("dry", "wait"): {"dry": 0.5, "(end)": 0.5}, ("wet", "wait"): {"dry": 1}}
    assert successors(rlx.load(table, gamma=0.9)) == expected
    assert successors(read(json.dumps({"P": table}), "m.json")) == expected
    from_dry = rlx.load(table, gamma=0.9, start="dry")
    assert successors(from_dry) == {("dry", "wait"): {"dry": 0.5, "wet": 0.5}}
    assert rlx.load([[[(1.0, 0, 5.0)]]], gamma=0.9).reward.tolist() == [5]


def test_a_workbook_is_searched_for_its_tables(tmp_path):
    rewards = [["action", "state", "reward", "wear"], *([r[1], r[0], *r[4:]] for r in ROWS[::2])]
    path = workbook(
        tmp_path / "book.xlsx",
        Empty=[],
        States=[["state", "meaning"], ["good", "as new"]],
        Moves=[["The machine"], [], *(row[:4] for row in [NAMES, *ROWS])],
        Money=rewards,
    )
    assert contents(rlx.load(path, gamma=0.9, rewards=path)) == EXPECTED


def test_a_formula_counts_only_once_it_has_been_calculated(tmp_path):
    names = ["state", "action", "next_state", "probability", "reward"]
    path = workbook(tmp_path / "new.xlsx", Notes=[], Moves=[names, ["a", "go", "a", 1, "=2*3"]])
    with pytest.raises(rlx.InputError, match="never been calculated"):
        rlx.load(path, gamma=0.5)
    with xlsxwriter.Workbook(path) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, names)
        sheet.write_row(1, 0, ["a", "go", "a", 1])
        sheet.write_formula(1, 4, "=2*3", value=6)
    assert rlx.solve(rlx.load(path, gamma=0.5)).value == pytest.approx(12)


def test_a_workbook_with_two_models_asks_which(tmp_path):
    bad = [NAMES, [1, 2, 1, 1, "tbd", 0]]
    path = workbook(tmp_path / "book.xlsx", Old=bad, New=[NAMES, *ROWS])
    with pytest.raises(rlx.MissingOption) as asked:
        rlx.load(path, gamma=0.9)
    assert (asked.value.option, asked.value.choices) == ("sheet", ("Old", "New"))
    assert contents(rlx.load(path, gamma=0.9, sheet="New")) == EXPECTED
    with pytest.raises(rlx.InputError, match="Row 3: the reward 'tbd' is no number"):
        rlx.load(path, gamma=0.9, sheet="Old")


def test_limits_hold_for_workbooks_and_json(tmp_path, read):
    with xlsxwriter.Workbook(tmp_path / "far.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", 1), sheet.write("XFD1048576", 1)
    with pytest.raises(rlx.InputError, match="limit"):
        rlx.load(tmp_path / "far.xlsx", gamma=0.9)
    with zipfile.ZipFile(tmp_path / "vast.xlsx", "w") as archive:
        archive.writestr("sheet.xml", "")
        archive.filelist[0].file_size = 10**9
    with pytest.raises(rlx.InputError, match="more than 500 MB"):
        rlx.load(tmp_path / "vast.xlsx", gamma=0.9)
    with pytest.raises(rlx.InputError, match="expands more than 500 times"):
        read(gzip.compress(b" " * 2**20) * 300, "bomb.json.gz")
    with pytest.raises(rlx.InputError, match="not valid JSON"):
        read("[" * 100_000, "deep.json")


def test_columns_are_named_in_order_or_by_heading(read):
    german = ["von", "Wahl", "nach", "Chance", "Gewinn", "wear"]
    pairs = "state=von, action=wahl,next_state=nach,p=Chance,reward=Gewinn"
    for rows, columns in (
        (ROWS, ",".join(NAMES)),
        ([german, *ROWS], NAMES),
        ([german, *ROWS], pairs),
    ):
        assert contents(read(text(rows), columns=columns)) == EXPECTED
        assert contents(rlx.load(rows, columns=columns, gamma=0.9)) == EXPECTED
    renamed = FRAME.set_axis(german, axis=1)
    headings = dict(zip(NAMES[:5], german, strict=False))
    assert contents(rlx.load(renamed, columns=headings, gamma=0.9)) == EXPECTED
    numbers = np.array([[0, 1, 1, 7], [1, 0, 1, 9.0]])
    assert rlx.load(numbers, columns="s,to,p,r", gamma=0.9).reward.tolist() == [7, 9]


def test_a_chain_needs_no_action(read):
    expected = {("A", "go"): {"A": 0.5, "s2": 0.5}, ("s2", "go"): {"A": 1}}
    matrix = pd.DataFrame([[0.5, 0.5], [0, 1]], ["A", "s2"], ["s2", "A"])
    gains = pd.Series({"s2": 0, "A": 3})
    for model in (
        read("from,to,p,r\nA,A,.5,3\nA,s2,.5,3\ns2,A,1,0"),
        read("state,A,s2,reward\nA,.5,.5,3\ns2,1,0,0"),
        read(matrix.to_csv(), rewards=gains),
        rlx.load(matrix, rewards=gains, gamma=0.9),
    ):
        assert (successors(model), model.reward.tolist()) == (expected, [3, 0])


@pytest.mark.parametrize(
    ("rewards", "expected"),
    [
        ("state,reward\ngood,5\nscrapped,0", [5, 0, 0]),
        ("s,a,r\nusé €,repair,-2\ngood,run,1", [1, 0, -2]),
        ("from,to,reward\ngood,usé €,8\nusé €,good,1", [2, 0, 1]),
        ("state,repair,run\ngood,0,1\nusé €,2,3", [1, 3, 2]),
    ],
)
def test_rewards_from_a_second_table(tmp_path, rewards, expected):
    (tmp_path / "r.csv").write_text(rewards, "utf-8")
    model = rlx.load(FRAME[NAMES[:4]], rewards=tmp_path / "r.csv", gamma=0.9)
    pairs = ("good", "run"), ("usé €", "run"), ("usé €", "repair")
    assert by_pair(model, model.reward) == dict(zip(pairs, expected, strict=True))


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (FRAME, {"rewards": [{"state": "good", "reward": 1}]}, "have a column 'reward'"),
        (FRAME, {"rewards": [{"state": "godo", "tax": 1}]}, "has no state 'godo'"),
        (FRAME, {"rewards": [{"state": "scrapped", "tax": 1}]}, "Row 0 matches no transition"),
        (FRAME, {"rewards": [{"state": "good", "tax": 1}] * 2}, "Rows 0 and 1 are about the same"),
        (FRAME, {"rewards": {"s": ["good", "usé €"], "tax": [1, None]}}, "Row 1 has no number"),
        (FRAME.assign(reward=[1, None, 1, 1, 1]), {}, "Row 1: the reward is empty"),
        (FRAME.assign(state=[*"abcd", None]), {}, "Row 4: the state is empty"),
        (FRAME.rename(columns={"action": "choice"}), {}, "it was read as a Markov chain"),
        (FRAME, {"columns": "state=origin"}, "Unknown column 'origin'"),
        (FRAME, {"columns": "origin=state"}, "pairs such as state=HEADING"),
        (ROWS, {"columns": "state,to,p"}, "names 3 columns, but its first row has 6"),
        (ROWS, {}, "name the columns with columns="),
        ({"state": [1], "to": [1, 2], "p": [1]}, {}, "not equally long"),
        (FRAME.iloc[:0], {}, "no transitions"),
    ],
)
def test_mistakes_are_named(table, options, message):
    with pytest.raises(rlx.InputError, match=re.escape(message)):
        rlx.load(table, gamma=0.9, **options)


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("m.mat", "MATLAB file.*loadmat"),
        ("tiger.POMDP", "POMDP"),
        ("m.tra.gz", "DRN"),
        ("m.prism", "PRISM program.*DRN"),
        ("m.py", "file.py:name"),
    ],
)
def test_other_formats_are_named_with_the_way_in(read, name, kind):
    with pytest.raises(rlx.InputError, match=kind):
        read("discount: 0.95\nstates: 2\n0 0 1 0.5\n", name)


def test_a_table_opens_under_the_suffix_of_another_format(read):
    assert contents(read(text([NAMES, *ROWS]), "m.mdp")) == EXPECTED


def test_long_files_are_read_alike_by_the_quick_and_the_careful_splitter(read):
    rng = np.random.default_rng(0)
    labels = [*map(str, range(3000)), "007", "+7", " 8000 ", "-9", "٣", "1" * 20]
    rows = [[a, 0, b, 1, rng.random()] for a, b in zip(labels, labels[::-1], strict=True)]
    rows = [[a, action, *rest] for action in range(3) for a, _, *rest in rows]
    rows[5000:5000] = [[], NAMES[:5], ["# a note"], ["Total", "", "", "", 5]]
    quoted = [[f'"{cell}"' for cell in row] for row in rows]
    model = read(text([NAMES[:5], *rows]))
    assert set(model.dynamics.state_labels) == set(map(str.strip, labels))
    assert contents(model) == contents(read(text([NAMES[:5], *quoted])))
    with pytest.raises(rlx.InputError, match="Line 8003 has 6 cells"):
        read(text([NAMES[:5], *rows[:8000], [1, 9, 1, 1], [1, 9, 1, 1, 1, 1], *rows[8000:]]))


def test_several_tables_of_rewards_are_joined(tmp_path):
    (tmp_path / "r.csv").write_text(
        "state;run;repair\ngood;10;n/a\nusé €;4;-1500\nTotal;14;", "utf-8"
    )
    wear = FRAME[["state", "action", "wear"]].drop_duplicates()
    model = rlx.load(FRAME[NAMES[:4]], rewards=[tmp_path / "r.csv", wear], gamma=0.9)
    assert contents(model) == EXPECTED


@pytest.mark.parametrize("cell", ["n/a", "", "#REF!", "nan"])
def test_a_reward_that_is_needed_is_never_taken_for_zero(cell):
    rewards = {"state": ["good", "usé €"], "run": [10, 4], "repair": [cell, cell]}
    with pytest.raises(rlx.InputError, match="Row 1: the repair "):
        rlx.load(FRAME[NAMES[:4]], rewards=rewards, gamma=0.9)


def test_the_encoding_and_the_sheet_are_named(read, tmp_path):
    with pytest.warns(UserWarning, match="was read as Windows-1252"):
        read(FILES["cp1252.csv"])
    with pytest.raises(rlx.InputError, match="Unknown encoding 'lattin'"):
        read(FILES["cp1252.csv"], encoding="lattin")
    path = workbook(tmp_path / "book.xlsx", Notes=[["by Ann"]], Moves=[NAMES, *ROWS])
    with pytest.warns(UserWarning, match="The sheet 'Moves'"):
        rlx.load(path, gamma=0.9)


DAYS = np.array(["2024-01-01", "2024-01-02"])


@pytest.mark.parametrize(
    ("source", "target"),
    [
        (np.float32([0.1, 0.2]), np.float64([0.1, 0.2])),
        (np.float64(np.float32([0.1, 0.2])), np.float32([0.1, 0.2])),
        (np.array([False, True]), np.array([0, 1])),
        (np.array([0.0, 1.0]), np.array([False, True])),
        (DAYS.astype("M8[ns]"), DAYS.astype("M8[us]")),
        (DAYS.astype("M8[D]"), DAYS.astype("M8[ms]")),
        (np.array([1, 2], "m8[ms]"), np.array([1, 2], "m8[ms]").astype("m8[ns]")),
    ],
    ids=lambda column: str(column.dtype),
)
def test_columns_of_different_types_do_not_split_a_state(source, target):
    columns = {"state": source, "to": target[::-1], "p": np.ones(2), "r": np.ones(2)}
    models = [rlx.load(kind(columns), gamma=0.9) for kind in (dict, pd.DataFrame, pl.DataFrame)]
    models.append(rlx.from_edges(source, [0, 0], target[::-1], 1, 1, gamma=0.9))
    assert [len(model.states) for model in models] == [2] * 4


@pytest.mark.parametrize("kind", [pl.List(pl.Int64), pl.Array(pl.Int64, 2), "struct"])
def test_nested_columns_of_polars_are_tuples(kind):
    states = pl.Series([[0, 1], [1, 1]], dtype=None if kind == "struct" else kind)
    if kind == "struct":
        states = pl.Series([{"x": 0, "y": 1}, {"x": 1, "y": 1}])
    frame = pl.DataFrame({"state": states, "to": states.reverse(), "p": 1, "r": 1})
    assert rlx.load(frame, gamma=0.9).states == ["(0, 1)", "(1, 1)"]
    with pytest.raises(rlx.InputError, match=r"the probability .* is no number"):
        rlx.load(frame.with_columns(p=states), gamma=0.9)


def test_a_policy_may_have_the_shape_of_the_users_own_arrays():
    chances = np.array([[[0, 1, 0], [0, 0, 1]], [[0, 0, 1], [1, 0, 0]], np.zeros((2, 3))])
    model = rlx.from_arrays(chances, [[1, 5], [2, 0], [0, 0]], layout="SAS", gamma=0.5, start=0)
    for policy in ([[1, 0], [1, 0], [0, 0]], [[1.0, 0], [1, 0], [0.5, 0.5]], [0, 0, 1]):
        assert rlx.evaluate(model, policy).value == pytest.approx(2)


@pytest.mark.parametrize(
    ("encoding", "label"),
    [
        *[("gbk", "正常"), ("Shift-JIS", "状態"), ("cp949", "상태"), ("big5", "狀態")],
        *[("windows-1250", "řád"), ("latin1", "usé"), ("mac_roman", "usé"), ("cp1251", "старт")],
        *[("utf-8-sig", "usé"), ("utf-16", "usé"), ("utf-16-le", "usé"), ("cp850", "usé")],
    ],
)
def test_a_given_encoding_serves_the_model_and_its_policy(read, tmp_path, encoding, label):
    rows = [NAMES[:5], [label, "go", label, 1, 1], [label, "stay", label, 1, 0]]
    model = read(text(rows).encode(encoding), encoding=encoding)
    assert model.states == [label]
    for saved_as in (encoding, "utf-8"):
        (tmp_path / "p.csv").write_text(f"state,action\n{label},go\n", saved_as)
        assert rlx.evaluate(model, tmp_path / "p.csv").value == pytest.approx(10)


@pytest.mark.parametrize(
    "saved", ["", ' office:value-type="float" office:value="0" calcext:value-type="error"']
)
def test_a_formula_without_a_result_in_an_open_document(tmp_path, saved):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    head, body = ("".join(map(cell.format, row)) for row in (["s", "to", "p", "r"], "aa1"))
    body += f'<table:table-cell table:formula="of:=1/0"{saved}/>'
    rows = "".join(f"<table:table-row>{row}</table:table-row>" for row in (head, body))
    with zipfile.ZipFile(tmp_path / "m.ods", "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f'<table:table table:name="m">{rows}</table:table>')
    with pytest.raises(rlx.InputError, match="the formula '=1/0' has failed"):
        rlx.load(tmp_path / "m.ods", gamma=0.9)


def test_a_policy_may_have_the_headings_that_were_named_for_the_model(tmp_path):
    table = FRAME.rename(columns={"state": "Wear level", "action": "Job"})
    model = rlx.load(table, columns="state=Wear level,action=Job", gamma=0.9)
    expected = rlx.evaluate(model, {"good": "run", "usé €": "repair"}).value
    for header in ("Job,Wear level", "action,state"):
        (tmp_path / "p.csv").write_text(f"{header}\nrun,good\nrepair,usé €\n", "utf-8")
        assert rlx.evaluate(model, tmp_path / "p.csv").value == expected
