"""Damaged input gives a sound model or an InputError, and nothing else."""

import gzip
import io
import json
import os
import random
import re
import zipfile
from contextlib import suppress

import networkx as nx
import numpy as np
import pytest
from model_contents import assert_sound, contents

import rlx
from rlx.instances.policies import read_policy

ROUNDS = int(os.environ.get("RLX_FUZZ_ROUNDS", "300"))

PIECES = [
    *",;\t\"' \n\r.-+=:/%#<>\\()[]\0\x1b\ufeffé٣≤²",
    *("", "0", "1", "9", "nan", "inf", "1e999", "1e-400", "1,000", "1/0", "9" * 5000, "<=", ">="),
    *("'\\ud800", "\udcff", "uniform", "outcome"),
]
CSV = """state,action,next_state,probability,reward,cost,start_probability
a,go,a,0.5,1,0,1
a,go,b,0.5,-2,1.5,1
b,go,7,1,0,0,0
b,stay,b,1,3,0,0
7,,,,,,0
"""
DRN = (
    "@type: MDP\n@reward_models\n c \n@model\nstate 0 [1, 2] init\n\taction go [0, 1/2]\n"
    "\t\t0 : 0.5\n\t\t1 : 1/2\nstate 1 [0, 0] goal\n\taction 0 [0, 0]\n\t\t1 : 1\n"
)
ARRAYS = [
    {"P": np.full((3, 2, 2), 0.5), "R": np.ones((2, 3)), "cost": np.ones(2), "start": 0},
    {"Q_data": np.ones(2), "Q_indices": [1, 0], "Q_indptr": [0, 1, 2], "Q_shape": (2, 2)}
    | {"R": [1, 2], "s_indices": [0, 1], "a_indices": [0, 0], "beta": 0.5},
    {"s": [0, 1], "a": ["x", "y"], "to": [1, 2], "p": [1, 1], "r": [0, 1], "cost": [2, 3]},
]


def mutated(rng, text):
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(text) + 1)
        other = rng.randrange(len(text) + 1)
        piece = rng.choice(PIECES) if rng.random() < 0.8 else text[other : other + 20]
        text = text[:at] + piece + text[at + rng.choice([0, 0, 1, 1, 3, 20]) :]
    return text


def corrupted(rng, content):
    at = rng.randrange(len(content))
    return content[:at] + rng.randbytes(rng.randint(0, 2)) + content[at + rng.randint(0, 2) :]


def odd_array(rng):
    values = rng.choices([0, 1, 1, 2, -1, 0.5, np.nan, -np.inf, 1e300, 2**62], k=18)
    shape = [rng.choice([0, 1, 2, 2, 2, 3]) for _ in range(rng.randrange(4))]
    with np.errstate(all="ignore"):
        kind = rng.choice(["f8", "f8", "i8", "i8", "u8", "i1", "f2", "?", "U3", "S3", "c16", "V8"])
        return np.resize(values, shape).astype(kind)


def npz(arrays):
    buffer = io.BytesIO()
    np.savez(buffer, **arrays)
    return buffer.getvalue()


def survivors(attempt):
    """The models that seeded attempts give; some must be refused and some must load."""
    models = []
    for seed in range(ROUNDS):
        with suppress(rlx.InputError):
            models.append(attempt(random.Random(seed)))
    for model in models:
        assert_sound(model)
    assert 0 < len(models) < ROUNDS
    return models


@pytest.mark.parametrize("text", [CSV, CSV.replace(",", ";").replace(".", ",")], ids=[",", ";"])
def test_edge_lists(read, round_trip, text):
    models = survivors(lambda rng: read(mutated(rng, text).encode(errors="surrogateescape")))
    for model in models:
        assert contents(round_trip(model)) == contents(model)


def test_archives(read):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(zipfile.ZipInfo("é.csv"), CSV)
    files = [
        ("model.csv.gz", gzip.compress(CSV.encode(), mtime=0)),
        ("model.zip", buffer.getvalue()),
        ("model.npz", npz(ARRAYS[0])),
    ]
    for name, content in files:
        survivors(lambda rng, name=name, content=content: read(corrupted(rng, content), name))


@pytest.mark.parametrize("arrays", ARRAYS, ids=["dense", "pairs", "edges"])
def test_arrays(read, arrays):
    def attempt(rng):
        names = rng.sample([*arrays, "layout", "rho", "x_indptr"], rng.randint(1, 2))
        return read(npz(arrays | {name: odd_array(rng) for name in names}), "model.npz")

    survivors(attempt)


@pytest.mark.parametrize(
    ("name", "text", "options"),
    [
        ("m.csv", "state,action,p_a,p_b,reward\na,go,0.5,0.5,1\nb,go,1,,2\n", {}),
        ("m.csv", "a,go,b,1,2\nb,go,a,1,0\n", {"columns": "s,a,to,p,r"}),
        ("m.json", '{"start": "a", "rows": [{"s": "a", "to": [1, 2], "p": 1, "r": 2}]}', {}),
        ("m.json", '{"s": [1, 2], "to": [2, 1], "p": [1, 1], "r": [0, 1]}', {}),
        ("m.json", '[["s", "to", "p", "r"], [1, 1, 1, 1], [2, 1, 1, 0]]', {}),
        ("m.json", '{"0": {"a": [[1, 1, 2, true]]}, "1": {"a": [[1, 0, 0, false]]}}', {}),
    ],
)
def test_other_tables(read, name, text, options):
    survivors(
        lambda rng: read(mutated(rng, text).encode(errors="surrogateescape"), name, **options)
    )


