import random

import pytest
from textual import events

from rlx.tui.hooks.keyboard import LONGEST_PASTE, Keyboard


def heard(*reads):
    keyboard = Keyboard()
    messages = [each for data in reads for each in keyboard.feed(data)] + [*keyboard.flush()]
    return [
        each.key if isinstance(each, events.Key) else getattr(each, "text", type(each).__name__)
        for each in messages
    ]


@pytest.mark.parametrize(
    ("data", "expected"),
    [
        (b"n\x1b[C\x1bOD\x1b[1;2C\r", ["n", "right", "left", "shift+right", "enter"]),
        (b"\x1bn\x1b\x1b[6~\x1b", ["escape", "n", "escape", "pagedown", "escape"]),
        ("é漢🙂".encode()[:-4] + b"\xff\xe9n", ["é", "漢", "n"]),
        (b"\x1b[M q\x90\x1b[M#q\x90\x1b[M`!!", ["MouseDown", "MouseUp", "MouseScrollUp"]),
        (b"\x1b[<0;3;4M\x1b[12;7R", ["MouseDown", "CursorPosition"]),
        (b"\x1b[200~q\x1b[C\x1b[201~n", ["q\x1b[C", "n"]),
        (b"\x1b[?1;2c\x1b[" + b"1;" * 40 + b"r\x1b[[A", ["f1"]),
    ],
)
def test_input_means_the_same_wherever_the_link_cuts_it(data, expected):
    for cut in range(len(data)):
        assert heard(data[:cut], data[cut:]) == expected


def test_a_huge_paste_is_cut_short_and_never_spills_into_keys():
    data = b"\x1b[200~" + b"q" * 1_000_000 + b"\x1b[201~n"
    paste, key = heard(*(data[at : at + 4001] for at in range(0, len(data), 4001)))
    assert (set(paste), key) == ({"q"}, "n")
    assert LONGEST_PASTE <= len(paste) < 10 * LONGEST_PASTE


def test_after_any_noise_and_a_pause_keys_work():
    generator = random.Random(0)
    pieces = [b"\x1b", b"\x1b[", b"\x1b[<", b"\x1b[48;", b"200~", *(bytes([b]) for b in b"0019;;:")]
    keyboard = Keyboard()
    for _ in range(400):
        noise = b"".join(generator.choices(pieces, k=8)) + generator.randbytes(3)
        list(keyboard.feed(noise)), list(keyboard.flush())
        assert [each.key for each in keyboard.feed(b"n")] == ["n"]
