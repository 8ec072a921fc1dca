"""Escapes labels in CSV files, so that a spreadsheet does not run one as a formula and a terminal
does not obey control characters in one."""

import re

# A spreadsheet set to semicolons starts a cell, and so a formula, after each one.
_FORMULA = r"""[\s"]*[-+=@－＋＝＠]"""
_UNSAFE = re.compile(rf"^(?![-+]?[\d.]+$){_FORMULA}|;{_FORMULA}|^[' ]| $|^$")
"""A label that could start a formula, or whose ends a reader would trim."""
_ESCAPED = re.compile(rf"[^ -~]|\\|;(?={_FORMULA})| \Z")
"""The characters to escape in such a label."""
_ESCAPE = re.compile(r"\\(?:[\\tnr]|x[0-9a-f]{2}|u[0-9a-f]{4}|U00(?:0[0-9a-f]|10)[0-9a-f]{4})")


def escaped_label(text: str) -> str:
    """The cell to write for a label.

    A label gets an apostrophe in front, and backslash escapes, if it could start a formula, holds
    control characters, or has ends that a reader would trim. Any other is written as it is.
    """
    if text.isprintable() and not _UNSAFE.search(text):
        return text
    return "'" + _ESCAPED.sub(_escape, text)


def unescaped_label(cell: str) -> str:
    """The label in a cell: the inverse of `escaped_label`.

    A leading apostrophe that `escaped_label` would not have written is part of the label.
    """
    if not cell.startswith("'"):
        return cell
    text = _ESCAPE.sub(lambda found: found[0].encode().decode("unicode_escape"), cell[1:])
    return text if escaped_label(text) == cell else cell


def _escape(found: re.Match[str]) -> str:
    character = found[0]
    if character in "; ":
        return f"\\x{ord(character):02x}"
    if character.isprintable() and character != "\\":
        return character
    return character.encode("unicode_escape").decode()
