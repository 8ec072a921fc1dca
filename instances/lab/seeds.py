"""How one seed fixes an instance's hidden answer and every other random draw."""

import numpy as np

from rlx.solvers.support.parameters import Whole

SEED = Whole("seed", "Fixes the hidden answer and every random draw.", 0, low=0, high=2**32 - 1)


def random_stream(seed: int, *stream: int) -> "np.random.Generator":
    """The generator for this seed and stream index, independent of every other stream's."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=stream))


def hidden_answer(seed: int, choices: int) -> int:
    """The index, below `choices`, of the leaf or action that is hidden."""
    return int(random_stream(seed, 0).integers(choices))
