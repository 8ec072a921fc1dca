"""Keys and clicks on the drawing, and drawings of awkward models at awkward sizes."""

import asyncio
import re
import threading
import tracemalloc
from dataclasses import replace
from itertools import product

import drawn_models
import networkx
import numpy as np
import pytest
from driving import SMALL, drive, key_event, mouse_events, press, screen_text, send, typed
from rich.cells import cell_len

import rlx
from rlx.drawing.arrangements import arrangements_of, best_arrangement
from rlx.drawing.picture import PolicyPicture
from rlx.drawing.policy import DrawnPolicy, StateValues
from rlx.drawing.shading import shades_offered, shading
from rlx.exploration.exploration import Exploration
from rlx.solvers.feedback import FEEDBACKS
from rlx.solvers.methods import METHODS
from rlx.solvers.problem.outcome import Outcome
from rlx.solvers.running.config import RunConfig
from rlx.solvers.support.progress import report
from rlx.tui.app import ExplorerApp, Opening
from rlx.tui.explorer.drawings import draw_picture, pane, prepare
from rlx.tui.explorer.drawings.viewport import Viewport
from rlx.tui.kit.canvas import Canvas
from rlx.tui.kit.glyphs import _to_ascii

QUEUES, CLINIC, WEAR = (f"{drawn_models.__file__}:{it}" for it in ("queues", "clinic", "wear"))


def app_on(spec, **options):
    config = RunConfig(METHODS["rpg-pd"], {"eta": 1.0, "tau": 0.05})
    return ExplorerApp(Opening(spec, options, config))


def after(app, *keys):
    """The selected state's label, and the screen. A tuple of one text is a click on that text."""

    async def script(pilot):
        for key in keys:
            if isinstance(key, tuple):
                rows = screen_text(app).split("\n")
                y, row = next((y, row) for y, row in enumerate(rows) if key[0] in row)
                await send(app, *mouse_events(row.index(key[0]), y))
            await press(pilot, *[key] * (not isinstance(key, tuple)))
        model = app.page.edits.exploration.model
        return model.dynamics.state_labels[app.page.state_in(model)], screen_text(app)

    return drive(app, script, SMALL)


def uniform(model):
    policy = np.exp(model.problem.uniform_log_policy())
    return DrawnPolicy(model, policy, Outcome(model.process, policy).visits)


@pytest.mark.parametrize(
    ("spec", "keys", "state"),
    [
        ("grid", [["down", "down", "ctrl+right", "up"]], "6"),
        ("grid", [["d", "right", "right", "left", "up", "down"]], "6"),
        ("grid", ["2", "down", "right"], "6"),
        ("grid", ["3", "right", "down"], "6"),
        (CLINIC, ["3", "down"], "mild"),
        ("grid", ["d", ("12 ",)], "12"),
        ("grid:size=40", ["d", ["right"] * 45, ["down"] * 25], str(25 * 40 + 39)),
        ("chain", ["down", "down", "d", "left"], "1"),
        ("tree", ["down", "down", "ctrl+right", "up"], "1"),
        (QUEUES, ["d", "up", "up", "right", "}"], "(2, 1, rush)"),
        (QUEUES, ["D", typed("map: x3 across, x2"), "enter", "d", "right", "up"], "(0, 1, rush)"),
        (WEAR, ["down"], "6"),
        (WEAR, ["Z", "down"], "1"),
        (CLINIC, ["ctrl+left", "down"], "mild"),
        (CLINIC, ["d", "down", "down"], "relapse"),
        (CLINIC, ["D", typed("list"), "enter", ("critical",)], "critical"),
    ],
)
def test_keys_and_clicks_select_what_is_drawn_there(spec, keys, state):
    assert after(app_on(spec), *keys)[0] == state


@pytest.mark.parametrize("key", ["d", "escape", "tab", "p", "1", "z"])
def test_the_drawing_gives_the_screen_back(key):
    _, text = after(app_on("grid"), "d", "n", key, "escape", "right")
    assert "KL gap" in text and "Method" in text and "t = 2 " in text


