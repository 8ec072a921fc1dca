"""What the terminal and the figure are both told, against plain linear algebra."""

from itertools import product
from pathlib import Path

import drawn_models
import numpy as np
import pytest

import rlx
from rlx.drawing.arrangements import arrangements_of, axis_names, best_arrangement
from rlx.drawing.coordinates import axes_of
from rlx.drawing.cross_section import CrossSection
from rlx.drawing.entry import picture_of
from rlx.drawing.marks import marks_of
from rlx.drawing.network import neighbours, places_of
from rlx.drawing.signal_notes import signal_note
from rlx.solvers.mdp.labels import Labels

TEXTBOOK = Path(__file__).parents[1] / "cases" / "textbook"
CRITERIA = [{"gamma": 0.8}, {"horizon": 4}, {"gamma": 1, "until": ["6"]}, {"average": True}]


def picture(model, policy="optimal", kind=None, axes=(), shade="visits", state=None, step=0):
    return picture_of(model, policy, kind, axes, (), shade, state, step)


def ring(labels, actions=("go",)):
    rows = [(s, a, labels[i - 1], 1, 0) for (i, s), a in product(enumerate(labels), actions)]
    return rlx.from_edges(*zip(*rows, strict=True), gamma=0.9)


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (["10", "-2", "0.5", "1e-05"], {"state": "10 -2 0.5 1e-05"}),
        (["(1, 20)", "(2,3)", "done"], {"x1": "1 2 -", "x2": "20 3 -"}),
        (["((0, 1), low)", "((2, 1), high)"], {"x1": "0 2", "x2": "1 1", "x3": "low high"}),
        (["stock=3, due=-1", "stock=12, due=0"], {"stock": "3 12", "due": "-1 0"}),
        (["x1y2", "x10y1"], {"x": "1 10", "y": "2 1"}),
        (["3-4", "0-1"], {"x1": "3 0", "x2": "4 1"}),
        (["[1 2]", "[10  3]"], {"x1": "1 10", "x2": "2 3"}),
        (["good", "worn", "bay 3"], {}),
    ],
)
def test_labels_give_their_coordinates(labels, expected):
    axes = axes_of(Labels.of(*labels))
    found = {it.name: " ".join(it.labels[i] if i >= 0 else "-" for i in it.index) for it in axes}
    assert found == expected


def test_numbers_are_in_their_order_and_not_that_of_their_texts():
    (axis,) = axes_of(Labels.of("10", "-2", "0.5", "1e-05", "-10"))
    assert list(axis.labels) == ["-10", "-2", "1e-05", "0.5", "10"]


@pytest.mark.parametrize(
    ("model", "kind"),
    [
        (lambda: ring([0.5, 1.5, 4]), "line"),
        (lambda: ring([(0, 0), (0, 1), (1, 0), "end"]), "map"),
        (lambda: ring(["s1", "s2", "s3"]), "graph"),
        (lambda: ring([(n / 7, n * 3 % 101) for n in range(100)]), "graph"),
        (lambda: ring([(0, 1), (0, 2), (0, 3)]), "line"),
        (lambda: ring(["only"]), "graph"),
        (lambda: rlx.load("garnet"), "graph"),
        (lambda: rlx.load("grid"), "map"),
    ],
)
def test_each_model_opens_in_the_form_that_suits_it(model, kind):
    assert best_arrangement(model()).kind == kind


@pytest.mark.parametrize(("swap", "row_sign", "column_sign"), list(product([0, 1], *[[1, -1]] * 2)))
def test_arrows_point_the_way_that_they_move(swap, row_sign, column_sign):
    steps = {"North": (row_sign, 0), "south": (-row_sign, 0), "E": (0, column_sign)}

    def successors(state):
        for action, step in steps.items():
            yield action, tuple(np.clip(np.add(state, step[:: 1 - 2 * swap]), 0, 2).tolist()), 1, 0

    model = rlx.from_function(successors, (1, 1), states=product(range(3), repeat=2), gamma=0.9)
    shown = picture(model)
    cells, _ = CrossSection(shown).cells(np.arange(3), np.arange(3)[:, None])
    dynamics, reached = model.dynamics, {}
    for pair in range(dynamics.pair_count)[dynamics.pairs[cells[1, 1]]]:
        reached[shown.marks.mark(dynamics.action[pair])] = dynamics.target[pair]
    assert reached == {"↑": cells[2, 1], "↓": cells[0, 1], "→": cells[1, 2]}


def test_actions_are_no_arrows_on_other_axes_or_where_they_do_not_move_so():
    model = rlx.load(TEXTBOOK / "russell_norvig_4x3.csv", gamma=0.9)
    up = model.dynamics.action_labels.index("up")
    assert picture(model).marks.mark(up) == "↑"
    assert picture(model, axes="y,x").marks.mark(up) == "up"
    both_alike = ring(list(product(range(3), repeat=2)), ("up", "left"))
    assert not picture(both_alike).has_arrows


def test_each_action_has_a_mark_of_its_own():
    names = ["run", "repair", "replace", "rr", "r", "待つ", "\x1b[1m", "R", "·"]
    marks = marks_of(ring([0, 1], names), arrows=True)
    found = {marks.mark(action) for action in range(-2, len(names))}
    assert len(found) == len(names) + 2 and all(mark.isprintable() for mark in found)


