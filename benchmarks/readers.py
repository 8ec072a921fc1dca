"""Building, reading and writing models, against the bare NumPy, SciPy and networkx calls.

The peers check nothing and take only clean files with states numbered from 0.
"""

import json
import lzma
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import networkx as nx
import numpy as np
from scipy import sparse

import rlx
from benchmarks.harness import Row, check_agreement, timed
from benchmarks.models import QVBS, Edges, sparse_random
from rlx.solvers.mdp.labels import Labels

GAMMA = 0.9
ROW = np.dtype("i8,i8,i8,f8,f8")


def rows(quick: bool) -> Iterator[Row]:
    with TemporaryDirectory() as folder:
        for states in (100, 10_000) if quick else (100, 10_000, 84_000):
            edges = sparse_random(states, constraints=0)
            yield from _arrays(edges, Path(folder))
            yield from _edge_lists(edges, Path(folder))
            if states <= 10_000:
                yield _graphml(edges, Path(folder))
            yield _drn(_written_as_drn(edges, Path(folder)), Path(folder), "reward")
        for entry in json.loads((QVBS / "answers.json").read_text()) if QVBS.is_dir() else ():
            options = dict(zip(entry["options"][::2], entry["options"][1::2], strict=True))
            signal = options.get("--minimize") or options["--maximize"]
            yield _drn(QVBS / entry["file"], Path(folder), signal)
    for side in (30,) if quick else (30, 300):
        yield _function(side)


def _columns(edges: Edges) -> list[Any]:
    return [edges.source, edges.action, edges.target, edges.probability, edges.reward]


def _by_hand(source: Any, action: Any, target: Any, probability: Any, reward: Any) -> Any:
    pair = source * (action.max() + 1) + action
    return sparse.csr_array((probability, (pair, target))), np.bincount(pair, probability * reward)


def _compared(
    work: str,
    edges: Edges,
    ours: Callable[[], rlx.Model],
    name: str,
    peer: Callable[[], Any],
    target: float | None = None,
) -> Row:
    seconds, model = timed(ours, budget=3)
    peer_seconds, (transitions, reward) = timed(peer, budget=3)
    dynamics, probe = model.dynamics, np.sin(np.arange(edges.states))
    backed_up = model.reward + dynamics.edges.sum(dynamics.probability * probe[dynamics.target])
    check_agreement(work, backed_up, reward + transitions @ probe[: transitions.shape[1]])
    return Row(f"{work}, {len(edges.source):,} transitions", seconds, peer_seconds, name, target)


def _arrays(edges: Edges, folder: Path) -> Iterator[Row]:
    order = np.random.default_rng(0).permutation(len(edges.source))
    shuffled = [column[order] for column in _columns(edges)]
    for work, columns in (("from_edges", _columns(edges)), ("from_edges, shuffled", shuffled)):
        yield _compared(
            work,
            edges,
            lambda columns=columns: rlx.from_edges(*columns, gamma=GAMMA),
            "SciPy CSR",
            lambda columns=columns: _by_hand(*columns),
        )
    path = folder / "model.npz"
    np.savez(path, **dict(zip(("s", "a", "next_state", "p", "r"), _columns(edges), strict=True)))
    yield _compared(
        "read .npz",
        edges,
        lambda: rlx.load(path, gamma=GAMMA),
        "np.load, SciPy CSR",
        lambda: _by_hand(*np.load(path).values()),
    )


def _edge_lists(edges: Edges, folder: Path) -> Iterator[Row]:
    model, path = edges.model(GAMMA), folder / "model.csv"
    table = np.column_stack(_columns(edges))
    yield Row(
        f"write CSV, {len(table):,} transitions",
        timed(lambda: rlx.write_model(model, path, overwrite=True))[0],
        timed(lambda: np.savetxt(folder / "peer.csv", table, "%d,%d,%d,%.17g,%.17g"))[0],
        "np.savetxt",
    )
    short = folder / "short.csv"
    sixteenths = np.floor(table[:, 3].reshape(-1, 3) * 16)
    sixteenths[:, 0] += 16 - sixteenths.sum(axis=1)
    rounded = np.column_stack([table[:, :3], sixteenths.ravel() / 16, table[:, 4].round(2)])
    np.savetxt(short, rounded, "%d,%d,%d,%g,%g", header="s,a,to,p,r", comments="")
    for work, file in (("read CSV", path), ("read CSV of short numbers", short)):
        yield _compared(
            work,
            edges,
            lambda file=file: rlx.load(file, gamma=GAMMA),
            "np.loadtxt, SciPy CSR",
            lambda file=file: _by_hand(
                *np.loadtxt(file, ROW, delimiter=",", skiprows=1, unpack=True)
            ),
            target=1 if len(table) >= 10**6 and file is path else None,
        )
    names = Labels.of(*(f"room {state}" for state in range(edges.states)))
    named = replace(model, dynamics=replace(model.dynamics, state_labels=names))
    rlx.write_model(named, path, overwrite=True)
    path.write_text(path.read_text().replace(",", ";").replace(".", ","))
    seconds, again = timed(lambda: rlx.load(path, gamma=GAMMA))
    check_agreement("text labels", again.reward, model.reward)
    yield Row(f"read CSV with text labels and decimal commas, {len(table):,} transitions", seconds)