def test_a_view_keeps_its_own_arrows_while_the_drawing_fills_the_screen():
    first, second = (after(app_on("tree"), "3", "3", "d", *keys)[1] for keys in ([], ["right"]))
    assert first.startswith("╭ Optimal for") and first.split("─")[0] != second.split("─")[0]


@pytest.mark.parametrize(
    ("keys", "message"),
    [(["4", "d"], "no drawing here"), (["}"], "holds no coordinate"), (["Z"], "Only a map")],
)
def test_a_key_that_does_not_apply_says_so(keys, message):
    assert message in after(app_on("chain"), *keys)[1]


@pytest.mark.parametrize("keys", [["d"], ["v"], ["3", "3", "3", "right"]])
def test_a_key_pressed_while_the_model_opens_does_not_end_the_program(keys, monkeypatch):
    pressed, begin = threading.Event(), Exploration.begin
    monkeypatch.setattr(
        Exploration, "begin", lambda *given, **named: pressed.wait() and begin(*given, **named)
    )
    app = app_on("grid")

    async def session():
        async with app.run_test(size=SMALL) as pilot:
            try:
                await send(app, *map(key_event, keys))
                assert app.page.message.startswith("No model is open yet")
            finally:
                pressed.set()
            await press(pilot, "1")
            return screen_text(app)

    assert "25 states" in asyncio.run(session())


def test_a_model_without_an_optimum_is_not_given_the_last_ones(monkeypatch):
    def solve(model, **options):
        if model.name == "chain":
            raise rlx.InputError("Too hard.")
        return rlx.solve(model)

    monkeypatch.setattr("rlx.tui.explorer.answer.shown_answer.solve", solve)
    keys = ["3", "o", typed("chain"), "enter"]
    assert "Optimal policy" in after(app_on("grid"), "3", "d")[1]
    text = after(app_on("grid"), *keys, "d")[1]
    assert "no drawing here" in text and "Too hard." in text


def test_gymnasiums_actions_have_their_names_in_every_view():
    views = [], ["2"], ["3"], ["3", "3", "3"]
    texts = [after(app_on("gym:CliffWalking-v1", gamma=0.9), *keys)[1] for keys in views]
    assert re.search(r"S·\S?( +C){3}", texts[0])
    assert all(re.search(r" down +(0% +)?-\d", text) for text in texts[1:3])
    assert "In state 36, up leads to 24" in texts[3]


def test_choices_outlive_a_restart_and_give_way_on_another_model():
    keys = ["D", typed("list"), "enter", "v", typed("cost"), "enter", "r"]
    assert re.search(r"state +cost +policy", after(app_on(CLINIC), *keys)[1])
    assert "visits 0%" in after(app_on(CLINIC), *keys, "i", typed("grid"), "enter")[1]


def test_under_sampled_feedback_it_shows_the_tries():
    config = RunConfig(METHODS["rpg-pd"], feedback=FEEDBACKS["episodes"])
    _, text = after(app := ExplorerApp(Opening("grid", config=config)), "N")
    model, step = app.page.edits.exploration.model, app.page.edits.exploration.current.step
    assert re.search(rf"tried 0 \D+ {model.dynamics.pairs.sum(step.tried).max():.0f}\b", text)


def test_the_figure_of_what_is_on_screen_is_saved(tmp_path):
    path = tmp_path / "map.svg"
    _, text = after(app_on(QUEUES), "N", "}", "F", typed(str(path)), "enter")
    assert "Saved" in text and "x3: rush" in path.read_text()


def test_the_layout_is_not_found_on_the_event_loop(monkeypatch):
    threads, layout = [], networkx.spring_layout

    def watched(*arguments, **options):
        threads.append(threading.current_thread())
        return layout(*arguments, **options)

    monkeypatch.setattr(networkx, "spring_layout", watched)
    after(app_on(WEAR + ":most=9"), "D", typed("graph"), "enter", "d", "n", "down")
    assert len(threads) == 1 and threads[0] is not threading.main_thread()


