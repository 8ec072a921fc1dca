import bz2
import gzip
import io
import lzma
import re
import tracemalloc
import zipfile

import pytest
from model_contents import by_pair, contents, successors

import rlx
from rlx.instances.readers.tables import delimited
from rlx.solvers.support.progress import Cancelled, listening

HEADER = "state,action,next_state,probability,reward"
CLEAN = f"""{HEADER},wear
idle,work,idle,0.75,12000,0.5
idle,work,burnt out,0.25,-4,1.125
idle,nap,idle,1,0,0
burnt out,quit,gone,1,-1500,0
"""
TOP, *ROWS = CLEAN.splitlines()


def each_row(change):
    return "\n".join(",".join(change(line.split(","))) for line in CLEAN.splitlines())


EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
SAVED = {
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "doubled line ends": CLEAN.replace("\n", "\r\r\n"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", " | "),
    "spaces": "# " + CLEAN.replace("burnt out", '"burnt out"').replace(",", "   "),
    "decimal commas": EUROPEAN,
    "decimal commas and thousands": EUROPEAN.replace("12000", "12.000").replace("1500", "1 500"),
    "quoted decimal commas": each_row(lambda row: [f'"{it.replace(".", ",")}"' for it in row]),
    "thousands": CLEAN.replace("12000", '"12,000"').replace("-1500", '"($1,500.00)"'),
    "percentages and fractions": CLEAN.replace("0.75", "75%").replace("0.25", "1/4"),
    "typographic minus": CLEAN.replace("-", "−"),
    "padded quotes": each_row(lambda row: [f' "{it}" ' for it in row]),
    "columns reversed": each_row(reversed),
    "rows reversed": "\n".join([TOP, *ROWS[::-1]]),
    "other headings": CLEAN.replace(HEADER, "idStateFrom,ACTION,Next State,Prob.,Reward (€)"),
    "title": 'Burn-out, "draft\nsep=,\n\n' + CLEAN,
    "blank rows": CLEAN.replace("\n", "\n\n , ,,,,\n"),
    "totals and notes": CLEAN + "Total,,,3,10496,1.625\nExported today\n# one, two\n",
    "header repeated": "\n".join([TOP, *ROWS[:2], TOP, *ROWS[2:]]),
    "row numbers": "\n".join([f",{TOP}", *(f"{n},{row}" for n, row in enumerate(ROWS))]),
    "trailing delimiters": CLEAN.replace("\n", ",\n"),
    "a column of notes": "\n".join([f"{TOP},note", f'{ROWS[0]},"see\nabove"', *ROWS[1:]]),
    "a row for the terminal state": CLEAN + "gone,,,,0,\n",
}


def test_the_clean_file(read):
    model = read(CLEAN)
    assert successors(model) == {
        ("idle", "work"): {"idle": 0.75, "burnt out": 0.25},
        ("idle", "nap"): {"idle": 1},
        ("burnt out", "quit"): {"gone": 1},
    }
    assert by_pair(model, model.reward)["idle", "work"] == 8999
    assert by_pair(model, model.signals["wear"])["idle", "work"] == 0.65625
    assert model.start_name == "uniform"


@pytest.mark.parametrize("way", SAVED)
def test_files_as_people_save_them(read, way):
    assert contents(read(SAVED[way])) == contents(read(CLEAN))


def zipped(content, *names):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in names or ["model.csv"]:
            archive.writestr(name, content)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("suffix", "compress"),
    [("GZ", gzip.compress), ("bz2", bz2.compress), ("xz", lzma.compress), ("zip", zipped)],
)
def test_compressed(read, suffix, compress):
    packed = compress(CLEAN.encode())
    assert contents(read(packed, f"model.csv.{suffix}")) == contents(read(CLEAN))
    with pytest.raises(rlx.InputError, match="Cannot read it"):
        read(packed[:-20], f"model.csv.{suffix}")


@pytest.mark.parametrize("one", ["1.0", "1.000000000000000000e+00", "1e+00"])
def test_ids_that_were_saved_as_floats(read, one):
    model = read(f"{HEADER}\n0,0,{one},1,0\n1,0,0,1,0", start="1")
    assert successors(model) == {("0", "0"): {"1": 1}, ("1", "0"): {"0": 1}}


