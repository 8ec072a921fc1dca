"""However rlx ends, the terminal is usable and the exploration can be resumed."""

import re
import signal
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from processes import RLX, has_ended, wait_for
from terminals import start_long_sweep, sweep_workers

from rlx.exploration.resuming import latest, resumable_explorations
from rlx.exploration.saving import reopen

CRASHING = """
from rlx.cli.main import main
from rlx.tui.explorer.screen import ExplorerScreen
ExplorerScreen.action_help = lambda self: 1 / 0
raise SystemExit(main())
"""


@pytest.mark.parametrize("dialog", ["", "g"])
def test_ctrl_c_quits_with_the_steps_typed_before_it(explorer, dialog):
    rlx = explorer()
    rlx.send(f"nN]{dialog}\x03")
    assert rlx.status() == 0
    rlx.check_restored()
    assert reopen(latest()).t == 111


@pytest.mark.parametrize("ending", ["SIGTERM", "q", "hang up"])
def test_sweep_workers_end_too(explorer, ending):
    rlx = explorer()
    rlx.press("Nn", "t = 11 ")
    workers = start_long_sweep(rlx, psutil.Process(rlx.process.pid))
    {"SIGTERM": rlx.process.terminate, "q": lambda: rlx.send("q"), "hang up": rlx.hang_up}[ending]()
    assert rlx.status() == {"SIGTERM": 143, "q": 0, "hang up": 129}[ending]
    wait_for(lambda: all(map(has_ended, workers)))
    if ending != "hang up":
        rlx.check_restored()
        assert not re.sub(rb"\x1b\[[?\d]*[Kl]|[\r\n\0]", b"", rlx.output.split(b"\x1b[?25h")[-1])
    assert reopen(latest()).t == 11


def test_sigterm_cancels_a_long_jump_and_keeps_what_it_reached(explorer):
    rlx = explorer()
    rlx.press("g90000000\r", "esc cancel")
    # Service managers send SIGCONT along with it.
    rlx.process.send_signal(signal.SIGCONT)
    rlx.process.terminate()
    assert rlx.status() == 143
    rlx.check_restored()
    explorer("--resume", t=reopen(latest()).t).press("n", "paused")


def test_sigterm_ends_it_even_if_nobody_reads_the_terminal(explorer):
    rlx = explorer(answers=False, size=(200, 60))
    rlx.press("N", "t = 10 ")
    rlx.stalled = True
    rlx.resize(300, 200)
    rlx.send("3214")
    rlx.process.terminate()
    assert rlx.status() == 143
    assert reopen(latest()).t == 10


def test_a_lost_terminal_ends_it_without_any_signal(terminal):
    rlx = terminal("sh", "-c", f"trap '' HUP; {RLX}; exit $?")
    rlx.reaches(0)
    rlx.press("n", "t = 1 ")
    rlx.hang_up()
    assert rlx.status() == 129
    assert reopen(latest()).t == 1


def test_two_explorers_keep_their_own_state(explorer):
    chain, tree = explorer(), explorer("tree")
    chain.press("N", "t = 10 ")
    tree.press("nn", "t = 2 ")
    for each in (chain, tree):
        each.process.terminate()
    assert chain.status() == tree.status() == 143
    left = {(each.source.spec, each.t) for each in map(reopen, resumable_explorations())}
    assert left == {("chain", 10), ("tree", 2)}


def test_a_home_that_cannot_be_written_costs_only_resuming(explorer, tmp_path):
    (tmp_path / "file").touch()
    rlx = explorer(env={"HOME": tmp_path / "file" / "home", "XDG_STATE_HOME": None})
    rlx.press("n", "t = 1 ")
    rlx.send("q")
    assert rlx.status() == 0
    assert b"could not be kept for --resume" in rlx.output
    rlx.check_restored()


def test_a_missing_home_is_made(explorer, tmp_path):
    rlx = explorer(env={"HOME": tmp_path / "new", "XDG_STATE_HOME": None})
    rlx.send("nq")
    assert rlx.status() == 0
    assert len(list(Path(tmp_path, "new").rglob("*.rlx"))) == 1


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [(["chian"], 2, b"chain"), (["chain", "--constraint", "effort<=-1"], 3, b"effort")],
)
def test_a_refused_model_leaves_no_late_answer_at_the_prompt(terminal, words, status, message):
    rlx = terminal(RLX, *words, delay=0.3)
    assert rlx.status() == status
    assert message in rlx.output.rpartition(b"rlx: ")[2]
    assert b"Traceback" not in rlx.output
    rlx.check_restored()


def test_quitting_while_playing_leaves_no_late_answer_at_the_prompt(explorer):
    rlx = explorer(delay=0.3)
    rlx.press(" ", "playing")
    rlx.send("q")
    assert rlx.status() == 0
    rlx.check_restored()


def test_a_fault_ends_nothing_and_is_printed_after_quitting(terminal):
    rlx = terminal(sys.executable, "-c", CRASHING)
    rlx.reaches(0)
    rlx.press("N", "t = 10 ")
    rlx.press("?", "Unexpected ZeroDivisionError")
    rlx.send("q")
    assert rlx.status() == 0
    assert b"ZeroDivisionError" in rlx.output.rpartition(b"\x1b[?1049l")[2]
    rlx.check_restored()
    assert reopen(latest()).t == 10


def test_without_a_terminal_it_points_to_rlx_run():
    done = subprocess.run([RLX], stdin=subprocess.DEVNULL, capture_output=True)
    assert (done.returncode, done.stdout) == (2, b"")
    assert b"rlx run" in done.stderr


def test_a_sweep_rests_while_its_view_is_hidden(explorer):
    rlx = explorer()
    process = psutil.Process(rlx.process.pid)
    start_long_sweep(rlx, process)
    rlx.press("p1", "KL gap")
    rlx.until(lambda: sweep_workers(process) == 0)
    rlx.send("44")
    rlx.until(lambda: sweep_workers(process) == 2)
