"""The list of commands, and the parser of the one that is named."""

import re
from argparse import Action, ArgumentParser, Namespace, RawDescriptionHelpFormatter
from difflib import get_close_matches
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from rlx.cli.method_options import settle_methods
from rlx.solvers.support.errors import InputError, quoted, unknown_name

COMMANDS: dict[str, tuple[str, str]] = {
    "run": ("run", "run a method without the screen"),
    "solve": ("solve", "the exact optimum, or the regularised saddle"),
    "evaluate": ("evaluate", "the exact totals of your own policy, and where it loses"),
    "simulate": ("simulate", "episodes under a policy, and the spread of their totals"),
    "sweep": ("sweep", "a grid of runs"),
    "compare": ("compare", "methods on models with many seeds, against the true optimum"),
    "frontier": ("frontier", "the optimum as a function of one budget"),
    "vary": ("vary", "the exact optimum as a parameter varies, and where the policy switches"),
    "draw": ("draw", "a policy as a map, a line or a graph"),
    "limits": ("limits", "an experiment of the statistical limits lab"),
    "list": ("catalogue", "instances, methods and experiments"),
    "export": ("export", "write any model as an edge list"),
    "completion": ("completion", "print a shell completion script"),
}
"""Each command's module in `rlx.cli.commands`, and its line in `rlx --help`."""


class _Version(Action):
    def __call__(self, parser: ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version

        print(f"rlx {version('rlx')}")
        parser.exit()


class _StoreOnce(Action):
    """Stores an option's value, and refuses a second, different one instead of dropping either."""

    def __call__(
        self, parser: ArgumentParser, namespace: Namespace, value: Any, flag: str | None = None
    ) -> None:
        given = vars(namespace).setdefault("given_once", {})
        if given.setdefault(self.dest, value) != value:
            raise InputError(
                f"{flag} is given twice, as {quoted(given[self.dest])} and as {quoted(value)}. "
                "It takes one value, so keep one."
            )
        setattr(namespace, self.dest, value)


def command_module(name: str | None) -> ModuleType:
    """A command's module, or for None that of the explorer."""
    return import_module(f"rlx.cli.commands.{COMMANDS[name][0] if name else 'explore'}")


def parser_for(name: str | None) -> ArgumentParser:
    module = command_module(name)
    if name:
        parser = ArgumentParser(f"rlx {name}", description=module.__doc__, allow_abbrev=False)
    else:
        listing = "\n".join(f"  {each:<12}{line}" for each, (_, line) in COMMANDS.items())
        parser = ArgumentParser(
            "rlx",
            usage="rlx [MODEL] [options]\n       rlx COMMAND ... (rlx COMMAND --help says more)",
            description=f"{module.__doc__}\n\ncommands:\n{listing}",
            formatter_class=RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        parser.add_argument("--version", action=_Version, nargs=0, help="print the version")
    parser.register("action", None, _StoreOnce)
    module.configure(parser)
    return parser


def parse(words: list[str]) -> tuple[ModuleType, Namespace]:
    """The named command's module and parsed arguments. `arguments.words` keeps the typed words."""
    first = words[0] if words else ""
    name = first if first in COMMANDS else None
    mistyped = first.isalpha() and get_close_matches(first, COMMANDS, cutoff=0.65)
    if name is None and mistyped and not Path(first).exists():
        raise unknown_name("command", first, COMMANDS)
    parser, rest = parser_for(name), joined(words[1:] if name else words)
    if parser.get_default("found") is not None:
        settle_methods(parser, rest)
    return command_module(name), parser.parse_args(rest, Namespace(words=words))


def joined(words: list[str]) -> list[str]:
    """Tie a value such as -1e-3 or -cost to its flag, or argparse would take it for a flag."""
    tied: list[str] = []
    for word in words:
        if tied and re.fullmatch(r"--[\w-]+", tied[-1]) and re.match(r"-(?!-|h$).", word):
            tied[-1] += "=" + word
        else:
            tied.append(word)
    return tied