def test_json_of_any_shape(read):
    def value(rng, depth):
        kind, size = rng.randrange(3) if depth else 0, rng.randrange(5)
        if kind == 0:
            return rng.choice([0, 1, 1, 0.5, "a", "state", None, True, 10**400, [], {}])
        parts = [value(rng, depth - 1) for _ in range(size)]
        keys = rng.sample(["s", "to", "p", "r", "rows", "start", "gamma", "0"], size)
        return parts if kind == 1 else dict(zip(keys, parts, strict=True))

    def attempt(rng):
        record = {"s": 0, "to": 0, "p": 1, "r": 1} | {rng.choice("spra"): value(rng, 2)}
        wrapped = {"rows": [record], rng.choice(["start", "gamma"]): value(rng, 2)}
        document = rng.choice([value(rng, 4), [record], wrapped])
        return read(json.dumps(document), "m.json", gamma=rng.choice([None, 0.9]))

    survivors(attempt)


def test_drn(read):
    survivors(lambda rng: read(mutated(rng, DRN).encode(errors="surrogateescape"), "m.drn"))


def test_graphml(read):
    graph = nx.DiGraph([(0, 1, {"reward": 1.5, "action": "go", "probability": 1, "c": 2})], start=0)
    text = "\n".join(nx.generate_graphml(graph))
    survivors(lambda rng: read(mutated(rng, text).encode(errors="surrogateescape"), "m.graphml"))


@pytest.mark.parametrize(
    "spec", ["chain:length=4,slip=0.2", "./m.csv", "gym:FrozenLake-v1:desc=SH/FG,cost=enter:1+2"]
)
def test_model_syntax(spec, tmp_path, monkeypatch):
    if spec.startswith("gym:"):
        pytest.importorskip("gymnasium")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "m.csv").write_text(CSV)
    survivors(lambda rng: rlx.load(mutated(rng, spec), gamma=0.9))


@pytest.mark.parametrize(
    ("option", "text"), [("constraints", "effort<=0.5"), ("start", "1"), ("gamma", "0.9")]
)
def test_option_syntax(option, text):
    chain = rlx.load("chain")
    survivors(lambda rng: rlx.load(chain, **{option: mutated(rng, text)}))


LOG = """episode,step,state,action,reward,done
1,0,a,go,1,0
1,1,b,go,-2,0
1,2,a,stay,0.5,1
2,0,b,go,1,0
2,1,b,go,1,0
2,2,a,,,
"""


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("text", "options"),
    [
        (LOG, {"log": True}),
        (LOG, {"log": True, "censored": True, "columns": "state=state+step"}),
        ("s,a,to,count,r,done\na,go,b,3,1,0\nb,go,a,2,0,0\nb,go,,1,0,1\n", {}),
        ("state,action,a,b,reward\na,go,3,1,1\nb,go,1,,2\n", {"log": True}),
        ("s,a,to,p,r,step,terminal_r\na,go,b,1,1,,2\nb,go,a,1,0,0,\n", {"horizon": 2}),
        ("s,a,to,rate,r,c_rate\na,go,b,2,1,3\na,go,a,1,1,3\nb,go,a,1,0,0\n", {}),
    ],
)
def test_logs_and_timed_models(read, text, options):
    survivors(lambda rng: read(mutated(rng, text).encode(errors="surrogateescape"), **options))


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("option", "text"),
    [
        ("rewards", "state,action,step,tax\na,go,0,1\na,go,,2\nb,stay,1,3\n"),
        ("rewards", "state,next_state,step,tax\na,b,0,1\nb,7,,2\n"),
        ("terminal_values", "state,reward\na,1\n7,2\n"),
        ("policy", "step,state,action,probability\n,a,go,1\n,b,go,0.5\n,b,stay,0.5\n1,b,go,1\n"),
    ],
)
def test_further_tables(read, tmp_path, option, text):
    path, model = tmp_path / "further.csv", read(CSV, horizon=3)

    def attempt(rng):
        path.write_bytes(mutated(rng, text).encode(errors="surrogateescape"))
        if option != "policy":
            return read(CSV, horizon=3, **{option: path})
        assert model.stages.pairs.sum(read_policy(model, path)) == pytest.approx(1)
        return model

    survivors(attempt)


@pytest.mark.parametrize("name", ["m.csv", "m.drn"])
def test_a_number_that_is_damaged_is_never_read_as_another(read, name):
    text = CSV if name == "m.csv" else DRN
    clean = contents(read(text, name))
    for number in re.finditer(r"(?<=[,\[ ])-?[\d./]+(?=[,\]]|\n)", text):
        for damage in ("", "x", "#N/A", "nan", "1..0", "inf", "--1"):
            damaged = text[: number.start()] + damage + text[number.end() :]
            with suppress(rlx.InputError):
                model = contents(read(damaged, name))
                # A damaged label is another label, which this test is not about.
                if model["successors"] == clean["successors"]:
                    assert model == clean, damaged
