import csv
import random

import pytest
from model_contents import contents
from random_models import random_model

import rlx
from rlx.instances.builtin import FAMILIES
from rlx.instances.cells import escaped_label, unescaped_label

AWKWARD = [
    *("=1+1", "[/b]", "'=x", "''", "007", "7", "1.0", "-3", "+A1", "@sum", " padded ", "", "#a"),
    *("a", "A", "a.", "a,b", 'say "hi"', "x;=1+1", "back\\slash", "'\\x1b", "é", "idstateto"),
    *("\x1b[2J", "\x1b]52;c;eA==\x07", "\x9b31m", "two\nlines", "\r", "\t=1", "\0", "\u202eevil"),
]


@pytest.mark.parametrize("name", FAMILIES)
def test_built_ins_round_trip(name, round_trip):
    model = rlx.load(name)
    assert contents(round_trip(model)) == contents(model)


@pytest.mark.parametrize("seed", range(20))
def test_random_models_round_trip(seed, round_trip):
    model = random_model(seed, constraints=seed % 3)
    assert contents(round_trip(model)) == contents(model)


def test_awkward_labels_round_trip_as_inert_text(round_trip, tmp_path):
    signals = {f"{label}!": 1 for label in AWKWARD if label not in ("a", "A", "a.", "idstateto")}
    model = rlx.from_edges(
        AWKWARD, AWKWARD, [*AWKWARD[1:], "=end"], 1, -2, gamma=0.9, signals=signals, start="=end"
    )
    assert model.dynamics.state_count == len(AWKWARD) + 1
    assert contents(round_trip(model)) == contents(model)
    lines = (tmp_path / "exported.csv").read_text(encoding="utf-8").split("\n")
    assert all(line.isprintable() for line in lines)
    for delimiter in ",;":
        cells = [cell for row in csv.reader(lines, delimiter=delimiter) for cell in row]
        assert not [cell for cell in cells if cell.lstrip().startswith(("=", "+", "@"))]


def test_shielding_is_undone_for_any_text():
    rng = random.Random(0)
    for _ in range(5000):
        text = "".join(rng.choices("'\\=-;x1bnu0 \t\n\x1b\xa0é\U000e0001\"", k=rng.randrange(7)))
        cell = escaped_label(text)
        assert cell.isprintable()
        assert unescaped_label(cell.strip()) == text


@pytest.mark.parametrize("text", ["plain", "-1", "-0.5", "a=b", "C:\\new", "badly worn", "it's"])
def test_harmless_text_is_left_alone(text):
    assert escaped_label(text) == unescaped_label(text) == text


def test_an_apostrophe_in_someone_elses_file_is_kept():
    assert unescaped_label("'s1'") == "'s1'"


def test_the_chance_of_being_done_is_a_signal_like_any_other(round_trip):
    model = rlx.from_edges(
        [0, 0], [0, 0], [0, 1], [0.5, 0.5], 1, gamma=0.9, signals={"done": [0, 1]}
    )
    assert round_trip(model).signals["done"].tolist() == [0.5, 0]


@pytest.mark.parametrize("name", ["outcome", "notes"])
def test_a_signal_that_would_be_misread_is_refused(tmp_path, name):
    model = rlx.from_edges([0], [0], [0], 1, 0, gamma=0.9, signals={name: 1})
    with pytest.raises(rlx.InputError, match="rename that signal"):
        rlx.write_model(model, tmp_path / "model.csv")
    assert not list(tmp_path.iterdir())