def test_accents_stored_either_way_are_one_label(read):
    model = read(f"{HEADER}\nété,0,e\u0301te\u0301,1,0", start="e\u0301té")
    assert list(model.dynamics.state_labels) == ["été"]


def test_a_late_row_settles_what_early_ones_mean(read):
    rows = "".join(f"{state};0;0;1;1.500\n" for state in range(1200))
    top = HEADER.replace(",", ";")
    assert read(f"{top}\n{rows}0;1;0;1;0,5").reward[-1] == 1500
    assert read(f"{top}\n{rows}0;1;0;1;0.5").reward[-1] == 1.5


def test_a_long_column_of_words(read):
    rows = "".join(f"{state},0,0,1,2,tbd\n" for state in range(2000))
    assert not read(f"{HEADER},note\n{rows}").signals
    with pytest.raises(rlx.InputError, match="Line 2: the reward 'tbd' is no number"):
        read(HEADER.replace("reward", "cost,reward") + "\n" + rows)


def test_a_budget_on_a_column_of_words_names_the_first_of_them(read):
    text = f"{HEADER},Wear\na,b,a,1,0,1 h\na,c,a,1,0,n/a\na,d,a,1,0,2\n"
    with pytest.raises(rlx.InputError, match=r"'Wear' is not a signal: '1 h' in line 2 is no"):
        read(text, constraints=["wear<=1"])
    with pytest.raises(rlx.InputError, match="'1 h' in line 2"):
        rlx.frontier(read(text), "Wear")


def test_a_signal_in_another_letter_case_and_truth_values(read):
    model = read(f"{HEADER},HOLE\n0,0,0,1,0,TRUE\n0,1,0,1,0,False", constraints="hole<=1")
    assert model.signals["HOLE"].tolist() == [1, 0]
    assert str(model.constraints[0]) == "HOLE<=1"


def test_a_column_that_loses_its_role_is_a_signal(read):
    assert list(read(f"p,target,{HEADER}\n3,4,0,0,0,1,0").signals) == ["p", "target"]
    assert read(f"Reward (old),{HEADER}\n3,0,0,0,1,5").reward.tolist() == [5]


def test_outcomes_and_the_discount_are_asked_for(read):
    text = f"{HEADER},idoutcome\n0,0,0,1,5,10\n0,0,1,1,7,9\n"
    with pytest.raises(rlx.MissingOption, match="gamma=") as asked:
        read(text, gamma=None, outcome=9)
    assert asked.value.option == "gamma"
    with pytest.raises(rlx.MissingOption, match="outcomes 9, 10") as asked:
        read(text)
    assert (asked.value.option, asked.value.choices) == ("outcome", ("9", "10"))
    assert read(text, outcome=10).reward.tolist() == [5]
    assert read(text, outcome="9").reward.tolist() == [7, 0]
    with pytest.raises(rlx.InputError, match="Unknown outcome '8'"):
        read(text, outcome=8)


def test_a_start_column(read):
    text = f"{HEADER},start_probability\n0,0,1,1,0,0.25\n0,1,2,1,0,\n1,0,2,1,0,0\n2,,,,,0.75\n"
    assert read(text).start.tolist() == [0.25, 0, 0.75]
    assert read(text, start=1).start.tolist() == [0, 1, 0]
    with pytest.raises(rlx.InputError, match=r"state '0' has the start probability 0\.25 here"):
        read(text.replace("0,\n", "0,0.5\n"))


