"""The drawings on a real pseudo-terminal: how soon a key selects a state, and what play sends."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.harness import Row
from benchmarks.screen import TOP_SPEED, explorer
from benchmarks.session import Session

_SELECTED = r"\x1b\[(\d+;)*7[;m]"
"""The selected state is in reverse video."""
_SLOW_RUN = ("--method", "rpg-pd", "--eta", "0.02", "--tau", "0.01")
"""Its policy keeps changing for as long as it is watched."""


def rows(quick: bool) -> Iterator[Row]:
    side = 100 if quick else 1000
    with explorer(
        f"{Path(__file__).with_name('queues.py')}:draining:side={side}", *_SLOW_RUN
    ) as rlx:
        yield from _selecting(rlx, f"map of {side**2:,} states")
    with explorer(f"chain:length={side**2}", *_SLOW_RUN) as rlx:
        for form in ("line", "neighbourhood"):
            rlx.press("D", "Draw as")
            rlx.press(f"{form}\r", "1 column in|neighbours only")
            yield from _selecting(rlx, f"{form} of {side**2:,} states")
    for model in ("grid:size=40", "garnet"):
        for room, key in (("beside the charts", ""), ("filling the screen", "d")):
            with explorer(model, *_SLOW_RUN) as rlx:
                rlx.press(key + " ", "playing")
                # A large map is renewed only every few seconds, so a shorter time would mislead.
                sent = rlx.read_for(seconds := 12) / seconds / 1000
                yield Row(f"output at 120×40, playing {model} {room}", sent, limit=30, unit="kB/s")


def _selecting(rlx: Session, drawing: str) -> Iterator[Row]:
    generator = np.random.default_rng(0)
    rlx.press("d", "draw as")
    for mode, keys in (("paused", ""), ("playing", TOP_SPEED + " ")):
        if keys:
            rlx.press(keys, mode)
        times = []
        for key in "jk" * 30:
            rlx.read_for(generator.uniform(0.1, 0.25))
            times.append(rlx.press(key, _SELECTED))
        work = f"a key that selects a state, {mode}, 95th percentile: {drawing}"
        yield Row(work, float(np.quantile(times, 0.95)), limit=0.05)
    rlx.press(" d", "Method")
