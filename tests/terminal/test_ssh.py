"""Through a real OpenSSH server on loopback, with keys made for the test."""

import base64
import getpass
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import psutil
import pytest
from processes import RLX, free_port, has_ended, wait_for
from terminals import LEFT, braille, start_long_sweep

SSHD = shutil.which("sshd", path=f"{os.defpath}:/usr/sbin:/usr/local/sbin")

pytestmark = pytest.mark.skipif(not (SSHD and shutil.which("ssh")), reason="needs OpenSSH")


class Server:
    def __init__(self, folder):
        self.folder, self.port = folder, free_port()
        for name in ("host", "user"):
            subprocess.run(
                ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / name], check=True
            )
        (folder / "known").write_text(
            f"[127.0.0.1]:{self.port} {(folder / 'host.pub').read_text()}"
        )
        (folder / "config").write_text(
            f"ListenAddress 127.0.0.1:{self.port}\nHostKey {folder}/host\nPidFile none\n"
            f"AuthorizedKeysFile {folder}/user.pub\nAuthenticationMethods publickey\n"
            "StrictModes no\nPermitUserRC no\nDisableForwarding yes\n"
        )
        if os.geteuid() == 0:
            # Root's sshd confines itself to this empty folder, which a service manager would make.
            Path("/run/sshd").mkdir(mode=0o755, parents=True, exist_ok=True)
        log = folder / "log"
        log.touch()
        self.process = psutil.Popen([SSHD, "-D", "-f", folder / "config", "-E", log])
        wait_for(lambda: "listening" in log.read_text(), what=log.read_text)

    def command(self, *words):
        """`ssh -t` for a command that shares the test's folder and state folder."""
        settings = ["LANG=C.UTF-8", f"XDG_STATE_HOME={os.environ['XDG_STATE_HOME']}"]
        remote = f"cd {shlex.quote(str(self.folder))} && exec env {shlex.join([*settings, *words])}"
        return (
            *("ssh", "-t", "-F", "none", "-p", str(self.port), "-i", self.folder / "user"),
            *("-oIdentitiesOnly=yes", "-oIdentityAgent=none", "-oBatchMode=yes"),
            f"-oUserKnownHostsFile={self.folder}/known",
            *(f"{getpass.getuser()}@127.0.0.1", remote),
        )


@pytest.fixture
def server(tmp_path):
    started = Server(tmp_path)
    yield started
    started.process.terminate()
    started.process.wait()


@pytest.fixture
def tmux(tmp_path):
    """The words that reach a tmux server of the test's own."""
    if not shutil.which("tmux"):
        pytest.skip("needs tmux")
    (tmp_path / "tmux.conf").write_text("set -g set-clipboard on\nset -g escape-time 10\n")
    words = ["tmux", "-u", "-S", "socket", "-f", "tmux.conf"]
    yield words
    subprocess.run([*words, "kill-server"], cwd=tmp_path, capture_output=True)


def step_play_resize_copy_and_quit(rlx):
    rlx.reaches(0)
    rlx.press("nnn" + LEFT, "t = 2 ")
    rlx.send(" ")
    rlx.until(lambda: rlx.t > 20 and braille(rlx.text) > 10)
    assert "Slack" not in rlx.text
    rlx.resize(140, 45)
    rlx.shows("Slack", "playing")
    rlx.press("rnn", "t = 2  paused")
    rlx.press("y", "rlx run chain")
    copied = rlx.until(lambda: re.search(rb"\x1b\]52;c?;([\w+/=]+)[\a\x1b]", bytes(rlx.output)))
    assert re.fullmatch(rb"rlx run chain .* --steps 2", base64.b64decode(copied[1]))
    rlx.send("qq")
    assert rlx.status() == 0
    rlx.check_restored()


def test_through_ssh(server, terminal):
    step_play_resize_copy_and_quit(terminal(*server.command(RLX)))


def test_inside_tmux_through_ssh(server, tmux, terminal):
    step_play_resize_copy_and_quit(terminal(*server.command(*tmux, "new-session", RLX)))


def test_tmux_keeps_the_run_when_the_connection_drops(server, tmux, terminal):
    first = terminal(*server.command(*tmux, "new-session", RLX))
    first.reaches(0)
    first.press("N", "t = 10 ")
    first.process.kill()
    second = terminal(*server.command(*tmux, "attach", "-d"), size=(100, 30))
    second.reaches(10)
    second.press("n", "t = 11 ")


def test_a_dropped_connection_ends_everything_and_resume_comes_back(server, terminal):
    rlx = terminal(*server.command(RLX, "tree"))
    rlx.reaches(0)
    rlx.press("Nnn", "t = 12 ", "KL gap")
    gap = re.search(r"KL gap.*", rlx.text)[0]
    processes = start_long_sweep(rlx, server.process)
    rlx.process.kill()
    wait_for(lambda: all(map(has_ended, processes)))
    terminal(*server.command(RLX, "--resume")).shows("t = 12 ", "tree", gap)


def test_a_slow_link_gets_fewer_frames_and_no_queue(server, terminal):
    rlx = terminal(*server.command(RLX), size=(120, 40))
    rlx.reaches(0)
    rlx.press("++++ ", "playing 3000/s")
    rlx.rate, rlx.greatest_backlog = 4000, 0
    seen = set()
    rlx.until(lambda: seen.add(rlx.t) or len(seen) > 6)
    rlx.press("r", "t = 0  paused")
    assert rlx.greatest_backlog < 3 * rlx.largest_frame
