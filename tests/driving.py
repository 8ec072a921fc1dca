"""Drives the app without a terminal, by key presses."""

import asyncio
import time

from textual.events import Key, MouseDown, MouseUp, Resize
from textual.geometry import Size

from rlx.tui.kit import failures
from rlx.tui.kit.stepping import SteppedPage

SMALL, LARGE = (80, 24), (140, 45)


def is_settled(app):
    pages = [screen for screen in app.screen_stack if hasattr(screen, "worker")]
    return not any(each.message_queue_size for each in (app, *app.screen_stack)) and all(
        page.settled if isinstance(page, SteppedPage) else not page.worker.pending for page in pages
    )


async def send(app, *events, seconds=60):
    """Queue input all at once, as a terminal's driver does, and wait until the app has taken it."""
    for event in events:
        app.post_message(event)
    deadline, taken = time.monotonic() + seconds, asyncio.get_running_loop().create_future()
    app.call_later(taken.set_result, None)
    while not taken.done() and app.return_code is None:
        assert time.monotonic() < deadline, "the app takes no more input"
        await asyncio.wait([taken], timeout=0.05)


async def settle(pilot, seconds=180):
    """Wait until the screen shows the outcome of every key so far."""
    deadline, calm = time.monotonic() + seconds, 0
    while calm < 2 and pilot.app._exception is None:
        assert time.monotonic() < deadline, "the app did not settle"
        idle = is_settled(pilot.app)
        # Pausing pokes every widget, which would take the processor from the work awaited.
        await (pilot.pause(0.005) if idle else asyncio.sleep(0.005))
        calm = calm + 1 if idle and is_settled(pilot.app) else 0
    # The app survives its own faults, but a test must not.
    faults, failures.unexpected[:] = list(failures.unexpected), []
    assert not faults or getattr(pilot.app, "expects_faults", False), faults[0]


async def press(pilot, *keys):
    """Press named keys, or type the characters of a `typed("...")`, waiting after each.

    A function, such as `to_field`'s, is given the app and returns keys.
    """
    await settle(pilot)
    for key in keys:
        key = key(pilot.app) if callable(key) else key
        await send(pilot.app, *map(key_event, [key] if isinstance(key, str) else key))
        await settle(pilot)


def typed(text):
    return list(text)


def to_field(name):
    """In the parameter panes, the keys that select a field."""

    def keys(app):
        names = [each.parameter.name for each in app.screen.form.fields]
        return ["home", *["down"] * names.index(name)]

    return keys


def field(name, text):
    """The keys that type a parameter's value and leave its pane."""
    return ["p", to_field(name), "enter", ["end", "ctrl+u", *text], "enter", "escape"]


def screen_text(app):
    strips = app.screen._compositor.render_strips()
    return "\n".join(strip.text.rstrip() for strip in strips)


def drive(app, script, size=SMALL):
    """Run `async script(pilot)` on the app and return its result."""

    async def session():
        async with app.run_test(size=size) as pilot:
            await settle(pilot)
            return await script(pilot)

    return asyncio.run(session())


def text_after(app, *keys, size=SMALL):
    async def script(pilot):
        await press(pilot, *keys)
        return screen_text(app)

    return drive(app, script, size)


def journey(*keys, shows=(), charts=False):
    """A `run_before` for `snap_compare`: the keys, then checks that the picture is not empty."""

    async def run_before(pilot):
        await press(pilot, *keys)
        text = screen_text(pilot.app)
        for expected in shows:
            assert expected in text, text
        assert not charts or sum("\u2800" < glyph <= "\u28ff" for glyph in text) > 10, text

    return run_before


def resize_event(app, width, height):
    size = app._driver._size = Size(width, height)
    return Resize(size, size)


def mouse_events(x, y, kinds=(MouseDown, MouseUp)):
    return [kind(None, x, y, 0, 0, 1, False, False, False, x, y) for kind in kinds]


def key_event(key):
    return Key(key, " " if key == "space" else key if len(key) == 1 else None)
