"""Ctrl+Z, `&`, `bg` and `fg`, in a real shell."""

import signal

import psutil
import pytest
from processes import RLX, has_ended

from rlx.exploration.resuming import latest
from rlx.exploration.saving import reopen

CTRL_Z = "\x1a"


@pytest.fixture
def shell(terminal):
    started = terminal("bash", "--norc", "--noprofile", "-b", env={"HISTFILE": "", "PS1": "$ "})
    yield started
    for job in jobs(started):
        job.kill()


def jobs(shell):
    return psutil.Process(shell.process.pid).children(recursive=True)


def until_stopped(shell):
    """And the shell is on show, and reads lines."""
    shell.until(lambda: {job.status() for job in jobs(shell)} == {psutil.STATUS_STOPPED})
    shell.press("clear; echo $((6 * 7))th\n", "42th")
    assert shell.output.rfind(b"\x1b[?1049l") >= shell.output.rfind(b"\x1b[?1049h")


def test_started_in_the_background_it_waits_for_fg(shell):
    shell.send(f"{RLX} &\n")
    until_stopped(shell)
    shell.press("fg\n", "t = 0 ")
    shell.press("n", "t = 1 ")
    shell.send("q")
    shell.until(lambda: not jobs(shell))


@pytest.mark.parametrize("wrapper", ["{}", "sh -c '{}; true'"])
def test_ctrl_z_then_bg_then_fg(shell, wrapper):
    shell.press(wrapper.format(RLX) + "\n", "t = 0 ")
    shell.press("N", "t = 10 ")
    shell.send(CTRL_Z)
    until_stopped(shell)
    shell.press("clear; bg; sleep 0.3; echo $((6 * 8))th\n", "48th")
    until_stopped(shell)
    shell.resize(140, 45)
    shell.press("fg\n", "t = 10 ", "Slack")
    shell.press("n", "t = 11 ")


def test_a_stopped_explorer_can_be_killed_and_keeps_its_work(shell):
    shell.press(f"{RLX}\n", "t = 0 ")
    shell.press("N", "t = 10 ")
    (rlx,) = jobs(shell)
    rlx.send_signal(signal.SIGTSTP)
    until_stopped(shell)
    shell.send("kill %1\n")
    shell.until(lambda: has_ended(rlx))
    assert reopen(latest()).t == 10


def test_with_no_shell_to_return_to_ctrl_z_goes_on(explorer):
    rlx = explorer()
    rlx.send(CTRL_Z)
    rlx.until(lambda: rlx.output.count(b"\x1b[?1049h") == 2)
    rlx.press("n", "t = 1 ", "KL gap")
    rlx.send("q")
    assert rlx.status() == 0
    rlx.check_restored()