def test_states_that_differ_by_case_can_be_confirmed(read):
    assert read(f"{HEADER}\ng,go,G,1,0\ng,stay,g,1,0\nG\n").dynamics.state_count == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "Title\n\n" + CLEAN.replace("0.25", "1.05"),
            "Lines 4, 5: in state 'idle', action 'work', the probability sums to 1.8, not 1.",
        ),
        (
            SAVED["a column of notes"].replace(",1,0,0", ",1,nan,0"),
            "Line 5: the reward 'nan' is no number",
        ),
        (
            CLEAN.replace("work,idle", "wrok,idle"),
            "'work', the probability sums to 0.25, not 1.\nLine 2: in state 'idle', action 'wrok'",
        ),
        (CLEAN.replace("0.25", "n/a"), "Line 3: the probability 'n/a' is no number"),
        (CLEAN.replace("1.125", "#DIV/0!"), "Line 3: the wear '#DIV/0!' is no number"),
        (CLEAN.replace("-4", ""), "Line 3: the reward is empty"),
        (CLEAN.replace("nap", " "), "Line 4: the action is empty"),
        (CLEAN.replace("gone", ""), "Line 5: the next state is empty"),
        (CLEAN.replace("0.75", "0,75"), "Line 2 has 7 cells and the header has 6"),
        (CLEAN.replace("idle,nap", '"idle,nap'), "Line 4: a quote is left open"),
        (CLEAN.replace("nap,idle", "nap,Idle"), "Line 4: is the state 'Idle' meant to be 'idle'?"),
        (CLEAN.replace("idle,nap", "#idle,nap"), "Line 4: is the state '#idle' meant to be"),
        (CLEAN + "gone,,,,10,", "Line 6: state 'gone' has a reward but no action"),
        (EUROPEAN.replace("0,25", "0.25"), "Line 2 has '0,75' but line 3 has '0.25'"),
        (f'{HEADER}\n0,0,0,1,"1,500"', "Line 2: the reward '1,500' may have decimals or thousands"),
        (CLEAN.replace("wear", "reward"), "Two columns are named 'reward'"),
        (CLEAN.replace("reward,wear", "reward (a),reward (b)"), "too like another column's name"),
        (CLEAN.replace("probability", "odds"), "There is no probability column among"),
        ("\n".join(ROWS), "seems to be data and no header"),
        ("", "It is empty"),
        (TOP, "no transitions under its header"),
        (CLEAN.encode() + b"\x81", 'save it as "CSV UTF-8"'),
        (TOP + "," * 3000, "more than 2,000 columns"),
        (TOP + "x" * 3_000_000, "a line of over 1 MB"),
    ],
    ids=lambda value: repr(value[-30:]),
)
def test_mistakes_are_named(read, text, message):
    with pytest.raises(rlx.InputError, match=r"model\.csv: .*" + re.escape(message)):
        read(text)


def test_bombs_are_refused_before_any_parsing(read, monkeypatch):
    monkeypatch.delattr(delimited, "find_header")
    with pytest.raises(rlx.InputError, match="more than 20,001,000 lines"):
        read(gzip.compress(b"\n" * 2**20) * 5000, "bomb.csv.gz")
    with pytest.raises(rlx.InputError, match="expands more than 500 times"):
        read(gzip.compress((b"0" * 9999 + b"\n") * 100) * 300, "bomb.csv.gz")
    with pytest.raises(rlx.InputError, match="one file, not 2"):
        read(zipped(CLEAN, "a.csv", "b.csv"), "two.zip")


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as stream:
        stream.truncate(2_000_000_001)
    with pytest.raises(rlx.InputError, match="more than 2,000 MB"):
        rlx.load(tmp_path / "huge.csv", gamma=0.9)


def test_a_long_file_takes_little_memory_and_can_be_cancelled(read):
    rows = 20_000
    text = HEADER + "".join(f"\n{n // 4},0,{n % 97},0.25,{n / 7}" for n in range(rows))
    read(f"{HEADER}\na,go,a,1,0")  # The first file of all imports the decoder, whatever its length.
    tracemalloc.start()
    read(text)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 250 * rows

    def cancel_halfway(task, fraction):
        if task.startswith("Reading") and fraction > 0.5:
            raise Cancelled

    with listening(cancel_halfway), pytest.raises(Cancelled):
        read(text)


@pytest.mark.parametrize("flag", [1, 2, -1])
def test_any_whole_flag_of_an_ending_that_goes_on_is_refused(read, flag):
    with pytest.raises(rlx.InputError, match="'done' seems to end the episode"):
        read(f"{HEADER},done\na,go,b,1,0,{flag}\nb,go,a,1,1,0\n")
