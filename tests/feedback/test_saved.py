"""A file that rlx 0.2.0 saved, with one run for each rule that has changed since."""

from pathlib import Path

import pytest
from rows import matrix

from rlx.exploration.saving import reopen, save

SAVED = Path(__file__).with_name("saved") / "format-2.rlx"


def assert_replays_its_history(exploration):
    for t in (8, 12, 1, 5):
        exploration.seek(t)
        for run in exploration.runs:
            shown = matrix(run.history.buckets[0, t])
            assert matrix(run.row) == pytest.approx(shown, abs=1e-10, nan_ok=True)


def test_every_step_keeps_its_numbers_even_after_saving_again(tmp_path):
    assert_replays_its_history(exploration := reopen(SAVED))
    save(exploration, tmp_path / "again.rlx")
    assert_replays_its_history(reopen(tmp_path / "again.rlx"))


def test_a_restart_follows_todays_rules():
    old = reopen(SAVED)
    new = old.restarted()
    new.seek(8)
    assert old.current.run.replays_format_2 and not new.current.run.replays_format_2
    assert new.current.row["value"] != pytest.approx(old.current.row["value"], rel=1e-3)
