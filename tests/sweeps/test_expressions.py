import math
import random

import pytest

import rlx
from rlx.solvers.support.expression import Expression
from rlx.solvers.support.parameters import Real, Whole, checked, parse_spec, split_spec


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("3/4", 0.75),
        ("-2^2", -4),
        ("2^3^2", 512),
        ("2**-1", 0.5),
        ("1 − 1e-3×2", 0.998),
        ("007 + .5", 7.5),
        ("max(1, min(x, 2*x)) + sqrt(16)", 7),
        ("'net cost' * lambda", 10),
        ("9^9^9^9", math.inf),
    ],
)
def test_values(text, value):
    assert Expression(text).value({"x": 3, "net cost": 5, "lambda": 2}) == value


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("open('x')", "Unknown function 'open'"),
        ("x.real", "'.' is not one of"),
        ("x[0]", "is not one of"),
        ("1, 2", "out of place"),
        ("2x", "out of place"),
        ("2(3)", "out of place"),
        ("max(*x, 1)", "out of place"),
        ("", "out of place"),
        ("max(1)", "takes two numbers"),
        ("1+" * 600 + "1", "more than 1,000 characters"),
        ("-" * 900 + "1", "more than 50 operations|out of place"),
        ("(" * 400 + "1" + ")" * 400, "out of place"),
    ],
)
def test_what_is_no_formula_is_refused(text, cause):
    with pytest.raises(rlx.InputError, match=cause):
        Expression(text)


def test_any_text_gives_a_number_or_a_message():
    parts = [*"+-*/^(),.'\" 10x", "max(", "sqrt(", "**", "1e999", "if", "²", "٣"]
    rng, numbers = random.Random(0), 0
    for _ in range(3000):
        try:
            text = "".join(rng.choices(parts, k=rng.randint(1, 6)))
            numbers += isinstance(Expression(text).value({"x": 2}), float)
        except rlx.InputError:
            continue
    assert numbers > 50


def test_weights():
    assert Expression("2*(a - b/4) + a").weights() == {"a": 3, "b": -0.5}
    for text in ("a*b", "a + 1", "1/a", "abs(a)", "a^2", "3", "a/0", "a*a/a"):
        with pytest.raises(rlx.InputError, match="not a weighted sum"):
            Expression(text).weights()


def test_a_fraction_is_a_number_wherever_one_is_read():
    assert rlx.solve("chain:slip=1/4").value == rlx.solve("chain:slip=0.25").value
    assert rlx.run("chain", eta="1/8", steps="2^2").params["eta"] == 0.125
    assert rlx.load("chain", constraints="effort<=1.1%").constraints[0].budget == 0.011
    with pytest.raises(rlx.InputError, match="slip must be"):
        rlx.load("chain:slip=1/0")


def test_a_parameter_may_depend_on_another():
    declared = Real("a", ""), Real("b", ""), Whole("n", "", low=1, high=10**6)
    assert checked(declared, {"n": "1/b", "b": "a^2", "a": -0.1}) == {
        "a": -0.1,
        "b": 0.01,
        "n": 100,
    }
    with pytest.raises(rlx.InputError, match="a, b depend on each other"):
        checked(declared, {"a": "b", "b": "a"})
    assert rlx.run("chain", tau="0.5/t", eta="tau^2", steps=1).params["eta"] == "(0.5/t)^2"


def test_specs():
    assert split_spec("a.py:B:eta=max(1,t),2,x@3=1:2:3") == (
        "a.py:B",
        {"eta": "max(1,t),2", "x@3": "1:2:3"},
    )
    assert parse_spec("chain:") == ("chain", {})
    with pytest.raises(rlx.InputError, match="Expected name=value"):
        parse_spec("chain:50")
