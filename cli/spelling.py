"""Words for the letters and signs that a terminal's encoding lacks: gamma for γ, <= for ≤."""

import unicodedata

_SIGNS = {
    "−": "-", "–": "-", "╌": "-", "·": "*", "×": "x", "±": "+-", "√": "sqrt", "∞": "inf",
    "≤": "<=", "≥": ">=", "≠": "!=", "≈": "~", "∝": "~", "←": "<-", "→": "->", "⟨": "<", "⟩": ">",
    "′": "'", "’": "'", "‖": "||", "…": "...", "λ": "lambda", "Λ": "Lambda",
}  # fmt: skip


def spelled_out(error: UnicodeError) -> tuple[str, int]:
    """A `codecs` error handler that replaces unencodable characters with ASCII spellings."""
    assert isinstance(error, UnicodeEncodeError)
    return "".join(map(_spelled, error.object[error.start : error.end])), error.end


def _spelled(glyph: str) -> str:
    if glyph in _SIGNS:
        return _SIGNS[glyph]
    match unicodedata.name(glyph, "").split(), unicodedata.decomposition(glyph).split():
        case ["GREEK", case, "LETTER", name], _:
            return name.lower() if case == "SMALL" else name.capitalize()
        case _, [("<super>" | "<sub>") as place, code] if int(code, 16) < 128:
            return ("^" if place == "<super>" else "_") + chr(int(code, 16))
    return glyph.encode("ascii", "backslashreplace").decode()
