from pathlib import Path

import pytest
from driving import SMALL, journey, typed

from rlx.solvers.methods import METHODS
from rlx.solvers.running.config import RunConfig
from rlx.tui.app import ExplorerApp, Opening

GYM = {"gamma": 0.95}


def own(name):
    return f"drawn_models.py:{name}"


def shade(name):
    return ["v", typed(name), "enter"]


def draw_as(name):
    return ["D", typed(name), "enter"]


JOURNEYS = {
    "lake": ("gym:FrozenLake-v1", GYM, ["N", "down"], "H hole"),
    "lake-scrolled": ("gym:FrozenLake-v1:map_name=8x8", GYM, ["N", *shade("value")], "more ▼"),
    "cliff": ("gym:CliffWalking-v1", GYM, ["N", "d", "up", "right"], "cliff"),
    "taxi": ("gym:Taxi-v4", GYM, ["N", "N", "}"], "destination yellow"),
    "line-of-actions": (own("wear"), {}, ["N", "d", "right"], "1 column in 3"),
    "line-of-amounts": (own("stock"), {}, ["N", "down"], "▲2"),
    "map": (own("queues"), {}, ["N", "d", "up", "}"], "x3 rush"),
    "steps": (own("stock"), {"horizon": 8}, ["N", "d", *draw_as("map"), "right"], "step 1 of"),
    "graph": (own("clinic"), {}, ["N", "d", *shade("value"), "down"], "operate"),
    "neighbourhood": ("garnet:states=500", {}, ["N", "d", "right", "down"], "neighbours only"),
    "list": (own("clinic"), {}, ["N", *draw_as("list"), *shade("cost")], "more ▼"),
}


@pytest.mark.parametrize("name", JOURNEYS)
def test_drawing(snap_compare, monkeypatch, name):
    monkeypatch.chdir(Path(__file__).parents[1])
    spec, options, keys, text = JOURNEYS[name]
    config = RunConfig(METHODS["rpg-pd"], {"eta": 1.0, "tau": 0.05})
    app = ExplorerApp(Opening(spec, options, config))
    assert snap_compare(app, terminal_size=SMALL, run_before=journey(*keys, shows=[text]))