def _graphml(edges: Edges, folder: Path) -> Row:
    graph, path = nx.MultiDiGraph(gamma=GAMMA), folder / "model.graphml"
    for source, action, target, chance, reward in zip(
        *(column.tolist() for column in _columns(edges)), strict=True
    ):
        graph.add_edge(source, target, action=action, probability=chance, reward=reward)
    nx.write_graphml(graph, path)

    def peer() -> Any:
        found = nx.read_graphml(path, node_type=int).edges(data=True)
        table = [(s, it["action"], t, it["probability"], it["reward"]) for s, t, it in found]
        return _by_hand(*map(np.array, zip(*table, strict=True)))

    return _compared("read GraphML", edges, lambda: rlx.load(path), "networkx, SciPy CSR", peer)


def _written_as_drn(edges: Edges, folder: Path) -> Path:
    model = edges.model(GAMMA)
    dynamics, path = model.dynamics, folder / f"random-{edges.states}.drn"
    lines = ["@type: MDP", "@parameters", "", "@reward_models", "reward ", "@nr_states"]
    lines += [str(edges.states), "@nr_choices", str(dynamics.pair_count), "@model"]
    for state in range(edges.states):
        lines.append(f"state {state} [0]{' init' * (state == 0)}")
        for action, pair in enumerate(range(*dynamics.pairs.starts[state : state + 2])):
            lines.append(f"\taction {action} [{model.reward[pair]:.10g}]")
            row = dynamics.edges[pair]
            moves = zip(dynamics.target[row], dynamics.probability[row], strict=True)
            lines += (f"\t\t{target} : {chance:.10g}" for target, chance in moves)
    path.write_text("\n".join([*lines, ""]))
    return path


def _drn(path: Path, folder: Path, signal: str) -> Row:
    """Storm reads the plain file, and is charged for the decompression but not for writing it."""
    import stormpy

    unpacking, plain = 0.0, path
    if path.suffix == ".xz":
        unpacking, text = timed(lambda: lzma.decompress(path.read_bytes()))
        plain = folder / path.stem
        plain.write_bytes(text)
    seconds, model = timed(lambda: rlx.load(path, gamma=GAMMA, maximize=signal), budget=3)
    peer_seconds, theirs = timed(lambda: stormpy.build_model_from_drn(str(plain)), budget=3)
    dynamics = model.dynamics
    sizes = dynamics.state_count, dynamics.pair_count, dynamics.edges.total
    check_agreement(path.name, sizes, (theirs.nr_states, theirs.nr_choices, theirs.nr_transitions))
    return Row(f"read {path.name}", seconds, unpacking + peer_seconds, "Storm")


def _function(side: int) -> Row:
    """Two queues and one server, against the search that a user would write."""

    def successors(state: tuple[int, int]) -> Iterator[tuple[Any, ...]]:
        first, second = state
        for action, served in enumerate(((max(first - 1, 0), second), (first, max(second - 1, 0)))):
            yield action, (min(first + 1, side - 1), second), 0.25, -first - second
            yield action, (first, min(second + 1, side - 1)), 0.25, -first - second
            yield action, served, 0.5, -first - second

    def peer() -> Any:
        number, queue, table = {(0, 0): 0}, [(0, 0)], []
        for source, state in enumerate(queue):
            for action, target, chance, reward in successors(state):
                if target not in number:
                    number[target] = len(queue)
                    queue.append(target)
                table.append((source, action, number[target], chance, reward))
        return _by_hand(*map(np.array(table, ROW).__getitem__, ROW.names))

    seconds, model = timed(lambda: rlx.from_function(successors, (0, 0), gamma=GAMMA), budget=3)
    peer_seconds, (_, reward) = timed(peer, budget=3)
    check_agreement("from_function", np.sort(model.reward), np.sort(reward))
    work = f"from_function, {side**2:,} states"
    return Row(work, seconds, peer_seconds, "a search in Python, SciPy CSR")
