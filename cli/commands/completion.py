"""Print a completion script. In bash: eval "$(rlx completion bash)"."""

from argparse import ArgumentParser, Namespace

import shtab

from rlx.cli.parsing import COMMANDS, command_module
from rlx.instances.builtin import FAMILIES
from rlx.lab.registry import EXPERIMENTS
from rlx.solvers.methods import METHODS
from rlx.solvers.presets import PRESET
from rlx.solvers.recipe import ITERATE

_NAMES = {
    "method": list(METHODS),
    "preset": list(PRESET.choices),
    "iterate": list(ITERATE.choices),
    "experiment": list(EXPERIMENTS),
}
_MODELS = {
    "bash": f'_rlx_models() {{ compgen -W "{" ".join(FAMILIES)}" -- "$1"; compgen -f -- "$1"; }}',
    "zsh": f"_rlx_models() {{ compadd {' '.join(FAMILIES)}; _files }}",
}


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("shell", choices=tuple(_MODELS))


def execute(arguments: Namespace) -> None:
    root = ArgumentParser("rlx")
    commands = root.add_subparsers()
    for name, (_, line) in COMMANDS.items():
        parser = commands.add_parser(name, help=line)
        command_module(name).configure(parser)
        for action in parser._actions:
            action.choices = _NAMES.get(action.dest, action.choices)
            if action.dest == "model":
                vars(action)["complete"] = dict.fromkeys(_MODELS, "_rlx_models")
            elif action.metavar == "FILE":
                vars(action)["complete"] = shtab.FILE
    print(shtab.complete(root, arguments.shell, preamble=_MODELS[arguments.shell]))
