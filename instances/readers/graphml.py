"""Reads GraphML. networkx's own reader drops nested graphs and the defaults of keys for `all`."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, ParseError, XMLParser

from rlx.instances.draft import Draft
from rlx.instances.numbering import mapped
from rlx.instances.readers.graph import Arc, Attributes, arcs_draft
from rlx.instances.readers.reading import Reading
from rlx.instances.readers.streams import blocks
from rlx.solvers.support.errors import InputError, quoted

MOST_GRAPHML_BYTES = 100_000_000

_BOOLEANS = {"true": True, "1": True, "false": False, "0": False}
_TYPES: dict[str, Callable[[str], Any]] = {
    "boolean": lambda text: _BOOLEANS[text.strip().lower()],
    **dict.fromkeys(("int", "integer", "long"), int),
    **dict.fromkeys(("float", "double"), float),
}


def read_graphml(path: Path, _: Reading) -> Draft:
    parser = XMLParser()
    try:
        for block in blocks(path, MOST_GRAPHML_BYTES):
            parser.feed(block)
        document = _Document(parser.close())
        nodes, arcs, settings = document.nodes(), list(document.arcs()), document.settings()
    except InputError:
        raise
    except (ParseError, LookupError, ValueError) as error:
        raise InputError(f"It is not valid GraphML: {quoted(error)}.") from None
    # igraph numbers its nodes n0, n1 and so on, and keeps what the user calls them as `name`.
    names = {node: data.get("name") for node, data in nodes.items()}
    distinct = len({None, *names.values()}) > len(names)
    if distinct and all(re.fullmatch(r"n\d+", node) for node in nodes):
        arcs = [(names.get(a, a), names.get(b, b), data) for a, b, data in arcs]
        nodes = {data.pop("name"): data for data in nodes.values()}
        if settings.get("start") in names and settings["start"] not in nodes:
            settings["start"] = names[settings["start"]]
    return replace(arcs_draft(nodes, arcs, document.defaults("edge"), settings), name="graph")


class _Document:
    def __init__(self, root: Element) -> None:
        self._space = root.tag.removesuffix("graphml")
        graphs = root.findall(self._space + "graph")
        if len(graphs) != 1:
            raise InputError(f"It must hold one graph, not {len(graphs)}.")
        (self._graph,) = graphs
        if next(self._graph.iter(self._space + "hyperedge"), None) is not None:
            raise InputError("It has a hyperedge; give each transition an edge of its own.")
        self._keys = {key.attrib["id"]: key for key in root.findall(self._space + "key")}
        self._readers = {
            name: (key.attrib["attr.name"], _TYPES.get(key.get("attr.type", ""), str))
            for name, key in self._keys.items()
            if "attr.name" in key.attrib
        }

    def defaults(self, kind: str) -> Attributes:
        return {
            name: read(default.text or "")
            for key, (name, read) in self._readers.items()
            if self._keys[key].get("for", "all") in (kind, "all")
            for default in self._keys[key].findall(self._space + "default")
        }

    def settings(self) -> Attributes:
        return self.defaults("graph") | self._data(self._graph)

    def nodes(self) -> dict[Any, Attributes]:
        """Each node's attributes. A node that holds a nested graph is left out, so it becomes a
        state only if an edge joins it."""
        nodes = self._graph.iter(self._space + "node")
        states = [node for node in nodes if node.find(self._space + "graph") is None]
        own = {
            it: value
            for it, value in self.defaults("node").items()
            if it not in self.defaults("edge")
        }
        return dict(mapped(lambda node: (node.attrib["id"], own | self._data(node)), states))

    def arcs(self) -> Iterator[Arc]:
        for graph in self._graph.iter(self._space + "graph"):
            usual = "false" if graph.get("edgedefault") == "undirected" else "true"
            edges = graph.findall(self._space + "edge")
            for edge, data in zip(edges, mapped(self._data, edges), strict=True):
                source, target = edge.attrib["source"], edge.attrib["target"]
                yield source, target, data
                if source != target and not _BOOLEANS[edge.get("directed", usual)]:
                    yield target, source, data

    def _data(self, element: Element) -> Attributes:
        data = {}
        for entry in element.findall(self._space + "data"):
            # Keys without a name, and entries with elements inside, are an editor's graphics.
            key = entry.attrib["key"]
            if "attr.name" in self._keys[key].attrib and entry.text and not len(entry):
                name, read = self._readers[key]
                data[name] = read(entry.text)
        return data