def test_a_slow_shade_can_be_cancelled_and_selection_does_not_wait_for_it(monkeypatch):
    def endless(policy, name):
        while name == "value":
            report("Solving")
            threading.Event().wait(0.01)
        return shading(policy, name)

    monkeypatch.setattr(pane, "shading", endless)
    app = app_on("grid")

    async def script(pilot):
        await press(pilot, "v", typed("value"))
        await send(app, key_event("enter"))
        while "Solving" not in screen_text(app):
            await pilot.pause(0.02)
        await send(app, key_event("down"))
        assert "state 5 " in screen_text(app)
        await send(app, key_event("escape"))
        await press(pilot)
        return screen_text(app)

    assert "visits 0%" in drive(app, script)


def awkward_models():
    hostile = ["[/b]", "\x1b[31m$x$", "待つ" * 9, "e\u0301" * 30, "a\nb", " "]
    pairs = [(a, b) for a, b in product(hostile[:4], [-1e6, 0.25, 7]) if (a, b) != ("[/b]", 7)]
    wide = [f"待{n}" for n in range(60)]
    for states, actions in [
        (hostile, hostile),
        (pairs, [-1500, 2.5]),
        (range(9), range(70)),
        (pairs, wide),
    ]:
        states = list(states)
        rows = [
            (state, action, states[(i + j + 1) % len(states)], 1, i - j)
            for (i, state), (j, action) in product(enumerate(states[:-1]), enumerate(actions))
        ]
        yield rlx.from_edges(*zip(*rows, strict=True), horizon=3)
    yield rlx.load("bandit")
    yield rlx.load("needle")
    yield drawn_models.seasons()
    yield drawn_models.server()
    yield rlx.load("chain:length=30", gamma=1, until=["2"])
    yield rlx.load("tree:branching=3,depth=4", average=True)
    yield rlx.load("grid:size=3", minimize="hazard")
    yield rlx.load("gym:CliffWalkingSlippery-v1", gamma=0.9, until=["3"])


@pytest.mark.parametrize("model", list(awkward_models()), ids=repr)
def test_every_form_fits_any_room_and_shows_the_selection(model):
    random, sound = np.random.default_rng(0), uniform(model)
    alone = DrawnPolicy.model_alone(model)
    broken = replace(sound, chances=sound.chances * np.nan, visits=sound.visits * np.nan)
    count = model.dynamics.state_count
    sizes = [(50, 7), (80, 22), (41, 9), (200, 60), (5, 2), (0, 0), (20, 3)]
    for arrangement, size in product(arrangements_of(model), sizes):
        policy = [broken, alone, sound, sound][random.integers(4)]
        shades = list(shades_offered(policy))
        state, step = int(random.integers(count)), int(random.integers(model.criterion.stages))
        picture = PolicyPicture(
            policy, arrangement, shading(policy, random.choice(shades)), state, step
        )
        canvas, viewport = (
            Canvas(*size, colours=random.choice([0, 256])),
            Viewport(overview=bool(random.integers(2))),
        )
        draw_picture(canvas, "title", picture, viewport)
        rows = ["".join(cells) for cells, _ in canvas.rows()]
        assert all(row.isprintable() and cell_len(row) == size[0] for row in rows), canvas.text()
        if size[0] > 30:
            drawn = {box.state for box in viewport.boxes}
            assert state in drawn or "off the map" in canvas.text(), (arrangement, canvas.text())
            assert len(drawn) == count or viewport.hidden or viewport.notes or arrangement.axes


