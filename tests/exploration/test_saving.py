import json
import random
import zipfile
from pathlib import Path

import numpy as np
import own_methods
import pytest
from rows import matrix
from saved_numbers import shown_numbers

import rlx
from rlx.exploration import resuming
from rlx.exploration.exploration import Exploration
from rlx.exploration.saving import VERSION, reopen, save
from rlx.exploration.source import ModelSource
from rlx.running import find_method, run_config
from rlx.solvers.methods import METHODS
from rlx.solvers.running.config import RunConfig

EDGES = """state,action,next_state,probability,reward,risk,fuel
[/b],=1+1,[/b],0.5,1,1,0
[/b],=1+1,far away,0.5,3,1,0
[/b],wait,[/b],1,0.2,0,1
far away,wait,[/b],0.9,0,0,1
far away,wait,end,0.1,5,0,1
"""


def rich_exploration(folder):
    """A model from a file that is then deleted, with pins, an average and mid-run changes."""
    path = folder / "model.csv"
    path.write_text(EDGES)
    source = ModelSource.open(
        str(path), gamma=0.9, start="[/b]", constraints=["risk<=2", "fuel<=9"]
    )
    path.unlink()
    configs = (
        RunConfig(METHODS["rpg-pd"], {"eta": 0.05, "tau": 0.3}),
        RunConfig(METHODS["pid"], {"eta": 0.1}, iterate="average"),
    )
    exploration = Exploration.begin(source, *configs)
    exploration.seek(20)
    exploration.pin()
    exploration.set_parameter("tau", 0.5)
    exploration.set_parameter("eta_dual", (0.02, 0.03))
    exploration.seek(90)
    exploration.seek(60)
    return exploration


def learning_exploration(folder):
    """Besides, runs that sample, with features and a first policy from files that are deleted."""
    np.save(folder / "phi.npy", np.arange(8.0).reshape(4, 2) ** 2)
    (folder / "first.csv").write_text("state,action\n[/b],wait\n")
    files = {"features": folder / "phi.npy", "initial": folder / "first.csv"}
    steps = {"eta": "0.5/t^0.5", "tau": "0.3*0.99^t"}
    exploration = rich_exploration(folder)
    for config in (
        run_config("rpg-pd", feedback="episodes", samples=2, bonus=0.1, seed=7, **files, **steps),
        run_config("opg-pd", feedback="rollouts", features="random:d=1", initial="random", eta=0.1),
    ):
        exploration.runs.append(exploration.with_config(config, 90).current)
    exploration.runs[-2].seek(60), exploration.runs[-1].seek(60)
    for path in files.values():
        path.unlink()
    return exploration


def rows(exploration):
    return np.array([matrix(run.row) for run in exploration.runs])


def test_a_saved_exploration_reopens_with_the_same_numbers(tmp_path):
    before = learning_exploration(tmp_path)
    save(before, tmp_path / "a.rlx")
    after = reopen(tmp_path / "a.rlx")
    assert (after.t, after.furthest_step, after.command()) == (60, 90, before.command())
    assert list(after.model.dynamics.state_labels) == list(before.model.dynamics.state_labels)
    for t in (60, 7, 20, 300):
        before.seek(t)
        after.seek(t)
        assert np.array_equal(rows(after), rows(before), equal_nan=True)
    assert after.with_source(after.source.with_parameter("gamma", 0.5)).model.gamma == 0.5


def test_a_run_that_blew_up_is_saved_too(tmp_path):
    exploration = Exploration.begin(
        ModelSource.open("tree"), RunConfig(METHODS["rpg-pd"], {"eta": 1e9})
    )
    exploration.seek(200)
    save(exploration, tmp_path / "a.rlx")
    assert np.isnan(reopen(tmp_path / "a.rlx").current.row["value"])


