"""How one seed fixes an instance's hidden answer and every other random draw."""

import numpy as np

from rlx.solvers.support.parameters import Whole

SEED = Whole("seed", "Fixes the hidden answer and every random draw.", 0, low=0, high=2**32 - 1)


def random_stream(seed: int, *stream: int) -> "np.random.Generator":
    """Streams are independent of each other, and of the order in which they are used."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=stream))


def hidden_answer(seed: int, choices: int) -> int:
    """The index, below `choices`, of the leaf or action that is hidden."""
    return int(random_stream(seed, 0).integers(choices))
