"""Tours on screen, at 80×24."""

import pytest
from driving import SMALL, drive, journey, press, screen_text, text_after, typed

from rlx.cli.commands.explore import offered_tours
from rlx.cli.tours.files import built_in_files, built_in_tours, open_tour
from rlx.cli.tours.scenes import PANES
from rlx.tui.app import ExplorerApp, Opening

MOST_LINES, CARD_COLUMNS = 5, 76
"""Of a built-in stop's text. Its picture needs the rest of the window."""
SUMMARY_COLUMNS = 49
"""Beside the titles, in the list of tours."""
BOTH_HALVES = """\
# Both halves
## A run
rlx run tree --steps 7 --chart value
First [bold]words.
## The lab
rlx limits needle:H=3 --steps 2
Second words.
## Its chart
rlx limits needle:H=3 --chart Success
Third words.
## Words alone
Only words.
## An answer
rlx grid --view Answer
Fourth words.
"""


def explorer(**opening):
    return ExplorerApp(Opening(tours=offered_tours, **opening))


@pytest.mark.parametrize("name", built_in_files())
def test_every_stop_fits(name):
    tour = built_in_tours()[name]
    assert len(tour.summary) <= SUMMARY_COLUMNS
    for stop in tour.stops:
        lines = stop.lines(CARD_COLUMNS)
        assert " ".join(lines).split() == stop.text.split()
        assert len(lines) <= (MOST_LINES if stop.scene else 2 * MOST_LINES), stop.heading
        assert len(f"{stop.heading}    {tour.title}, 10 of 10") <= CARD_COLUMNS


def test_a_tour_leads_through_both_halves_and_back_to_the_users_run(tmp_path):
    (path := tmp_path / "tour.md").write_text(BOTH_HALVES)
    tour = open_tour(str(path))
    walk = [
        (["N", "t", "enter"], ["First [bold]words.", "1 of 5", "Value", "t = 7 "]),
        (["n"], ["First", "t = 8 "]),
        (["enter"], ["Second words.", "Query 2:", "t = 2 "]),
        (["backspace"], ["First", "t = 7 "]),
        (["enter", "enter"], ["Third words.", "any learner"]),
        (["enter"], ["Only words."]),
        (["enter"], ["Fourth words.", "5 of 5"]),
        (["enter"], ["That was the last stop"]),
        (["U", "1"], ["t = 10 "]),
    ]

    async def script(pilot):
        for keys, expected in walk:
            await press(pilot, *keys)
            text = screen_text(pilot.app)
            assert all(each in text for each in expected), text

    drive(ExplorerApp(Opening(tours=lambda: offered_tours(tour))), script)


def test_a_finished_tour_is_marked_in_later_sittings_and_the_next_is_offered():
    tour = open_tour("concavity")
    keys = *["enter"] * len(tour.stops), "t", "enter"
    assert "The paradox, 1 of" in text_after(explorer(tour=tour), *keys)
    listed = text_after(explorer(), "t")
    assert "Not concave ✓" in listed and listed.count("✓") == 1


def test_a_named_tour_shows_no_other_model_first():
    app = explorer(tour=open_tour("paradox"))
    assert "The paradox, 1 of" in text_after(app)
    assert app.page.edits.exploration.model.name == "paradox"
    assert "chain" not in text_after(explorer(tour=open_tour("paradox")), "escape", "U")


def test_leaving_a_tour_at_its_first_words_leaves_a_model_to_explore():
    assert "chain" in text_after(explorer(tour=open_tour("values")), "escape")


def test_only_the_pane_under_discussion_is_shown_until_the_user_asks_for_more():
    def text(*keys):
        return text_after(explorer(tour=open_tour("problem")), *keys)

    assert "goes right" in text() and "KL gap" not in text() and "Method" not in text()
    assert "Method" in text("p")
    assert "KL gap" in text("escape")


@pytest.mark.parametrize("view", PANES)
def test_each_pane_that_a_stop_may_name_is_there(tmp_path, view):
    stops = (
        f"## {p}\nrlx compare chain --method pid --steps 1 --view {view} --pane {p}\n"
        for p in PANES[view]
    )
    (path := tmp_path / "tour.md").write_text("# T\n" + "".join(stops))

    async def script(pilot):
        for pane in PANES[view]:
            drawn = {each.id for each in pilot.app.screen._compositor.visible_widgets}
            assert drawn & set(PANES[view]) == {pane}
            await press(pilot, "enter")

    drive(explorer(tour=open_tour(str(path))), script)


def test_enter_goes_on_from_a_view_that_has_its_own_use_for_it(tmp_path):
    (path := tmp_path / "tour.md").write_text("# T\n## A\nrlx --view Sweep\n## B\nThe end.")
    assert "The end." in text_after(explorer(tour=open_tour(str(path))), "enter")


def test_the_first_tour(snap_compare):
    run = journey("t", *["enter"] * 3, shows=["A state's value"])
    assert snap_compare(explorer(), terminal_size=SMALL, run_before=run)


def test_a_tour_from_the_lab(snap_compare):
    run = journey("l", "t", typed("offline"), *["enter"] * 3, shows=["Two worlds", "world 1"])
    assert snap_compare(explorer(), terminal_size=SMALL, run_before=run)
