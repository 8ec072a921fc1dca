"""Editing a line, with the keys arriving all at once."""

import pytest
from terminals import LEFT

CTRL_A, CTRL_E, CTRL_K, CTRL_W = "\x01", "\x05", "\x0b", "\x17"
WORD_LEFT, WORD_RIGHT = "\x1b[1;5D", "\x1b[1;5C"


def test_a_dialog_takes_the_shells_editing_keys(explorer):
    rlx = explorer()
    rlx.press(f":two three{CTRL_A}one {CTRL_E} four five{CTRL_W}six", "› one two three four six")
    rlx.press(f"{WORD_LEFT * 3}[b]{WORD_RIGHT}{CTRL_K}end", "› one two [b]three end")


def test_a_parameter_is_edited_in_place_and_later_keys_find_it_changed(explorer):
    rlx = explorer()
    rlx.press(f"p\r{CTRL_A}{CTRL_K}0.25{LEFT}7", "0.275")
    rlx.press("\rpNy", "--eta 0.275", "--steps 10")


@pytest.mark.parametrize(
    ("keys", "name"), [("a", "a.csv"), (f"{CTRL_E}{CTRL_W}json", "trace.json")]
)
def test_a_suggestion_is_typed_over_or_edited(explorer, tmp_path, keys, name):
    explorer().press(f"e{keys}\r", f"Saved {name}")
    assert (tmp_path / name).exists()