@pytest.mark.parametrize("spec", ["grid:size=30", "chain:length=99", "tree:depth=6", WEAR, CLINIC])
def test_ascii_has_a_sign_for_every_glyph(spec):
    policy = uniform(rlx.load(spec))
    for arrangement in arrangements_of(policy.model):
        canvas = Canvas(80, 22, "ascii")
        draw_picture(
            canvas, "", PolicyPicture(policy, arrangement, shading(policy, "visits"), 3), Viewport()
        )
        assert "?" not in map(_to_ascii, set(canvas.text())), canvas.text()


@pytest.mark.parametrize("spec", ["grid:size=300", "chain:length=90000"])
def test_a_frame_makes_no_array_of_the_models_size(spec):
    model = rlx.load(spec)
    count = model.dynamics.state_count
    policy = DrawnPolicy(model, np.exp(model.problem.uniform_log_policy()), np.ones(count))
    for arrangement, shade in product(
        [best_arrangement(model), *arrangements_of(model)[1:]], ["visits", "reward"]
    ):
        prepare(model, arrangement)
        picture = PolicyPicture(policy, arrangement, shading(policy, shade), count // 2)
        tracemalloc.start()
        draw_picture(Canvas(54, 7), "", picture, Viewport())
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < count, arrangement


def drawn(policy, shade, size, colours):
    canvas, viewport = Canvas(*size, colours=colours), Viewport()
    picture = PolicyPicture(policy, best_arrangement(policy.model), shading(policy, shade), 0)
    draw_picture(canvas, "", picture, viewport)
    return canvas, viewport.boxes


@pytest.mark.parametrize("spec", ["grid", "chain", "tree", "cliff", WEAR, QUEUES, CLINIC])
@pytest.mark.parametrize("size", [(80, 22), (140, 40)])
def test_a_drawing_grows_to_its_room(spec, size):
    canvas, _ = drawn(uniform(rlx.load(spec)), "visits", size, 256)
    inked = np.array(
        [
            [glyph != " " or bool(style.bgcolor) for glyph, style in zip(*row, strict=True)]
            for row in canvas.rows()
        ]
    )[1:-1, 1:-1]
    rows, columns = np.nonzero(inked)
    assert np.ptp(columns) > 0.7 * size[0] and np.ptp(rows) > 0.45 * size[1], canvas.text()


@pytest.mark.parametrize("colours", [256, 16, 0])
def test_any_numbers_shade_a_map_in_their_order_and_label_it(colours):
    model, values = rlx.load("grid"), np.random.default_rng(0).permutation(25) * 1.5
    policy = replace(uniform(model), shades=(StateValues("V", "", values),))
    canvas, boxes = drawn(policy, next(iter(shades_offered(policy))), (100, 32), colours)
    rows, brightness = canvas.rows(), []
    for box in sorted(boxes, key=lambda box: values[box.state]):
        cell = [
            "".join(rows[y][0][box.x : box.x + box.width]) for y in range(box.y, box.y + box.height)
        ]
        assert f" {values[box.state]:g} " in "".join(cell)
        if colours == 256:
            colour = rows[box.y + 1][1][box.x].bgcolor
            brightness.append(np.dot(colour.get_truecolor(), [0.3, 0.6, 0.1]))
        else:
            brightness.append(sum(" ▁▂▃▄▅▆▇█".find(line[-2]) for line in cell))
    assert brightness == sorted(brightness) and len(set(brightness)) >= 10


@pytest.mark.parametrize("spec", ["chain", "tree", "grid", "riverswim"])
def test_the_built_ins_fit_the_smallest_pane_whole(spec):
    model = rlx.load(spec)
    canvas, boxes = drawn(uniform(model), "visits", (50, 7), 256)
    assert len(boxes) == model.dynamics.state_count and "reward" in canvas.text()
    assert "…" not in canvas.text()


def test_tiles_without_a_state_are_drawn():
    canvas, _ = drawn(uniform(rlx.load("cliff:width=6")), "visits", (50, 7), 0)
    assert re.search(r"S·\S?( +C){4} +G", canvas.text())