def test_opening_never_runs_the_code_that_a_file_names(tmp_path):
    code, marker = tmp_path / "mine.py", tmp_path / "ran"
    source = Path(own_methods.__file__).read_text()
    code.write_text(f"open({str(marker)!r}, 'w').close()\n" + source)
    method = find_method(f"{code}:Plain")
    exploration = Exploration.begin(
        ModelSource.open("chain"), run_config(method, decay="0.1/t", feedback="episodes")
    )
    exploration.seek(40)
    save(exploration, tmp_path / "a.rlx")
    marker.unlink()
    frozen = reopen(tmp_path / "a.rlx")
    assert np.array_equal(rows(frozen), rows(exploration), equal_nan=True)
    with pytest.raises(rlx.InputError, match="never runs code"):
        frozen.seek(41)
    assert not marker.exists()
    save(frozen, tmp_path / "b.rlx")
    revived = reopen(tmp_path / "b.rlx", [method])
    revived.seek(50)
    exploration.seek(50)
    assert np.array_equal(rows(revived), rows(exploration), equal_nan=True)


def test_nothing_is_overwritten_unasked(tmp_path):
    (tmp_path / "a.rlx").write_text("precious")
    with pytest.raises(rlx.InputError, match="exists"):
        save(rich_exploration(tmp_path), tmp_path / "a.rlx")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["precious"]


def rewritten(source, target, edit):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w") as new:
        for name in old.namelist():
            content = old.read(name)
            if name.endswith(".json"):
                edit(document := json.loads(content))
                content = json.dumps(document)
            new.writestr(name, content)
    return target


def test_a_newer_format_is_named(tmp_path):
    save(rich_exploration(tmp_path), tmp_path / "a.rlx")
    newer = rewritten(tmp_path / "a.rlx", tmp_path / "b.rlx", lambda d: d.update(version=99))
    with pytest.raises(rlx.InputError, match="version 99"):
        reopen(newer)


def test_damaged_files_are_refused_cleanly_or_still_work(tmp_path):
    rng, good, bad = random.Random(0), tmp_path / "a.rlx", tmp_path / "b.rlx"
    save(learning_exploration(tmp_path), good)

    def damage(node):
        while True:
            key = rng.choice(list(node) if isinstance(node, dict) else range(len(node)))
            if not (node[key] and isinstance(node[key], dict | list)) or rng.random() < 0.15:
                node[key] = rng.choice(
                    [None, -1, 0, 7, 1e300, "x", [], {}, [1], {"$array": "0.npy"}]
                )
                return
            node = node[key]

    refused = 0
    for trial in range(150):
        if trial % 10:
            rewritten(good, bad, damage)
        else:
            bad.write_bytes(good.read_bytes()[: rng.randrange(good.stat().st_size)])
        try:
            exploration = reopen(bad)
            exploration.seek(3)
            exploration.command()
        except rlx.RlxError:
            refused += 1
    assert refused > 90


def test_explorers_that_are_left_keep_a_file_each(tmp_path):
    exploration = rich_exploration(tmp_path)
    for t in range(resuming.KEPT + 2):
        exploration.seek(t)
        resuming.leave(exploration)
    steps = [reopen(path).t for path in resuming.resumable_explorations()]
    assert steps == list(range(resuming.KEPT + 1, 1, -1))


def test_memory_keeps_its_type(tmp_path):
    method = find_method(own_methods.Counting)
    exploration = Exploration.begin(ModelSource.open("chain"), RunConfig(method))
    exploration.seek(3)
    save(exploration, tmp_path / "a.rlx")
    (count,) = reopen(tmp_path / "a.rlx", [method]).current.step.loop.state.memory
    assert count == 2**62 + 3 and count.dtype == np.int64


def check_shows_what_was_recorded(path):
    recorded, shown = json.loads(path.with_suffix(".json").read_text()), shown_numbers(path)
    for name, numbers in recorded.items():
        assert shown[name] == pytest.approx(numbers, rel=1e-10, abs=1e-10, nan_ok=True), name


@pytest.mark.parametrize("version", range(1, VERSION + 1))
def test_a_file_of_each_format_version_opens_whole(version):
    path = Path(__file__).with_name("saved") / f"version-{version}.rlx"
    saved = reopen(path)
    assert (saved.t, saved.furthest_step) == (60, 90)
    assert saved.model.states == ["[/b]", "end", "far away"]
    assert [phase.start for phase in saved.current.run.phases] == [0, 20]
    check_shows_what_was_recorded(path)


