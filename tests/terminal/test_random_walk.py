"""Keys, pastes, clicks and resizes at random. RLX_WALK_EVENTS and RLX_WALK_SEED take it further."""

import asyncio
import faulthandler
import os
import random
import sys
import time
from collections import Counter
from pathlib import Path

from driving import drive, is_settled, key_event, mouse_events, resize_event, screen_text, send
from textual import events

import rlx
from rlx.tui.app import ExplorerApp
from rlx.tui.explorer.files import FilePicker
from rlx.tui.explorer.views import PLACES as EXPLORER_PLACES
from rlx.tui.explorer.views import TITLES
from rlx.tui.kit import failures
from rlx.tui.kit.dialogs import Dialog, Prompt

EVENTS = int(os.environ.get("RLX_WALK_EVENTS", 800))
SEED = int(os.environ.get("RLX_WALK_SEED", 0))

MOVES = ["up", "down", "down", "left", "right", "enter", "enter", "escape", "tab"]
OTHER_KEYS = ["backspace", "delete", "home", "end", "ctrl+u", "f5", *"0123456789.-e,[]é漢 "]
OTHER_KEYS += ["ctrl+a", "ctrl+w", "ctrl+left", "shift+home"]
PASTES = [
    *("", "0", "1", "2", "7", "40", "0.5", "0.999", "-1", "1e-300", "1e308", "nan", "inf", "1,2"),
    *("[b]", "=1+1", "\x1b[31m\n\t", "e\u0301漢字🙂", "x" * 5000, "uniform", "effort<=3"),
    *("out.csv", "out.json", "out.rlx", "out.svg", "tree.csv", "broken.csv", "grid", "garnet"),
]
SIZES = [(80, 24), (80, 24), (64, 18), (120, 40), (140, 45), (200, 19), (65, 60), (20, 5), (1, 1)]
PLACES = ["l"] + [
    "2" + str(number) * presses
    for number, views in enumerate(EXPLORER_PLACES.values(), 1)
    for presses in range(1, len(views) + 1)
]
BURSTS = [1, 1, 1, 1, 2, 5]
MICE = [events.MouseScrollUp, events.MouseScrollDown, events.MouseMove]


class StayingApp(ExplorerApp):
    def exit(self, *arguments, **options):
        """The walk presses q too."""

    async def _press(self, key, text):
        # No path that is typed or picked leads out of the scratch folder.
        if isinstance(self.screen, FilePicker) and ".." in self.screen.entry.value:
            await super()._press("escape", "")
        elif not (key == "/" and isinstance(self.screen, Prompt | FilePicker)):
            await super()._press(key, text)


class Walk:
    def __init__(self, app, seed):
        self.app, self.random = app, random.Random(seed)
        self.seen = Counter()

    async def run(self, count):
        acts = {self.own_key: 40, self.move: 28, self.other_key: 10, self.paste: 8, self.click: 8}
        acts |= {self.mouse: 3, self.resize: 2, self.leave: 1}
        while count > 0:
            screen = self.app.screen
            self.seen[type(getattr(screen, "view", screen)).__name__] += 1
            # A slow link delivers several at once.
            burst = self.random.choices(list(acts), acts.values(), k=self.random.choice(BURSTS))
            count -= len(burst)
            await send(self.app, *(event for act in burst for event in act()))
            if self.random.random() < 0.2:
                await self.calm_down()
            if self.app._exception:
                raise self.app._exception
            assert not failures.unexpected, failures.unexpected.pop()
        await self.calm_down()

    async def calm_down(self):
        """Slow work is cancelled, as its user would; whatever outlasts that has hung."""
        began = time.monotonic()
        while not (is_settled(self.app) or self.app._exception):
            assert time.monotonic() < began + 60, self.describe()
            if time.monotonic() > began + 0.1:
                await send(self.app, key_event("escape"))
                await asyncio.sleep(0.02)
            for screen in self.app.screen_stack:
                screen.playing = False
            await asyncio.sleep(0.002)

    def describe(self):
        faulthandler.dump_traceback(file=sys.__stderr__)
        page = self.app.page
        busy = [view.TITLE for view in page.views if view.background_worker.pending]
        return self.app.screen_stack, page.view, page.worker.pending, busy, screen_text(self.app)

    def own_key(self):
        if isinstance(self.app.screen, Dialog):
            return self.move()
        key = self.random.choice(self.app.screen.keys())
        return [key_event(self.random.choice(key.keys.split() or ":"))]

    def move(self):
        return [key_event(self.random.choice(MOVES))]

    def other_key(self):
        return [key_event(self.random.choice(OTHER_KEYS))]

    def leave(self):
        return self.way_to(self.random.choice([*PLACES, "l", "l", "l"]))

    def way_to(self, place):
        """Back to the explorer, and from there to a view or to one of the lab's experiments."""
        row = ["down"] * self.random.randrange(20) + ["enter"]
        return map(key_event, ["escape"] * 5 + [*place] + row * (place == "l"))

    def paste(self):
        return [events.Paste(self.random.choice(PASTES))]

    def click(self):
        return self.point(events.MouseDown, events.MouseUp)

    def mouse(self):
        return self.point(self.random.choice(MICE))

    def point(self, *kinds):
        return mouse_events(*(self.random.randrange(extent + 1) for extent in self.app.size), kinds)

    def resize(self):
        return [resize_event(self.app, *self.random.choice(SIZES))]


def test_a_random_walk_neither_crashes_nor_hangs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rlx.write_model(rlx.load("tree"), "tree.csv")
    Path("broken.csv").write_text("state,action,next_state,probability,reward\na,b,a,1.8,0\n")
    walk = Walk(StayingApp(), SEED)

    async def script(pilot):
        for place in PLACES:
            await send(walk.app, *walk.way_to(place))
            await walk.run(-(-EVENTS // len(PLACES)))

    drive(walk.app, script)
    print(walk.seen)
    assert len(walk.seen) > len(TITLES)
