import pickle
import sys

import edited_code
import pytest

import rlx
from rlx.instances.user_imports import Imports
from rlx.running import find_method


def test_an_edit_is_seen_in_this_process(tmp_path):
    edited_code.check_edits_are_seen(tmp_path)


def test_an_edit_is_seen_by_local_workers(tmp_path, monkeypatch):
    edited_code.check_edits_are_seen(tmp_path / "a", ["through another"], jobs=2)
    edited_code.check_an_imported_class_is_sent_as_it_is(tmp_path / "b", monkeypatch, jobs=2)


@pytest.mark.parametrize(("way", "jobs"), [("beside", 1), ("within a function", 1), ("beside", 2)])
def test_two_folders_may_each_have_a_file_of_one_name(tmp_path, way, jobs):
    methods = [edited_code.write(tmp_path / str(price), way, price) for price in (1, 2)]
    result = rlx.compare(["bandit", "chain"], methods, steps=1, jobs=jobs)
    assert result["lambda"][:, :, 0, 1, 0].tolist() == [[1, 2], [1, 2]]


def test_workers_run_the_files_as_they_were_when_the_method_was_loaded(tmp_path):
    method = find_method(edited_code.write(tmp_path, "through another", 1))
    for each in tmp_path.glob("*.py"):
        each.unlink()
    assert edited_code.prices(method, jobs=2) == {1}


def test_a_file_that_the_method_does_not_name_stays_here(tmp_path, monkeypatch):
    (tmp_path / "passwords.py").write_text("KEY = 'hush'")
    monkeypatch.syspath_prepend(tmp_path)
    __import__("passwords")
    sent, imports = pickle.dumps(find_method(edited_code.write(tmp_path, "beside", 1))), Imports()
    imports.include(sent)
    del sys.modules["passwords"]
    assert b"return 1" in sent
    assert b"hush" not in sent + pickle.dumps(imports)


def test_a_mistake_in_an_imported_file_names_that_file(tmp_path):
    with pytest.raises(rlx.InputError, match=r"at line 3 of helper\.py: ZeroDivisionError"):
        rlx.run("bandit", edited_code.write(tmp_path, "beside", "1 / 0"))
