"""List the instances, methods, feedbacks, features and experiments, with their parameters."""

from argparse import ArgumentParser, Namespace
from collections.abc import Mapping
from typing import Any

from rlx.cli.output import add_output_options, check_destinations, emit, print_line
from rlx.export.table import Table
from rlx.instances.builtin import FAMILIES
from rlx.instances.features import KINDS
from rlx.lab.registry import EXPERIMENTS
from rlx.solvers.feedback import FEEDBACKS
from rlx.solvers.methods import METHODS
from rlx.solvers.support.parameters import Parameter


class Registries:
    def __init__(self) -> None:
        self.kinds: Mapping[str, Mapping[str, Any]] = {
            "instances": FAMILIES,
            "methods": METHODS,
            "feedbacks": FEEDBACKS,
            "features": KINDS,
            "experiments": EXPERIMENTS,
        }

    def record(self) -> Mapping[str, Any]:
        return {
            kind: [
                {"name": name, "summary": e.summary, "parameters": list(map(_facts, e.parameters))}
                for name, e in entries.items()
            ]
            for kind, entries in self.kinds.items()
        }

    def table(self) -> Table:
        rows = [
            {"kind": kind, "entry": entry["name"], **parameter}
            for kind, entries in self.record().items()
            for entry in entries
            for parameter in entry["parameters"]
        ]
        return {heading: [row[heading] for row in rows] for heading in rows[0]}

    def describe(self) -> None:
        for kind, entries in self.kinds.items():
            print_line(kind.capitalize())
            for name, entry in entries.items():
                print_line(f"  {name}: {entry.summary}")
                for each in entry.parameters:
                    default = "" if each.default is None else f"={each.text(each.default)}"
                    print_line(f"      {each.name + default:<18} {each.limits}")
            print_line()


def configure(parser: ArgumentParser) -> None:
    add_output_options(parser)


def execute(arguments: Namespace) -> None:
    check_destinations(arguments)
    registries = Registries()
    emit(registries, arguments, registries.describe)


def _facts(parameter: Parameter) -> dict[str, Any]:
    return {fact: getattr(parameter, fact) for fact in ("name", "default", "limits", "help")}
