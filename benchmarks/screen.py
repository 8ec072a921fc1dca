"""The explorer on a real pseudo-terminal, timed by the clock on the wall."""

import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import psutil

from benchmarks.harness import Row
from benchmarks.session import Session

RLX = str(Path(sys.executable).with_name("rlx"))
BARE_APP = """
from textual.app import App
from textual.widgets import Static
class Bare(App):
    def compose(self):
        yield Static("painted")
Bare().run()
"""
MILLION_STATES = ("chain:length=1000000", "tree:depth=19")
TOP_SPEED = "+" * 8


def rows(quick: bool) -> Iterator[Row]:
    yield from _start_up(3 if quick else 9)
    for model in ("chain", "chain:length=10000", "grid:size=100"):
        with explorer(model) as rlx:
            yield from _answers(rlx, model)
    for model in ("chain", "tree", "ding2023"):
        yield _throughput(model, 1.5 if quick else 4)
    yield from _output(2 if quick else 6)
    if not quick:
        yield _redraw()
        for model in MILLION_STATES:
            yield from _scale(model)


@contextmanager
def _session(*command: str) -> Iterator[Session]:
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {"XDG_STATE_HOME": folder, "TERM": "xterm-256color"}
        # An installed program has its bytecode.
        environment.pop("PYTHONDONTWRITEBYTECODE", None)
        with closing(Session(command, environment | {"LC_ALL": "C.UTF-8"})) as session:
            yield session


@contextmanager
def explorer(*words: str) -> Iterator[Session]:
    with _session(RLX, *words) as rlx:
        rlx.wait_for("paused")
        yield rlx


def _start_up(repeats: int) -> Iterator[Row]:
    times = []
    for _ in range(repeats + 1):
        with _session(sys.executable, "-c", BARE_APP) as bare:
            peer = bare.wait_for("painted")
        with _session(RLX) as rlx:
            times.append((peer, rlx.wait_for("Problem"), rlx.wait_for("t = 0")))
    peer, painted, ready = np.median(times[1:], axis=0)
    yield Row("first paint", painted, peer, "bare Textual app", target=0.5)
    yield Row("start until t = 0 is shown", ready, peer, "bare Textual app", target=0.5)


def _answers(rlx: Session, model: str) -> Iterator[Row]:
    """Keys at uneven moments while playing at top speed: one opens a pane, one changes the run."""
    generator = np.random.default_rng(0)
    rlx.press(TOP_SPEED + " ", "playing")
    for work, keys in {
        "a key that moves the focus": (("p", "pick"), ("p", "back")),
        "a key that pauses or plays": ((" ", "paused"), (" ", "playing")),
    }.items():
        times = []
        for key, answer in keys * 30:
            rlx.read_for(generator.uniform(0.03, 0.15))
            times.append(rlx.press(key, answer))
        yield Row(f"{work}, 95th percentile: {model}", float(np.quantile(times, 0.95)), limit=0.05)


def _throughput(model: str, seconds: float) -> Row:
    with explorer(model) as rlx:
        began = time.perf_counter()
        rlx.press(TOP_SPEED + " ", "playing")
        rlx.read_for(seconds)
        rlx.press(" ", "paused")
        spent = time.perf_counter() - began
        rlx.read_for(0.3)
        rlx.press("y", "clipboard")
        steps = int(re.findall(r"--steps (\d+)", rlx.clipboard)[-1])

    def run(count: int) -> float:
        began = time.perf_counter()
        command = [RLX, "run", model, "--steps", str(count), "--format", "csv"]
        subprocess.run([*command, "--every", str(steps)], check=True, capture_output=True)
        return time.perf_counter() - began

    peer = (run(steps) - run(0)) / steps
    name = "`rlx run`, less its start-up"
    return Row(f"a step while playing at top speed: {model}", spent / steps, peer, name, target=0.5)


def _redraw() -> Row:
    """Processor time for a step back and its frame, which has two charts."""

    def seconds(steps: int) -> float:
        with explorer("--steps", str(steps)) as rlx:
            process, times = psutil.Process(rlx.pid), []
            for _ in range(5):
                before = sum(process.cpu_times()[:2])
                for key in "bn" * 8:
                    rlx.press(key, "\\d")
                    rlx.read_for(0.05)
                times.append((sum(process.cpu_times()[:2]) - before) / 16)
            return statistics.median(times)

    late, early = seconds(1_000_000), seconds(1000)
    return Row("a redraw after a million steps", late, early, "after a thousand", target=0.5)


def _output(seconds: float) -> Iterator[Row]:
    for speed, keys in (("30 steps a second", ""), ("top speed", TOP_SPEED)):
        with explorer() as rlx:
            rlx.press(keys + " ", "playing")
            sent = rlx.read_for(seconds) / seconds / 1000
            yield Row(f"output at 120×40, playing at {speed}", sent, limit=30, unit="kB/s")
    with explorer() as rlx:
        rlx.press("]", "100")
        rlx.read_for(1.5)
        process = psutil.Process(rlx.pid)
        before = sum(process.cpu_times()[:2])
        yield Row("output when idle", rlx.read_for(seconds), limit=0, unit="bytes")
        yield Row("processor time when idle", sum(process.cpu_times()[:2]) - before, limit=0)


def _scale(model: str) -> Iterator[Row]:
    with _session(RLX, model) as rlx:
        yield Row(f"start until progress is shown: {model}", rlx.wait_for("cancel"))
        rlx.read_for(1)
        yield Row(f"cancelling the opening: {model}", rlx.press("\x1b", "Cancelled"))
    with _session(RLX, model) as rlx:
        yield Row(f"start until t = 0 is shown: {model}", rlx.wait_for("t = 0"))
        yield from _answers(rlx, model)
        rlx.read_for(10)
        peak = rlx.peak_memory() / 1e6
        yield Row(f"peak memory, opening and playing: {model}", peak, unit="MB")
