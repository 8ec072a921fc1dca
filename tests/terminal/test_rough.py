"""Terminals with few glyphs or colours, small windows, mice and stray bytes."""

import codecs
import re

import pytest
from processes import RLX
from terminals import ESCAPE, braille

CONSOLE_GLYPHS = set(bytes(range(256)).decode("cp437")) | set("←→↑↓▲▼•ηλγ")


def drawn(rlx):
    rlx.press("]", "t = 100 ")
    # The next frame may have arrived only up to the middle of a character.
    return codecs.getincrementaldecoder("utf-8")().decode(bytes(rlx.output))


def colour_codes(rlx):
    settings = re.findall(r"\x1b\[([\d;]*)m", drawn(rlx))
    return {int(code or 0) for each in settings for code in each.split(";")}


@pytest.mark.parametrize(
    ("words", "env"),
    [
        ([], {"LC_ALL": "C"}),
        ([], {"LANG": "C"}),
        ([], {"LANG": "en_US.ISO-8859-1"}),
        ([], {"PYTHONIOENCODING": "latin-1"}),
        (["--glyphs", "ascii"], {}),
    ],
    ids=str,
)
def test_ascii(explorer, words, env):
    rlx = explorer(*words, env=env)
    assert drawn(rlx).isascii()
    rlx.until(lambda: rlx.text.count("*") > 40)
    assert "\\u" not in rlx.text


def test_the_linux_console_gets_blocks_from_its_own_font(explorer):
    rlx = explorer(env={"TERM": "linux"})
    assert set(drawn(rlx)) <= CONSOLE_GLYPHS
    rlx.until(lambda: sum(map(rlx.text.partition("KL gap")[2].count, "▀▄█")) > 40)


def test_the_flag_overrules_the_terminal(explorer):
    rlx = explorer("--glyphs", "braille", env={"TERM": "linux", "PYTHONIOENCODING": "ascii"})
    rlx.send("]")
    rlx.until(lambda: braille(rlx.text) > 40)


def test_no_color_leaves_only_bold_dim_underline_and_reverse(explorer):
    codes = colour_codes(explorer(env={"NO_COLOR": "1"}))
    assert {1, 7} <= codes <= {0, 1, 2, 4, 7, 39, 49}


@pytest.mark.parametrize("env", [{"TERM": "xterm"}, {"COLORTERM": "truecolor"}], ids=str)
def test_only_the_terminals_own_colours_are_used_and_neither_black_nor_white(explorer, env):
    """So the screen reads on 16 colours, and on a light background as on a dark one."""
    rlx = explorer(env=env)
    rlx.press("?", "Help")
    rlx.send("q")
    assert {36} <= colour_codes(rlx) <= {0, 1, 2, 4, 7, 39, 49, *range(31, 37)}


def test_a_small_window_says_so_and_recovers(terminal):
    rlx = terminal(RLX, size=(50, 10), env={"COLUMNS": 80, "LINES": 24})
    rlx.press("n", "too small: 50×10", "64×18")
    rlx.resize(80, 24)
    rlx.shows("t = 1 ", "KL gap")
    rlx.press("?", "Help")
    rlx.resize(63, 24)
    rlx.shows("too small: 63×24")
    rlx.resize(1, 1)
    rlx.send("q")
    rlx.resize(60, 30)
    rlx.shows("too small: 60×30")
    rlx.resize(140, 45)
    rlx.shows("t = 1 ", "Slack")


def test_stray_bytes_are_neither_fatal_nor_keys(explorer):
    rlx = explorer()
    rlx.press("N", "t = 10 ")
    old_mouse_at_q_and_r = b"\x1b[MCqr\x1b[MC\x90%"
    replies = b"\x1b[?62;22c\x1b]11;rgb:0/0/0\x07\x1bP>|q\x1b\\\x1b[99999999999u"
    rlx.press(old_mouse_at_q_and_r + b"\xff\xfe\xe9 \xc3 " + replies + b"n", "t = 11  paused")
    rlx.press(b"\x1b[200~qr\xff\x1b[201~n", "t = 12  paused")


def test_the_mouse_in_both_dialects(explorer):
    rlx = explorer()
    x, y = rlx.place_of("n step")
    rlx.press(f"\x1b[<0;{x};{y}M\x1b[<0;{x};{y}m", "t = 1 ")
    place = bytes(32 + each for each in rlx.place_of("One step"))
    rlx.press(b"\x1b[M " + place + b"\x1b[M#" + place, "Step 1 → 2")
    rlx.press("11]", "t = 101 ", "KL gap")
    x, y = rlx.place_of("KL gap")
    rlx.send(f"\x1b[<0;{x + 15};{y + 2}M\x1b[<0;{x + 15};{y + 2}m")
    rlx.until(lambda: 10 < rlx.t < 90)


def test_a_burst_of_keys_acts_as_if_typed_one_by_one(explorer):
    rlx = explorer()
    rlx.press(f"g250\r?{ESCAPE}{'n' * 200}:10 steps back\rl{ESCAPE}b", "t = 439 ")
