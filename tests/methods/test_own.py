import shutil
import sys

import own_methods
import pytest
from rows import matrix

import rlx

FILE = own_methods.__file__


@pytest.mark.parametrize("method", [own_methods.Plain, own_methods.Plain(), f"{FILE}:Plain"])
def test_an_own_method_runs_like_a_built_in(method):
    own, built_in = (rlx.run("tree", each, steps=80, eta=0.3) for each in (method, "npg-pd"))
    assert matrix(own.rows) == pytest.approx(matrix(built_in.rows), abs=1e-10)


def test_its_own_parameters_are_checked():
    with pytest.raises(rlx.InputError, match="decay must be a number at least 0 and at most 1"):
        rlx.run("tree", own_methods.Plain, decay=2)


@pytest.mark.parametrize(
    ("method", "cause"),
    [
        (f"{FILE}:Faulty", r"line \d+: ZeroDivisionError"),
        (f"{FILE}:Misshapen", r"log_policy of shape \(11,\), not \(12,\)"),
        (f"{FILE}:Plane", "Did you mean 'Plain'"),
        (f"{FILE}:Clashing", "cannot call a parameter 'gamma'"),
        (f"{FILE}:RewritesTheReward", r"line \d+: .* read-only"),
        (f"{FILE}:RewritesTheSlack", r"line \d+: .* read-only"),
        (f"{FILE}:Misspelt", "needs a method step"),
        ("absent.py:Plain", "No such file"),
        ("mine.py", "file.py:Name"),
        (dict, "subclass of rlx.Method"),
        ("pid:kp=1", "Only a comparison takes options"),
        ("npgpd", "Did you mean 'npg-pd'"),
    ],
)
def test_mistakes_are_named(method, cause):
    with pytest.raises(rlx.InputError, match=cause):
        rlx.run("chain", method, steps=3)


def test_changing_a_parameter_lasts_for_that_step_alone():
    halved = rlx.run("tree", own_methods.RewritesTheStep, steps=20, eta=0.2)
    plain = rlx.run("tree", own_methods.Plain, steps=20, eta=0.1, eta_dual=0.2)
    assert halved["value"].tolist() == plain["value"].tolist()


def test_a_method_imports_the_files_beside_it(tmp_path, monkeypatch):
    monkeypatch.setattr("sys.path", sys.path.copy())
    shutil.copy(FILE, tmp_path / "my_helpers.py")
    (tmp_path / "mine.py").write_text("from my_helpers import Plain")
    assert len(rlx.run("tree", f"{tmp_path}/mine.py:Plain", steps=3)) == 4


def test_its_first_policy_is_renormalised_too():
    class Shifted(own_methods.Plain):
        def init(self, model, p):
            first = super().init(model, p)
            return first._replace(log_policy=first.log_policy + 3)

    uniform = rlx.evaluate("tree", "uniform").value
    assert rlx.run("tree", Shifted, steps=0)["value"][0] == pytest.approx(uniform)


def test_a_helper_may_have_the_name_of_a_declaration():
    class Helped(rlx.Method):
        def bonus(self, at):
            return 1 / (1 + at.counts)

        def step(self, state, at, p):
            return state.with_policy(at.solve(at.model.reward + self.bonus(at)))

    assert rlx.run("riverswim", Helped, feedback="episodes", steps=2).params["bonus"] == 0
