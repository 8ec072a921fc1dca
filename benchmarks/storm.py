"""The Quantitative Verification Benchmark Set, from the file to the answer, against Storm.

The models are other people's, so the section is empty unless they lie beside the checkout.
"""

import json
import lzma
import multiprocessing
import os
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import stormpy
from stormpy import environments

import rlx
from benchmarks.harness import Row, check_agreement, timed
from benchmarks.models import QVBS

ACCURACY = 1e-9
CAP = 30.0
"""The seconds after which Storm is stopped; a ratio is then a lower bound."""
WITH_BUDGETS = (
    "consensus-4-2-disagree",
    "firewire_dl-3-400-deadline",
    "exploding-blocksworld-5-goal",
)


def rows(quick: bool) -> Iterator[Row]:
    if not QVBS.is_dir():
        return
    cases = json.loads((QVBS / "answers.json").read_text())
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        plain = [_plain(case, folder) for case in cases if "multi" not in case["storm"]]
        yield from plain
        means = (geometric_mean([getattr(row, side) for row in plain]) for side in ("rlx", "peer"))
        yield Row("the geometric mean of those", *means, "Storm", 2)
        budgeted = folder / "resource-gathering-budget.drn"
        budgeted.write_bytes(lzma.decompress((QVBS / f"{budgeted.name}.xz").read_bytes()))
        yield from _with_budget(budgeted, 0.795)
        for name in WITH_BUDGETS[: 1 if quick else None]:
            yield from _with_budget(*_with_two_costs(name, folder))


def _plain(case: dict, folder: Path) -> Row:
    """Storm is charged for decompressing, and gets its quickest setting that is accurate."""
    path, words = QVBS / case["file"], case["options"]
    options = {flag[2:]: value for flag, value in zip(words[::2], words[1::2], strict=True)}
    ours, value = timed(lambda: rlx.solve(rlx.load(path, **options)).value, budget=2)
    check_agreement(path.name, value / case["value"], 1, ACCURACY)
    unpacking, text = timed(lambda: lzma.decompress(path.read_bytes()))
    (plain := folder / path.stem).write_bytes(text)
    peers: dict[str, float] = {}
    for setting in ("sound", "value iteration", "policy iteration"):
        cap = min([CAP, *(4 * seconds + 1 for seconds in peers.values())])
        seconds, found = _stopped(partial(_storm, plain, case["storm"], setting), cap)
        if found is not None and abs(found / case["value"] - 1) <= ACCURACY:
            peers[f"Storm, {setting}"] = unpacking + seconds
    return Row.against_best(path.name.partition(".")[0], ours, peers)


def _with_budget(path: Path, budget: float) -> Iterator[Row]:
    def load() -> rlx.Model:
        return rlx.load(path, gamma=1, minimize="r", constraints=f"c<={budget!r}")

    questions = {
        "one budget": (lambda: rlx.solve(load()).value, f'R{{"c"}}<={budget!r}'),
        "frontier to 1e-8": (lambda: rlx.frontier(load(), tolerance=1e-8), 'R{"c"}min=?'),
    }
    for work, (answer, second) in questions.items():
        ours, value = timed(answer, budget=2)
        formula = f'multi(R{{"r"}}min=? [C], {second} [C])'
        cap = max(CAP, 3 * ours)  # Long enough to tell whether the target is met.
        seconds, found = _stopped(partial(_storm, path, formula, "sound"), cap)
        if found is not None:
            check_agreement(path.name, value, found, 1e-6)
        name = "Storm" if seconds < cap else "Storm, stopped"
        yield Row(f"{path.stem}, {work}", ours, seconds, name, 2)


def _storm(path: Path, formula: str, setting: str) -> float | None:
    """The value, or None for a frontier."""
    environment = environments.sound() if setting == "sound" else environments.Environment()
    solver = environment.solver().min_max()
    solver.precision = stormpy.Rational(f"1/{10**9 if setting == 'sound' else 10**12}")
    if setting == "policy iteration":
        solver.method = environments.MinMaxMethod.POLICY_ITERATION
    environment.modelchecker().multi().precision = stormpy.Rational(f"1/{10**8}")
    model = stormpy.build_model_from_drn(str(path))
    question = stormpy.parse_properties(formula)[0]
    result = stormpy.model_checking(
        model, question, only_initial_states=True, environment=environment
    )
    if result.is_pareto_curve_check_result():
        return None
    return float(result.get_value(model.initial_states[0]))


def _stopped(work: Callable[[], float | None], cap: float) -> tuple[float, float | None]:
    """As `timed`, in a process of its own, since Storm cannot be interrupted."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)

    def child() -> None:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # Storm prints its warnings there.
        sender.send(timed(work, budget=cap / 8))

    process = context.Process(target=child)
    process.start()
    outcome = receiver.recv() if receiver.poll(1.2 * cap) else (cap, None)
    process.kill()
    process.join()
    return outcome


def _with_two_costs(name: str, folder: Path) -> tuple[Path, float]:
    """The model with two random costs, and a chance of 0.01 that each move ends the run.

    The budget lies halfway between the least possible and what the best policy would use.
    """
    model = rlx.load(QVBS / f"{name}.drn.xz", gamma=0.99, until="goal", maximize="goal")
    dynamics, end = model.dynamics, model.dynamics.state_count
    costs = np.random.default_rng(0).integers(0, 5, (dynamics.pair_count, 2))
    lines = ["@type: MDP\n@parameters\n\n@reward_models\nr c"]
    lines.append(f"@nr_states\n{end + 1}\n@nr_choices\n{dynamics.pair_count + 1}\n@model")
    for state in range(end):
        lines.append(f"state {state} [0, 0]{' init' * bool(model.start[state])}")
        for action, pair in enumerate(range(dynamics.pair_count)[dynamics.pairs[state]]):
            lines.append(f"\taction {action} {costs[pair].tolist()}")
            edges = dynamics.edges[pair]
            moves = zip(dynamics.target[edges], dynamics.probability[edges].tolist(), strict=True)
            lines += [
                *(f"\t\t{to} : {0.99 * chance!r}" for to, chance in moves),
                f"\t\t{end} : 0.01",
            ]
    lines.append(f"state {end} [0, 0]\n\taction 0 [0, 0]\n\t\t{end} : 1\n")
    (path := folder / f"{name}.drn").write_text("\n".join(lines))
    budgets = rlx.frontier(rlx.load(path, gamma=1, minimize="r"), "c", tolerance=0.1).budgets
    return path, round(float(budgets[0] + budgets[-1]) / 2, 3)
