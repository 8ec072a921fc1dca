"""Reads a tour's file: Markdown with a title, then each stop's heading, command and text."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, partial
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

from rlx.cli.tours.scenes import Scenes
from rlx.export.text import plain
from rlx.instances.readers.streams import existing, text_of
from rlx.solvers.support.errors import InputError, RlxError, unknown_name
from rlx.solvers.support.progress import report
from rlx.tui.tours.tour import Scene, Stop, Tour

MOST_BYTES, MOST_STOPS = 1_000_000, 200
"""Far more than a lecture needs, and little enough that every stop can be tried at the start."""
COLUMNS, MOST_LINES = 80, 10
"""The most text that a stop may have. More would crowd out the picture in an 80×24 window."""

_HEADING = re.compile(r"(?:#\s|#{2,6}(?!#))\s*(\S.*)")
_FENCE = re.compile(r"(```|~~~)[^`]*")
_COMMAND = re.compile(r"`*(?:\$\s*)?rlx(?:\s([^`]*))?`*", re.IGNORECASE)
_NAMED_COMMAND = re.compile(r"[`$\s]*rlx (run|compare|limits) ")
_NEW_LINE = re.compile(r"\n\n+|\n(?=(?:[-*•]|\d\.) )")
"""Between paragraphs, and before an item of a list."""
_PREDICTION = re.compile(r"^Predict:.*$", re.MULTILINE)


class _NumberedLine(NamedTuple):
    number: int
    text: str


class _HeadedLines(NamedTuple):
    heading: _NumberedLine
    body: list[_NumberedLine]


def built_in_files() -> dict[str, Path]:
    """The files of the built-in tours, by name. Each file is called `<position>-<name>.md`."""
    folder = Path(str(files("rlx.tui.tours"))) / "lessons"
    return {path.stem.partition("-")[2]: path for path in sorted(folder.glob("*.md"))}


@cache
def built_in_tours() -> dict[str, Tour]:
    return {name: read_tour(path) for name, path in built_in_files().items()}


def open_tour(name: str) -> Tour:
    """The built-in tour of this name, or else the tour in this file.

    Every scene of a file is built once here, so that its errors appear before the tour starts.
    """
    if name in built_in_files():
        return built_in_tours()[name]
    if re.fullmatch(r"[\w-]+", name) and not Path(name).exists():
        raise InputError(f"{unknown_name('tour', name, built_in_files())} Or name a file.")
    tour = read_tour(existing(name))
    for number, stop in enumerate(tour.stops):
        report("Checking the tour", number / len(tour.stops))
        if stop.scene is not None:
            stop.scene()
    return tour


def read_tour(path: Path) -> Tour:
    with _located(path):
        text = text_of(path, MOST_BYTES)[0]
    sections = _sections(path, text)
    if len(sections) < 2 or any(_NAMED_COMMAND.match(line.text) for line in sections[0].body[:2]):
        with _located(path, sections[0].heading.number if sections else 1):
            raise InputError(
                "A tour needs a title, as in '# My tour', and then a heading for each stop, as in "
                "'## The first stop'."
            )
    (title, summary), *stops = sections
    if len(stops) > MOST_STOPS:
        with _located(path, stops[MOST_STOPS].heading.number):
            raise InputError(f"A tour may have {MOST_STOPS} stops at most.")
    scenes = Scenes(path.absolute().parent)
    return Tour(
        plain(title.text),
        _prose(summary).replace("\n", " "),
        tuple(stop for each in stops for stop in _stops(path, each, scenes)),
    )


def _sections(path: Path, text: str) -> list[_HeadedLines]:
    sections: list[_HeadedLines] = []
    for number, written in enumerate(text.split("\n"), 1):
        line = written.strip()
        if heading := _HEADING.fullmatch(line):
            sections.append(_HeadedLines(_NumberedLine(number, " ".join(heading[1].split())), []))
        elif sections:
            sections[-1].body.append(_NumberedLine(number, "" if _FENCE.fullmatch(line) else line))
        elif line:
            with _located(path, number):
                raise InputError("A tour begins with its title, as in '# My tour'.")
    return sections


def _stops(path: Path, section: _HeadedLines, scenes: Scenes) -> list[Stop]:
    """The stops under one heading: one, or a question and its answer if it has `Predict:`."""
    heading, (command, prose) = section.heading, _split_command(path, section.body)
    title, text = plain(heading.text), _prose(prose)
    scene = None if command is None else partial(_scene, scenes, command, path)
    stops = [Stop(title, text, scene)]
    if asked := _PREDICTION.search(text):
        question, answer = text[: asked.end()], text[asked.end() + 1 :]
        at_start = scene and partial(scene, at_start=True)
        answer = text if scene is None or not answer else answer
        stops = [Stop(title, question, at_start, asks=True), Stop(title, answer, scene)]
    with _located(path, heading.number):
        if command is None and not text:
            raise InputError("This stop needs a text, or a command such as: rlx run chain")
        if (count := max(len(stop.lines(COLUMNS)) for stop in stops)) > MOST_LINES:
            raise InputError(
                f"This stop's text takes {count} lines of {COLUMNS} columns, and {MOST_LINES} is "
                "the limit. Make two stops of it."
            )
    return stops


def _split_command(
    path: Path, body: list[_NumberedLine]
) -> tuple[_NumberedLine | None, list[_NumberedLine]]:
    """A stop's command, as the words after `rlx`, and the lines that are not part of it."""
    first = next((i for i, line in enumerate(body) if _COMMAND.fullmatch(line.text)), None)
    if first is None:
        return None, body
    command, end = body[first].text, first + 1
    while command.endswith("\\") and end < len(body):
        command, end = command[:-1] + body[end].text, end + 1
    following = next((line for line in body[end:] if line.text), None)
    if following and _NAMED_COMMAND.match(following.text):
        with _located(path, following.number):
            raise InputError("A stop has one command. To show several runs, use rlx compare.")
    words = re.sub(r"^[`$\s]*rlx", "", command.rstrip("`"), flags=re.IGNORECASE)
    return _NumberedLine(body[first].number, words), body[:first] + body[end:]


def _scene(scenes: Scenes, command: _NumberedLine, path: Path, at_start: bool = False) -> Scene:
    with _located(path, command.number):
        return scenes.of(command.text, at_start)


def _prose(lines: list[_NumberedLine]) -> str:
    paragraphs = _NEW_LINE.split("\n".join(line.text for line in lines).strip())
    return "\n".join(plain(" ".join(each.split())) for each in paragraphs)


@contextmanager
def _located(path: Path, line: int | None = None) -> Iterator[None]:
    """An error within this block gets the file and the line in front of its message."""
    try:
        yield
    except RlxError as error:
        raise InputError(f"{path}{f', line {line}' if line else ''}: {error}") from None
