"""Models and results display themselves in a notebook, with users' labels as text."""

import pytest

import rlx

LABEL = "<b>worn</b>"
RESULTS = {
    "model": lambda model: model,
    "solve": rlx.solve,
    "evaluate": lambda model: rlx.evaluate(model, "uniform"),
    "simulate": lambda model: rlx.simulate(model, episodes=20),
    "frontier": rlx.frontier,
    "run": lambda model: rlx.run(model, "rpg-pd", steps=3),
    "sweep": lambda model: rlx.sweep(model, "rpg-pd", eta=[0.1, 0.2], steps=3),
    "compare": lambda model: rlx.compare([model], ["npg-pd", "rpg-pd"], steps=3),
    "limits": lambda model: rlx.limits("needle"),
}


@pytest.mark.parametrize("name", RESULTS)
def test_a_result_is_shown_as_a_page(name):
    model = rlx.from_edges(
        *(["good", LABEL, LABEL], ["run", "run", "repair"], [LABEL, LABEL, "good"]),
        *([1, 1, 1], [10, 4, -1]),
        signals={"downtime": [0, 0, 1]},
        constraints="downtime<=2",
        gamma=0.9,
    )
    page = RESULTS[name](model)._repr_html_()
    assert "<table" in page and LABEL not in page
