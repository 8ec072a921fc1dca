import io
import re
import zipfile

import numpy as np
import pytest
from model_contents import by_pair, contents, successors
from scipy import sparse

import rlx

S, A = 4, 3
_rng = np.random.default_rng(0)
P = _rng.multinomial(8, np.ones(S) / S, (S, A)) / 8
R = _rng.integers(-9, 9, (S, A, S)).astype(float)
EXPECTED = (P * R).sum(axis=2)
PAIRS = dict(zip(("s_indices", "a_indices"), np.indices((S, A)).reshape(2, -1), strict=True))


def per_action(array):
    return [sparse.csr_matrix(array[:, action]) for action in range(A)]


def npz(**arrays):
    buffer = io.BytesIO()
    np.savez_compressed(buffer, **arrays)
    return buffer.getvalue()


def csr_parts(name, array):
    rows = sparse.csr_array(array.reshape(-1, array.shape[-1]))
    parts = {"data": rows.data, "indices": rows.indices, "indptr": rows.indptr}
    return {f"{name}_{part}": it for part, it in (parts | {"shape": array.shape}).items()}


def assert_is_the_model(model):
    pairs = list(np.ndindex(S, A))
    assert successors(model) == {
        (str(s), str(a)): {str(t): p for t, p in enumerate(P[s, a]) if p} for s, a in pairs
    }
    assert by_pair(model, model.reward) == {(str(s), str(a)): EXPECTED[s, a] for s, a in pairs}


@pytest.mark.parametrize(
    ("transitions", "reward", "options"),
    [
        (P, EXPECTED, {}),
        (P, R, {}),
        (P.tolist(), EXPECTED.T.tolist(), {}),
        (P.transpose(1, 0, 2), EXPECTED, {}),
        (P.transpose(1, 0, 2).astype(np.float32), R.transpose(1, 0, 2), {}),
        (P.transpose(0, 2, 1), R.transpose(0, 2, 1), {}),
        (per_action(P), EXPECTED, {}),
        (np.array(per_action(P), dtype=object), per_action(R), {}),
        (sparse.coo_array(P), sparse.csc_array(EXPECTED), {}),
        (P.reshape(-1, S), EXPECTED.ravel(), PAIRS),
        (sparse.lil_matrix(P.reshape(-1, S)), R.reshape(-1, S), PAIRS),
    ],
)
def test_layouts(transitions, reward, options, round_trip):
    model = rlx.from_arrays(transitions, reward, gamma=0.9, signals={"c": reward}, **options)
    assert_is_the_model(model)
    assert np.array_equal(model.signals["c"], model.reward)
    assert contents(round_trip(model)) == contents(model)


def test_rewards_per_state():
    for model in (
        rlx.from_arrays(P, [5, 6, 7, 8], gamma=0.9),
        rlx.from_arrays(P.reshape(-1, S), [5, 6, 7, 8], gamma=0.9, **PAIRS),
    ):
        assert model.reward.tolist() == np.repeat([5, 6, 7, 8], A).tolist()


def test_putermans_example_with_an_unavailable_action():
    chances = [[[0.5, 0.5], [0, 1]], [[0, 1], [np.nan, np.nan]]]
    model = rlx.from_arrays(
        chances, [[5, 10], [-1, -np.inf]], gamma=0.95, layout="(S, A, S), (S, A)"
    )
    assert by_pair(model, model.reward) == {("0", "0"): 5, ("0", "1"): 10, ("1", "0"): -1}


def test_empty_rows_are_unavailable_unless_they_earn(round_trip):
    chances, reward = np.zeros((3, 2, 3)), np.zeros((3, 2))
    chances[0, 1, 1] = 1
    model = rlx.from_arrays(chances, reward, gamma=0.9, start=[0.5, 0, 0.5])
    assert model.dynamics.terminal.tolist() == [False, True, True]
    assert contents(round_trip(model)) == contents(model)
    reward[2, 0] = 1
    with pytest.raises(rlx.InputError, match="state '2', action '0', the probability sums to 0"):
        rlx.from_arrays(chances, reward, gamma=0.9)


def test_a_cube_is_asked_about(read):
    cube = np.zeros((2, 2, 2))
    cube[0, :, 0] = cube[1, :, 1] = 1
    content = npz(P=cube, R=np.zeros(2))
    with pytest.raises(rlx.MissingOption) as asked:
        read(content, "cube.npz")
    assert (asked.value.option, asked.value.choices) == ("layout", ("ASS", "SAS", "SSA"))
    assert successors(read(content, "cube.npz", layout="ASS"))["0", "1"] == {"1": 1}
    assert successors(read(content, "cube.npz", layout="sas"))["0", "1"] == {"0": 1}
    stacked = rlx.from_arrays(list(map(sparse.csr_array, cube)), np.zeros(2), gamma=0.9)
    assert successors(stacked)["0", "1"] == {"1": 1}


