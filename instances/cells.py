"""Keeps labels as text in CSV files that spreadsheets open and terminals print."""

import re

_FORMULA = re.compile(r"(?![-+]?[\d.]+$)'*\s*[-+=@]")


def shielded(text: str) -> str:
    """The cell to write for a label: an apostrophe stops a spreadsheet from running it."""
    return "'" + text if _FORMULA.match(text) else text