def test_taxi_is_where_gymnasium_says():
    import gymnasium

    taxi, model = gymnasium.make("Taxi-v4").unwrapped, rlx.load("gym:Taxi-v4", gamma=0.9)
    section = CrossSection(picture(model, "uniform", state=taxi.encode(3, 1, 4, 2)))
    cells, _ = section.cells(np.arange(5), np.arange(5)[::-1, None])
    assert cells.tolist() == [[taxi.encode(r, c, 4, 2) for c in range(5)] for r in range(5)]
    assert [section.value(axis) for axis in section.held] == ["in the taxi", "yellow"]
    blocked = [[taxi.P[s][2][0][1] == s for s in row[:4]] for row in cells.tolist()]
    assert section.walls(cells)[:, :4].tolist() == blocked
    assert [section.tiles(cells)[place] for place in taxi.locs] == list("RGYB")


@pytest.mark.parametrize("criterion", CRITERIA, ids=lambda options: "-".join(options))
def test_shades_and_neighbours_agree_with_dense_algebra(criterion):
    random = np.random.default_rng(1)
    moves = random.dirichlet(np.ones(7), (7, 3)) * (random.random((7, 3, 7)) < 0.4) + 1e-300
    moves[np.arange(7), :, np.arange(7) - 1] += 0.2
    moves = np.where(moves > 1e-200, moves, 0) / moves.sum(axis=-1, keepdims=True)
    cost, risk = random.random((2, 7, 3))
    model = rlx.from_arrays(
        moves, -cost, signals={"cost": cost, "value": risk}, minimize="cost", start=0, **criterion
    )
    stages = model.criterion.stages
    policy, step = random.dirichlet(np.ones(3), (stages, 7)), stages // 2
    chain, spent = np.einsum("tsa,san->tsn", policy, moves), (policy * cost).sum(axis=-1)
    going = slice(6 if "until" in criterion else 7)
    if "horizon" in criterion:
        visits, values = (chain[0] @ chain[1])[0], spent[2] + chain[2] @ spent[3]
    elif "average" in criterion:
        visits = np.linalg.matrix_power(chain[0], 4096)[0]
        values = np.full(7, visits @ spent[0])
    else:
        inner = chain[0][going, going]
        inverse = np.linalg.inv(np.eye(len(inner)) - criterion["gamma"] * inner)
        visits, values = inverse[0] / inverse[0].sum(), inverse @ spent[0][going]
    given = policy if stages > 1 else {s: dict(enumerate(policy[0, s])) for s in range(7)[going]}
    per_step = (policy[step] * risk).sum(axis=-1)[going]
    for shade, expected in {"visits": visits, "value": values, "signal value": per_step}.items():
        shown = picture(model, given, shade=shade, state=2, step=step)
        summary = shown.summary(np.arange(7)[going])
        assert summary.amounts == pytest.approx(expected, rel=1e-9)
    assert summary.chances == pytest.approx(policy[step].max(axis=-1)[going])
    before, after = neighbours(shown.policy, 2, step)
    assert after.chances == pytest.approx(np.sort(chain[step, 2])[::-1][: after.total])
    assert after.chances == pytest.approx(chain[step, 2, after.states])
    assert before.chances == pytest.approx(chain[step, before.states, 2])
    assert set(before.states) == set(np.flatnonzero(chain[step, going, 2])) - {2}


def test_the_steps_of_a_horizon_are_an_axis():
    model = rlx.load(f"{drawn_models.__file__}:stock", horizon=6)
    assert axis_names(model) == ["state", "step"] and len(arrangements_of(model)) == 7
    shown = picture(model, axes="step,state")
    orders = shown.marks.numbers[shown.summary(*CrossSection(shown).cells(np.arange(6), 0)).actions]
    single = [picture(model, step=step).summary(np.array([0])).actions[0] for step in range(6)]
    assert orders.tolist() == shown.marks.numbers[single].tolist()
    assert orders[0] > orders[-1] == 0


def test_a_graph_is_laid_out_alike_each_time():
    first, second = (places_of(drawn_models.clinic()) for _ in range(2))
    assert first is not second and np.array_equal(first, second)
    assert len(np.unique(first.round(2), axis=0)) == 7


@pytest.mark.parametrize(
    ("spec", "options", "signal", "note"),
    [
        ("chain", {}, "effort", "going right costs 1 effort"),
        ("chain", {}, "reward", "reward 0 to 1, most in state 5"),
        ("riverswim", {}, "reward", "reward 0.005 for left in state 0, 1 for right in state 5"),
        ("gym:FrozenLake-v1", {"gamma": 0.9}, "reward", "reward 1 on entering the goal"),
        ("gym:FrozenLake-v1:cost.fall=tile:H", {"gamma": 0.9}, "fall", "fall 1 on entering a hole"),
        (f"{drawn_models.__file__}:wear", {}, "replacements", '"replace" adds 1 to replacements'),
        (
            f"{drawn_models.__file__}:server",
            {},
            "cost",
            "cost: 0 to 7, by state and action for each unit of time",
        ),
    ],
)
def test_the_key_says_where_a_signal_is_paid(spec, options, signal, note):
    assert signal_note(rlx.load(spec, **options), signal) == note


def test_a_model_that_depends_on_the_step_is_drawn_as_it_is_at_each_step():
    def actions(step):
        shown = picture(drawn_models.seasons(), shade="reward", step=step)
        summary = shown.summary(np.arange(3))
        return list(map(shown.marks.name, summary.actions)), np.nan_to_num(summary.amounts).tolist()

    assert actions(0) == (["sow", "wait", "not at this step"], [-1, 0, 0])
    assert actions(1) == (["wait", "water", "not at this step"], [0, -2, 0])
    assert actions(2) == (["wait", "reap", "reap"], [0, 4, 9])


def test_an_array_shades_the_states():
    model = rlx.load("grid:size=2")
    assert picture(model, shade=[4, 3, 2, 1]).summary(np.arange(4)).amounts.tolist() == [4, 3, 2, 1]
    with pytest.raises(rlx.InputError, match="each of the 4 states"):
        picture(model, shade=[1, 2])