def test_sums_are_replayed_where_version_1_merged_its_rows(monkeypatch):
    """Release 0.1.0 wrote the file as it did version-1.rlx, but with 16 buckets."""
    path = Path(__file__).with_name("saved") / "version-1-merged.rlx"
    check_shows_what_was_recorded(path)
    merged, whole = reopen(path), reopen(path.with_name("version-1.rlx"))
    assert merged.current.history.stride == 8
    assert rows(merged) == pytest.approx(rows(whole), abs=1e-9, nan_ok=True)

    monkeypatch.setattr("rlx.exploration.migration._MOST_REPLAYED_BLOCKS", 0)
    unknown = reopen(path)
    unknown.seek(100)
    assert np.isnan(unknown.current.history.buckets["strong_regret"]).all()
    assert np.isnan(unknown.current.row["strong_regret"])


def test_an_edited_method_is_not_taken_for_the_saved_one(tmp_path):
    code, source = tmp_path / "mine.py", Path(own_methods.__file__).read_text()
    code.write_text(source)
    exploration = Exploration.begin(
        ModelSource.open("chain"), RunConfig(find_method(f"{code}:Plain"))
    )
    exploration.seek(100)
    save(exploration, tmp_path / "a.rlx")
    code.write_text(source.replace("p.decay", "0.01"))
    with pytest.raises(rlx.InputError, match="no longer gives the numbers"):
        reopen(tmp_path / "a.rlx", [find_method(f"{code}:Plain")])


def test_a_command_says_when_its_file_has_changed(tmp_path):
    path = tmp_path / "model.csv"
    path.write_text(EDGES)
    exploration = Exploration.begin(
        ModelSource.open(str(path), gamma=0.9), RunConfig(METHODS["npg-pd"])
    )
    assert "#" not in exploration.command()
    path.write_text(EDGES.replace("0.2", "0.3"))
    assert exploration.command().endswith("# The file no longer holds this model.")


@pytest.mark.parametrize("field", [{"options": {"output": "a.csv"}}, {"spec": "nope"}])
def test_a_file_cannot_smuggle_options_into_a_command(tmp_path, field):
    save(
        Exploration.begin(ModelSource.open("chain"), RunConfig(METHODS["pid"])), tmp_path / "a.rlx"
    )
    with pytest.raises(rlx.InputError):
        reopen(rewritten(tmp_path / "a.rlx", tmp_path / "b.rlx", lambda d: d.update(field)))


def test_two_versions_of_an_own_method_each_find_their_code(tmp_path):
    source = Path(own_methods.__file__).read_text()
    (tmp_path / "moved").mkdir()
    for folder in (tmp_path, tmp_path / "moved"):
        (folder / "v1.py").write_text(source)
        (folder / "v2.py").write_text(source.replace("p.decay", "0.01"))
    before, after = (
        [find_method(f"{folder}/{name}:Plain") for name in ("v1.py", "v2.py")]
        for folder in (tmp_path, tmp_path / "moved")
    )
    exploration = Exploration.begin(ModelSource.open("chain"), *map(RunConfig, before))
    exploration.seek(100)
    save(exploration, tmp_path / "a.rlx")
    reopened = reopen(tmp_path / "a.rlx", after[::-1])
    for each in (exploration, reopened):
        each.seek(120)
    values = [[run.row["value"] for run in each.runs] for each in (exploration, reopened)]
    assert values[0] == values[1] and values[0][0] != values[0][1]


def test_reloading_reads_the_model_beside_the_saved_file(tmp_path, monkeypatch):
    (tmp_path / "project").mkdir()
    (tmp_path / "project" / "model.csv").write_text(EDGES)
    (tmp_path / "model.csv").write_text(EDGES.replace("0.2", "0.3"))
    monkeypatch.chdir(tmp_path / "project")
    save(
        Exploration.begin(ModelSource.open("model.csv", gamma=0.9), RunConfig(METHODS["pid"])),
        "a.rlx",
    )
    monkeypatch.chdir(tmp_path)
    source = reopen("project/a.rlx").source
    assert (source.spec, source.is_stale()) == ("project/model.csv", False)


@pytest.mark.parametrize("name", ["version-2-label.rlx", "version-2-until-label.rlx"])
def test_version_2_keeps_its_rule_for_a_start_inside_a_label(name):
    check_shows_what_was_recorded(Path(__file__).with_name("saved") / name)


def test_a_saved_model_keeps_its_steps_durations_and_terminal_values():
    check_shows_what_was_recorded(Path(__file__).with_name("saved") / "version-3-timed.rlx")
