"""Measures rlx beside its peers: `uv run --group benchmarks python -m benchmarks`.

A section is a module of this folder whose `rows(quick: bool)` yields `harness.Row`s.
"""

import argparse
import os
from importlib import import_module

SECTIONS: list[str] = [
    # One line for each section, in the order of the table.
    "steps",
    "optimum",
    "criteria",
    "modellers",
    "growth",
    "storm",
    "answers",
    "deterministic",
    "records",
    "vary",
    "tuning",
    "learning",
    "screen",
    "drawings",
    "lab",
    "readers",
]

THREAD_SETTINGS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS",
)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description="Time rlx and its peers.")
    parser.add_argument("sections", nargs="*", metavar="section", help=", ".join(SECTIONS))
    parser.add_argument("--quick", action="store_true", help="leave out the largest inputs")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(SECTIONS):
        parser.error(f"no section {', '.join(sorted(unknown))}; choose from {', '.join(SECTIONS)}")

    # BLAS reads these when NumPy is first imported.
    os.environ.update(dict.fromkeys(THREAD_SETTINGS, "1"))
    from benchmarks.harness import HEADER

    print(HEADER)
    for section in arguments.sections or SECTIONS:
        for row in import_module(f"benchmarks.{section}").rows(arguments.quick):
            print(row.markdown(), flush=True)


if __name__ == "__main__":
    main()
