"""The options that choose a method and its parameters."""

from argparse import SUPPRESS, ArgumentError, ArgumentParser, Namespace
from collections.abc import Sequence
from functools import cache
from typing import Any

from rlx.cli.output import prints_to_stderr
from rlx.instances.features import KINDS
from rlx.running import find_method, run_config
from rlx.solvers.feedback import FEEDBACK, FEEDBACKS
from rlx.solvers.feedback.draws import SEED
from rlx.solvers.methods import METHODS
from rlx.solvers.running.config import ITERATE, PRESET, STEPS, RunConfig
from rlx.solvers.support.errors import InputError, quoted
from rlx.solvers.support.parameters import Parameter, Values, Whole, split_spec
from rlx.solvers.support.schedule import EXAMPLES

_PREFIX = "method_"
_NAMED = ("preset", "iterate", "feedback", "features", "initial")
_DECLARED = {each.name: each for method in METHODS.values() for each in method.parameters}
_OF_FEEDBACK = {each.name: each for kind in FEEDBACKS.values() for each in (*kind.parameters, SEED)}


def add_parameter(parser: Any, parameter: Parameter, **options: Any) -> None:
    """Add a parameter's flag. The parameter checks the text later, as it does in Python."""
    default = "" if parameter.default is None else f" (default {parameter.text(parameter.default)})"
    options = {"help": (parameter.help + default).replace("%", "%%"), "metavar": "X"} | options
    parser.add_argument(parameter.flag, **options)


def add_method_options(parser: ArgumentParser) -> None:
    parser.set_defaults(found=METHODS["rpg-pd"], earlier_methods=())
    group = parser.add_argument_group(
        "method", f"A real parameter can be a formula in t, as in {EXAMPLES}."
    )
    group.add_argument(
        "--method",
        help=f"{', '.join(METHODS)}, or your own as file.py:Name (default rpg-pd, but a run on "
        "your own model with no option for a method gets newton-pd)",
    )
    add_parameter(group, PRESET, metavar="textbook|tuned")
    for name, parameter in _DECLARED.items():
        add_parameter(group, parameter, dest=_PREFIX + name, default=SUPPRESS)
    add_parameter(group, ITERATE, metavar="last|average", default=ITERATE.default)
    group = parser.add_argument_group("learning")
    add_parameter(group, FEEDBACK, metavar="|".join(FEEDBACKS))
    for name, parameter in _OF_FEEDBACK.items():
        options = {
            "metavar": "N" if isinstance(parameter, Whole) else "X",
            "help": _help(parameter),
        }
        add_parameter(group, parameter, dest=_PREFIX + name, default=SUPPRESS, **options)
    group.add_argument(
        "--features",
        metavar="FILE",
        help="make the policy log-linear: a .npy file of shape (states, actions, d) or (pairs, d), "
        f"or a kind of features ({', '.join(KINDS)}), such as random:d=20",
    )
    group.add_argument(
        "--initial",
        metavar="FILE",
        help="the first policy: uniform (default), random, or a file as `solve --policy` writes",
    )


def _help(parameter: Parameter) -> str:
    """A parameter's help, with the default of each feedback that takes it."""
    defaults = [
        f"{each.text(each.default)} for {kind.name}"
        for kind in FEEDBACKS.values()
        for each in kind.parameters
        if each.name == parameter.name
    ]
    return f"{parameter.help} (default {', '.join(defaults) or parameter.default})"


def add_change_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--change",
        action="append",
        default=[],
        metavar="T:NAME=X",
        help="let another value take over at step T, such as 50:eta=0.1; repeatable",
    )


def run_options(arguments: Namespace) -> Values:
    """The keywords of `rlx.run` as they were typed, apart from the method and the changes."""
    typed = vars(arguments)
    given = {k.removeprefix(_PREFIX): v for k, v in typed.items() if k.startswith(_PREFIX)}
    return {name: typed[name] for name in _NAMED} | given


def read_config(arguments: Namespace, for_saved_file: bool = False) -> RunConfig:
    """The run that the options describe. Only a saved file takes several `--method`s."""
    if arguments.earlier_methods and not for_saved_file:
        raise InputError("Give one --method. To run several, use `rlx compare` or `rlx sweep`.")
    changes = _changes(getattr(arguments, "change", ()))
    method = arguments.found if arguments.method else None
    return run_config(method, changes=changes, **run_options(arguments))


def settle_methods(parser: ArgumentParser, words: Sequence[str]) -> None:
    """Find the methods before the rest is parsed, since a user's own may declare further flags."""
    probe = ArgumentParser(parser.prog, add_help=False, allow_abbrev=False, usage=SUPPRESS)
    probe.add_argument("--method", action="append", default=[])
    specs = list(map(split_spec, probe.parse_known_args(words)[0].method))
    find, flags = cache(find_method), {word.partition("=")[0] for word in words}
    added = {*_DECLARED, *_OF_FEEDBACK}
    for name, own in specs:
        if own and not parser.get_default("has_method_options"):
            typed = " ".join(f"--{key.replace('_', '-')} {value}" for key, value in own.items())
            raise InputError(
                f"Only `rlx compare` takes options in --method. Here write --method {name} {typed}"
            )
        with prints_to_stderr():
            method = find(name)
        for each in (each for each in method.parameters if each.name not in added):
            try:
                add_parameter(parser, each, dest=_PREFIX + each.name, default=SUPPRESS)
                added.add(each.name)
            except ArgumentError:
                if each.flag in flags and each.name not in own:
                    raise InputError(
                        f"{each.flag} could mean the option of `{parser.prog}` or the parameter of "
                        f"{name}. Give that parameter another name."
                    ) from None
    if specs:
        *earlier, last = (find(name) for name, _ in specs)
        parser.set_defaults(found=last, earlier_methods=tuple(earlier), find_method=find)


def _changes(texts: Sequence[str]) -> dict[int, dict[str, str]]:
    changes: dict[int, dict[str, str]] = {}
    for text in texts:
        t, _, assignment = text.partition(":")
        name, equals, value = assignment.partition("=")
        if not equals:
            raise InputError(f"A change looks like 50:eta=0.1, not {quoted(text)}.")
        changes.setdefault(STEPS.parse(t), {})[name.strip().replace("-", "_")] = value
    return changes
