"""Write any model as a CSV edge list."""

import shlex
from argparse import ArgumentParser, Namespace

from rlx.cli.model_options import add_model_options, load_model
from rlx.cli.output import print_message
from rlx.exploration.source import command_words
from rlx.export.files import check_writable
from rlx.export.model import check_csv_suffix, write_model
from rlx.instances.question import objective_option


def configure(parser: ArgumentParser) -> None:
    add_model_options(parser)
    parser.add_argument("file", metavar="FILE", help="the .csv file to write")
    parser.add_argument("--force", action="store_true", help="replace the file if it exists")


def execute(arguments: Namespace) -> None:
    check_csv_suffix(arguments.file)
    check_writable(arguments.file, arguments.force)
    model = load_model(arguments)
    write_model(model, arguments.file, overwrite=arguments.force)
    options = model.criterion.options | objective_option(model.objective)
    if model.log is not None:
        # A log has no column for the start.
        is_named = model.start_name == "uniform" or model.start.max() == 1
        options |= {"log": True} | ({"start": model.start_name} if is_named else {})
    words = command_words(arguments.file, options | {"constraints": model.constraints})
    print_message(f"Wrote {arguments.file}. It holds no criterion or budgets, so open it with:")
    print_message("  " + shlex.join(["rlx", *words]))
