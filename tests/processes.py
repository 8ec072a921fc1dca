"""Runs the installed command."""

import socket
import sys
import time
from pathlib import Path

import psutil

RLX = str(Path(sys.executable).with_name("rlx"))


def wait_for(condition, seconds=30, what="the condition"):
    deadline = time.monotonic() + seconds
    while not (outcome := condition()):
        assert time.monotonic() < deadline, (
            f"waited in vain for {what() if callable(what) else what}"
        )
        time.sleep(0.02)
    return outcome


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def has_ended(process):
    """For a `psutil.Process`, which nobody may be left to reap."""
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
