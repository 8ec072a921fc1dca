import gzip
import json
import lzma
import re
from fractions import Fraction

import numpy as np
import pytest
from model_contents import assert_sound, by_pair, contents, successors
from shared_files import QVBS, needs_qvbs

import rlx
from rlx.instances.readers.spans import Words

# The unnamed reward model is the empty name before "time".
GAMBLE = """// Exported by storm
@type: MDP
@value_type: rational
@parameters

@reward_models
 time\x20
@nr_states
3
@nr_choices
5
@model
state 0 [0, 1] init
//[x=1]
\taction bet [2, 1/2]
\t\t1 : 1/4
\t\t2 : 0.75
\taction bet [-3e-1, 0]
\t\t0 : 1
\taction __NOLABEL__ [0, 0]
\t\t2 : 1
state 1 [0, 10] "won: a lot" over
\taction 0 [0, 0]
\t\t2 : 1
state 2 [0, 0] over
\taction 0 [0, 0]
\t\t2 : 1
"""


def test_rewards_labels_and_names(read):
    model = read(GAMBLE, "m.drn")
    assert successors(model) == {
        ("0", "bet 0"): {"1": 0.25, "2": 0.75},
        ("0", "bet 1"): {"0": 1},
        ("0", "2"): {"2": 1},
        ("1", "0"): {"2": 1},
        ("2", "0"): {"2": 1},
    }
    pairs = [("0", "bet 0"), ("0", "bet 1"), ("0", "2"), ("1", "0"), ("2", "0")]
    assert {
        name: list(map(by_pair(model, values).get, pairs))
        for name, values in model.all_signals.items()
    } == {
        "reward": [2, -0.3, 0, 0, 0],
        "time": [1.5, 1, 1, 10, 0],
        "over": [1, 0, 1, 0, 0],
        "won: a lot": [0.25, 0, 0, 0, 0],
    }
    assert model.start_name == "0"
    assert read(GAMBLE, "m.drn", until="over").dynamics.terminal.tolist() == [False, True, True]


@pytest.mark.parametrize(
    "text",
    [
        GAMBLE.replace("\n", "\r\n"),
        GAMBLE.replace("\t", "    ").replace(" : ", ":").replace(", ", ",").rstrip(),
        GAMBLE.replace("\nstate", "\n\nstate").replace(" [0, 0]", ""),
    ],
    ids=["Windows", "typed", "no zeros"],
)
def test_other_spellings(read, text):
    assert contents(read(text, "m.drn")) == contents(read(GAMBLE, "m.drn"))


def test_a_compressed_chain_of_many_pieces(read):
    count = 40_000
    states = "".join(
        f"state {n} [{n / 7}]{' init' * (n < 2)}\n\taction 0 [0]\n\t\t{n // 2} : 1\n"
        for n in range(count)
    )
    text = f"@type: DTMC\n@reward_models\n \n@model\n{states}"
    model = read(gzip.compress(text.encode(), 1), "m.drn.gz")
    assert np.array_equal(model.reward, np.arange(count) / 7)
    assert np.array_equal(model.dynamics.target, np.arange(count) // 2)
    assert model.start[:3].tolist() == [0.5, 0.5, 0]


def test_a_label_and_a_reward_of_one_name_are_told_apart(read):
    text = GAMBLE.replace("over", "time")
    with pytest.raises(rlx.InputError, match=r"time\.reward for the reward or time\.label"):
        read(text, "m.drn", minimize="time")
    assert read(text, "m.drn", minimize="time.reward").reward.min() == -10


def test_words_are_read_as_python_reads_them():
    rng = np.random.default_rng(0)
    texts = [str(n) for n in rng.integers(10 ** rng.integers(1, 18, 200))]
    texts += [
        *map(repr, rng.normal(size=200).tolist()),
        "007",
        "1e3",
        "0",
        "00",
        "12345678",
        "-0.5",
        f"1/{3**70}",
    ]
    words = Words(f"{' '.join(texts)}\n".encode())
    assert words.numbers(np.arange(len(texts))).tolist() == [float(Fraction(it)) for it in texts]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("MDP", "CTMC", "Its type is 'CTMC'"),
        ("@parameters\n", "@parameters\np", "parameters or intervals"),
        ("@model", "model", "no DRN file"),
        ("@nr_states\n3", "@nr_states\n4", "Was it cut short?"),
        ("state 1", "state 5", "Line 22: expected the states in order"),
        ("1 : 1/4", "3 : 1/4", "Line 16: there is no state 3"),
        ("1 : 1/4", "1 : 1-p", "Line 16: expected STATE : PROBABILITY"),
        ("1 : 1/4", "1 : 1/2", "Lines 16, 17: in state '0', action 'bet 0', the probability sums"),
        ("[2, 1/2]", "[2]", "Line 15: expected 2 numbers in brackets"),
        ("[0, 10]", "[0, 10, 5]", "more rewards than"),
        ("\t\t0 : 1\n", "", "Line 18: this action leads nowhere"),
        ('lot" over\n', 'lot" over\n1 : 0\n', "Line 23: expected an action"),
    ],
)
def test_mistakes_are_named(read, old, new, message):
    with pytest.raises(rlx.InputError, match=re.escape(message)):
        read(GAMBLE.replace(old, new), "m.drn")


@needs_qvbs
def test_the_benchmark_set_is_read_whole():
    for entry in json.loads((QVBS / "answers.json").read_text()):
        text = lzma.decompress((QVBS / entry["file"]).read_bytes())
        options = dict(zip(entry["options"][::2], entry["options"][1::2], strict=True))
        signal = options.get("--minimize") or options["--maximize"]
        model = rlx.load(QVBS / entry["file"], gamma=0.9, maximize=signal)
        assert_sound(model)
        assert model.dynamics.state_count == text.count(b"\nstate ")
        assert model.dynamics.pair_count == text.count(b"\taction ")


def test_states_and_actions_keep_their_names(read):
    text = GAMBLE.replace("bet [2", "put on(a, b[1]) [2").replace("over\n", "over\n//[x=2]\n")
    text = text.replace("x=2", "x=3\t& !won", 1)
    model = read(text, "m.drn", start="1")
    assert (model.states, model.start_name) == (["x=1", "x=3 & !won", "x=2"], "x=3 & !won")
    assert by_pair(model, model.reward)["x=1", "put on(a, b[1])"] == 2


@pytest.mark.parametrize(
    "question",
    [
        {"gamma": 1, "until": "over"},
        {"gamma": 0.5, "until": "over"},
        {"gamma": 0.5},
        {"gamma": 1, "horizon": 3},
    ],
)
def test_a_start_inside_a_label_has_reached_it(read, question):
    model = read(GAMBLE, "m.drn", maximize="2*over", start={0: 0.5, 1: 0.5}, **question)
    assert rlx.solve(model).value == pytest.approx(2)
    assert rlx.solve(rlx.load(model, start=0, maximize="over")).value == pytest.approx(1)
