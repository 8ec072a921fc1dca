"""Builds the report's pictures with ElementTree, which escapes every text that it is given."""

from collections.abc import Iterable
from xml.etree.ElementTree import Element, SubElement, tostring

from rlx.export.text import plain

WIDTH = 680
"""A picture's width in pixels. A narrower page scales the picture down."""
LETTER = 7.2
"""About the width of a character in a picture, in pixels."""

ColourKey = tuple[str, str]
"""A CSS colour, or nothing, and what it means."""


def add(parent: Element, tag: str, text: str = "", **attributes: float | str) -> Element:
    """Add an element. In an attribute's name, _ stands for a hyphen, and `kind` for `class`."""
    element = SubElement(parent, tag)
    element.text = plain(text)
    for name, value in attributes.items():
        written = value if isinstance(value, str) else f"{value:.6g}"
        element.set("class" if name == "kind" else name.replace("_", "-"), written)
    return element


def write(
    svg: Element, x: float, y: float, text: str, anchor: str = "middle", **style: str
) -> None:
    """Write a text at the height y. `anchor` says whether its start, middle or end is at x."""
    add(svg, "text", text, x=x, y=y, dy="0.35em", text_anchor=anchor, **style)


def new_svg(height: float) -> Element:
    return Element("svg", viewBox=f"0 0 {WIDTH} {height:.0f}", width=str(WIDTH))


def figure(picture: Element, keys: Iterable[ColourKey], caption: str) -> str:
    """The HTML of a picture, with its key and its caption under it."""
    root = Element("figure")
    root.append(picture)
    key = add(root, "div", kind="key")
    for colour, meaning in keys:
        add(key, "span", meaning, style=f"border-left: 1em solid {colour}" * bool(colour))
    add(root, "figcaption", caption)
    return tostring(root, encoding="unicode", short_empty_elements=False)


def cut(text: str, most: int) -> str:
    """The text cut to `most` characters. It loses its middle, as labels differ at their ends."""
    return text if len(text) <= most else f"{text[: most // 2]}…{text[1 - (most + 1) // 2 :]}"