@pytest.mark.parametrize(
    "arrays",
    [
        {"P": P.transpose(1, 0, 2), "R": EXPECTED, "cost": EXPECTED, "author": "me", "seed": 3},
        {"Q": P.reshape(-1, S), "R": EXPECTED.ravel(), "cost": EXPECTED.ravel(), **PAIRS},
        {**csr_parts("Q", P.reshape(-1, S)), "R": EXPECTED.ravel(), "cost": np.ones(S), **PAIRS},
        {**csr_parts("P", P.transpose(1, 0, 2)), "R": EXPECTED, **csr_parts("cost", EXPECTED)},
        dict(zip(("state", "action", "next_state"), np.nonzero(P), strict=True))
        | {"probability": P[P > 0], "reward": R[P > 0], "cost": R[P > 0]},
    ],
)
def test_npz(read, arrays):
    content = npz(**arrays, beta=0.5, start=2)
    model = read(content, "model.npz", gamma=None)
    assert_is_the_model(model)
    assert (model.gamma, model.start_name, list(model.signals)) == (0.5, "2", ["cost"])
    assert read(content, "model.npz", gamma=0.25).gamma == 0.25


def test_a_pickle_is_never_run(read, tmp_path):
    class Trap:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    with pytest.raises(rlx.InputError, match="array 'P': it is pickled"):
        read(npz(P=np.array([Trap()]), R=R), "model.npz")
    assert not (tmp_path / "ran").exists()


def test_a_header_that_claims_a_vast_array(read):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive, archive.open("P.npy", "w") as member:
        header = {"descr": "<f8", "fortran_order": False, "shape": (10**6,) * 3}
        np.lib.format.write_array_header_1_0(member, header)
    with pytest.raises(rlx.InputError, match="Cannot read the array 'P'"):
        read(buffer.getvalue(), "model.npz")


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"arr_0": P, "arr_1": R}, "It holds 'arr_0', 'arr_1'. Say which is which"),
        ({"P": P, "R": R, "r": 2 * R + 1}, "Either of 'R' and 'r'"),
        ({"P": P, "R": R, "start": 0, "s0": 1}, "Either of 'start' and 's0'"),
        ({"P": P[0], "R": R}, "transitions has the shape (3, 4)"),
        ({"P": P, "R": np.zeros(5)}, "reward has the shape (5,)"),
        ({"P": P, "R": R, "layout": "ASS"}, "is in the layout SAS, not ASS"),
        ({"P": 2 * P, "R": R}, "state '0', action '0', the probability sums to 2"),
        ({"P": P[0], "R": R, "s_indices": [0, 1, 2]}, "one is missing"),
        ({"P": P[0], "R": R, "s_indices": [0, 1, 4], "a_indices": [0] * 3}, "from 0 to 3"),
        ({**csr_parts("P", P), "R": R, "P_shape": (2, 2, 2)}, "do not make a CSR matrix"),
        ({**csr_parts("P", P), "R": R, "P_shape": (4, 10**9, 4)}, "from 1 to 20,000,000"),
    ],
)
def test_refusals(read, arrays, message):
    with pytest.raises(rlx.InputError, match=re.escape(message)):
        read(npz(**arrays), "model.npz")


def test_a_models_own_parameters_are_not_taken_for_its_parts(read, tmp_path):
    given = {"P": P, "R": R, "r": 0.05, "mu": 1.0, "T": 10, "beta": 0.9, "gamma": 2.0}
    assert contents(read(npz(**given), "model.npz")) == contents(rlx.from_arrays(P, R, gamma=0.9))
    np.savez(tmp_path / "two.npz", **given)
    with pytest.raises(rlx.InputError, match="Either of 'gamma' and 'beta'"):
        rlx.load(tmp_path / "two.npz")


@pytest.mark.parametrize("name", ["outcome", "start_probability"])
def test_a_column_with_a_role_does_not_become_a_signal(read, name):
    columns = dict.fromkeys(["state", "action", "next_state", "probability", "reward", name], (1,))
    with pytest.raises(rlx.InputError, match=f"'{name}' is read only from a CSV"):
        read(npz(**columns), "model.npz")


def test_a_forbidden_state_is_no_free_way_out():
    chances = np.eye(3)[[[1, 2], [1, 1], [2, 2]]]
    with pytest.raises(rlx.InputError, match=r"action of state 2 has the reward −inf, but state 0"):
        rlx.from_arrays(chances, [-1, -1, -np.inf], gamma=0.9)
    avoided = [[-1, -np.inf], [-1, -1], [-np.inf, -np.inf]]
    assert rlx.solve(rlx.from_arrays(chances, avoided, gamma=0.9, start=0)).value == pytest.approx(
        -10
    )


def test_an_action_that_is_never_available_keeps_its_column():
    model = rlx.from_arrays(np.eye(2)[[[0] * 3, [1] * 3]], [[0, -np.inf, 1]] * 2, gamma=0.9)
    assert rlx.solve(model).policy.tolist() == [[0, 0, 1]] * 2
