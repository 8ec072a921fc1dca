"""Arithmetic that the user types, such as `3/4`, `eps^2`, `0.5/sqrt(t)` or `50000*qaly - cost`.

An expression has numbers, names, + - * / ^, brackets and the functions in `FUNCTIONS`. A name that
is not one word goes in quotes. Python parses the text, but never compiles or runs it.
"""

import ast
import math
import operator
import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from rlx.solvers.support.errors import InputError, quoted, unknown_name

MAX_LENGTH = 1000
"""The most characters in a formula: enough for a sum of 40 signals, and quick to evaluate."""
MAX_DEPTH = 50
"""The deepest nesting of operations. It is far below Python's limit on recursion."""

FUNCTIONS: dict[str, Any] = {
    "sqrt": np.sqrt,
    "exp": np.exp,
    "log": np.log,
    "abs": np.abs,
    "floor": np.floor,
    "ceil": np.ceil,
    "min": np.minimum,
    "max": np.maximum,
}
NUMBER = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"

_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: operator.pow,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_TOKEN = re.compile(
    rf"(?P<number>{NUMBER})|(?P<function>\w+)(?=\s*\()"
    r"""|(?P<name>[^\W\d]\w*|"[^"]+"|'[^']+'|`[^`]+`)|(?P<symbol>\*\*|\S)"""
)
_SYMBOLS = {symbol: symbol for symbol in ("+", "-", "*", "/", "**", "(", ")", ",")}
_SYMBOLS |= {"^": "**", "·": "*", "×": "*", "−": "-"}
_QUOTES = "\"'`"

_Tree = np.float64 | str | tuple[Any, ...]
"""A number, a name, or a function followed by its arguments."""


class Expression:
    """A parsed formula. Text that is not one raises `InputError`.

    >>> Expression("2*eps^2").value({"eps": 0.5})
    0.5
    >>> Expression("50000*qaly - cost").weights()
    {'qaly': 50000.0, 'cost': -1.0}
    """

    def __init__(self, text: str) -> None:
        self.text = text.strip()
        self._tree, self.names = _parse(self.text)

    def value(self, values: Mapping[str, float] | None = None) -> float:
        """The result with these values for the names. It may be infinite, or NaN if undefined."""
        values = values or {}
        for name in self.names:
            if name not in values:
                raise unknown_name("name", name, values)
        with np.errstate(all="ignore"):
            return float(_evaluate(self._tree, values))

    def weights(self) -> dict[str, float]:
        """The weight of each name, if this is a weighted sum of names with no constant term."""
        zeros = dict.fromkeys(self.names, 0.0)
        weights = {name: self.value(zeros | {name: 1.0}) for name in self.names}
        if _degree(self._tree) != 1 or not all(map(math.isfinite, weights.values())):
            raise InputError(f"{quoted(self.text)} is not a weighted sum like '2*gain - cost'.")
        return weights

    def substituted(self, texts: Mapping[str, str]) -> str:
        """The text with some of its names replaced by other formulas."""

        def replaced(token: re.Match[str]) -> str:
            text = texts.get((token["name"] or "").strip(_QUOTES))
            if text is None:
                return token[0]
            return text if re.fullmatch(NUMBER, text) else f"({text})"

        return _TOKEN.sub(replaced, self.text)


def names_in(given: object) -> tuple[str, ...]:
    """The names in a text, even one that is no valid formula. Other objects have none."""
    if not isinstance(given, str):
        return ()
    names = (token["name"] for token in _TOKEN.finditer(given[: MAX_LENGTH + 1]))
    return tuple(dict.fromkeys(name.strip(_QUOTES) for name in names if name))


def read_number(given: Any) -> float:
    """A number from a Python number, or from a text such as `0.75`, `75%`, `3/4` or `1-1e-6`.

    Anything else raises `ValueError` or `TypeError`, as `float` does.
    """
    try:
        return float(given)
    except ValueError:
        if percentage := re.fullmatch(rf"\s*([-+]?{NUMBER})\s*%\s*", str(given)):
            return float(f"{float(percentage[1]) / 100:.15g}")
        return Expression(str(given)).value()


@lru_cache(maxsize=256)
def _parse(text: str) -> tuple[_Tree, tuple[str, ...]]:
    """The tree of a formula, and the names in it."""

    def refusal(cause: str) -> InputError:
        return InputError(f"Cannot read the formula {quoted(text)}: {cause}.")

    if len(text) > MAX_LENGTH:
        raise refusal(f"it has more than {MAX_LENGTH:,} characters")
    # Python sees placeholders only, so a name such as `return` or a number such as 007 is fine.
    leaves: dict[str, _Tree] = {}
    words = []
    for token in _TOKEN.finditer(text):
        if token["function"]:
            if token[0] not in FUNCTIONS:
                raise unknown_name("function", token[0], FUNCTIONS)
            words.append(token[0])
        elif token["symbol"]:
            if token[0] not in _SYMBOLS:
                raise refusal(f"{quoted(token[0])} is not one of + - * / ^ ( )")
            words.append(_SYMBOLS[token[0]])
        else:
            words.append(f"leaf{len(leaves)}")
            leaves[words[-1]] = np.float64(token[0]) if token["number"] else token[0].strip(_QUOTES)
    malformed = refusal("an operator, a number or a bracket is missing or out of place")

    def tree(node: ast.expr, depth: int) -> _Tree:
        if depth > MAX_DEPTH:
            raise refusal(f"it has more than {MAX_DEPTH} operations inside each other")
        match node:
            case ast.Name(name):
                return leaves[name]
            case ast.UnaryOp(sign, operand):
                return _OPERATORS[type(sign)], tree(operand, depth + 1)
            case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
                return _OPERATORS[type(sign)], tree(left, depth + 1), tree(right, depth + 1)
            case ast.Call(ast.Name(name), arguments, []) if name in FUNCTIONS:
                if len(arguments) != (count := FUNCTIONS[name].nin):
                    raise refusal(f"{name} takes {('one number', 'two numbers')[count - 1]}")
                return FUNCTIONS[name], *(tree(each, depth + 1) for each in arguments)
        raise malformed

    try:
        return tree(ast.parse(" ".join(words), mode="eval").body, 0), names_in(text)
    except (SyntaxError, RecursionError, MemoryError):
        raise malformed from None


def _evaluate(tree: _Tree, values: Mapping[str, float]) -> Any:
    if isinstance(tree, tuple):
        return tree[0](*[_evaluate(each, values) for each in tree[1:]])
    return np.float64(values[tree]) if isinstance(tree, str) else tree


def _degree(tree: _Tree) -> float:
    """0 for a constant, 1 for a weighted sum of names, and something else for anything else."""
    if not isinstance(tree, tuple):
        return isinstance(tree, str)
    function, degrees = tree[0], [_degree(each) for each in tree[1:]]
    if function is operator.mul or (function is operator.truediv and degrees[1] == 0):
        return sum(degrees)
    is_sum = function in (operator.add, operator.sub, operator.neg, operator.pos)
    return degrees[0] if not any(degrees) or (is_sum and len(set(degrees)) == 1) else math.nan
