"""A type for the labels that a figure typesets as maths."""

import re

from rlx.solvers.support.errors import InputError, quoted


class Maths(str):
    r"""A label whose parts between dollar signs are TeX, such as `Maths(r"$\eta = 0.1$")`.

    In any other label a dollar sign is only a dollar sign.
    """

    def check(self) -> None:
        """Raise `InputError` if matplotlib cannot typeset this label."""
        from matplotlib.mathtext import MathTextParser

        try:
            MathTextParser("path").parse(self)
        except ValueError as error:
            unknown = re.search(r"Unknown symbol: [^\s,]+", str(error))
            cause = unknown[0] if unknown else "A brace, a dollar sign or an argument is missing"
            raise InputError(f"Cannot set the maths in {quoted(self)}. {cause}.") from None
