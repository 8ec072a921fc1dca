"""Pictures as SVG elements. ElementTree escapes every text, so a label never becomes markup."""

from xml.etree.ElementTree import Element, SubElement, tostring

from rlx.export.text import plain

WIDTH = 680
"""Of a picture, in the page's pixels. The page scales it down where it has less room."""
LETTER = 7.2
"""About the width of a character at the pictures' size of text."""
COLOURS = ("#2b6cb0", "#dd8a1e", "#2f9e74", "#b8558f", "#6b5bc7", "#8a6d3b", "#3aa6b9", "#c9463d")


def picture(width: float, height: float, description: str) -> Element:
    """An empty picture. `description` is what a screen reader says in its place."""
    size = {"viewBox": f"0 0 {width:.0f} {height:.0f}", "width": f"{width:.0f}"}
    return Element("svg", size | {"role": "img", "aria-label": plain(description)})


def add(parent: Element, tag: str, **attributes: float | str) -> Element:
    """An underscore in a name stands for a hyphen, and `kind` for the CSS class."""
    written = {
        {"kind": "class"}.get(name, name.replace("_", "-")): (
            value if isinstance(value, str) else f"{value:.6g}"
        )
        for name, value in attributes.items()
    }
    return SubElement(parent, tag, written)


def write(
    parent: Element, x: float, y: float, text: str, anchor: str = "middle", **style: float | str
) -> None:
    """Text whose middle is at the height y. `anchor` is its start, middle or end, which is at x."""
    add(parent, "text", x=x, y=y, dy="0.35em", text_anchor=anchor, **style).text = plain(text)


def write_upward(parent: Element, x: float, y: float, text: str) -> None:
    write(parent, x, y, text, transform=f"rotate(-90 {x:.6g} {y:.6g})")


def add_key(parent: Element, y: float, keys: list[tuple[str, str]]) -> float:
    """Rows of colours and what they mean, from the height y down. Gives the height after them."""
    x = 0.0
    for colour, meaning in keys:
        width = 18 * bool(colour) + LETTER * len(meaning) + 16
        if x and x + width > WIDTH:
            x, y = 0.0, y + 20
        if colour:
            add(parent, "rect", x=x + 1, y=y + 4, width=12, height=12, fill=colour, kind="cell")
        write(parent, x + 18 * bool(colour), y + 10, meaning, "start")
        x += width
    return y + 22 * bool(keys)


def finished(root: Element, height: float) -> str:
    """The picture's markup, cut to this height."""
    root.set("viewBox", f"0 0 {root.get('width')} {height:.0f}")
    return tostring(root, encoding="unicode")


def cut(text: str, most: int) -> str:
    """A label that is too long loses its middle, since labels often differ only at their ends."""
    return text if len(text) <= most else f"{text[: most // 2]}…{text[1 - (most + 1) // 2 :]}"
