"""Supervised learning in which the label is a noisy copy of the input's first bit."""

from dataclasses import dataclass

import numpy as np

from rlx.instances.lab.certificate import Check, equal, positive
from rlx.instances.lab.counting import MOST_REPEATS, RequestCounter, one_within
from rlx.solvers.lab.occam import Bytes, predictions
from rlx.solvers.support.arrays import Bools, Floats


@dataclass(frozen=True)
class NoisyBit:
    """Inputs are `bits` fair bits. The label is bit 0, flipped with probability `noise`.

    Hypothesis j predicts bit j. Inputs are packed into bytes.
    """

    hypotheses: int
    bits: int
    noise: float

    @property
    def mask(self) -> Bytes:
        """The input with every bit set."""
        return np.packbits(np.ones(self.bits, dtype=np.bool_), bitorder="little")

    def label(self, inputs: Bytes, flipped: Bools) -> Bools:
        return (inputs[..., 0] & 1).astype(np.bool_) ^ flipped

    def true_errors(self) -> Floats:
        """The error rate of each hypothesis.

        An error depends on two bits only, so it is enough to count over 2,048 inputs on which
        every two bits are independent and uniform.
        """
        patterns = np.bitwise_count(np.arange(2048)[:, None] & np.arange(1, self.bits + 1)) % 2
        inputs = np.packbits(patterns, axis=1, bitorder="little")
        said = predictions(inputs, self.hypotheses)
        kept, flipped = (
            (said != self.label(inputs, np.array(flip))[:, None]).mean(axis=0)
            for flip in (False, True)
        )
        return np.asarray((1 - self.noise) * kept + self.noise * flipped)

    def certificate(self) -> list[Check]:
        errors = self.true_errors()
        rival = errors[1 + np.abs(errors[1:] - 0.5).argmax()]
        return [
            equal("true_error", "error of hypothesis 0", errors[0], self.noise),
            equal("other_errors", "error of every other hypothesis", rival, 0.5),
            positive("best_error", "error of the best hypothesis", errors.min()),
            equal(
                "log2_inputs", "bits of an input", int(np.bitwise_count(self.mask).sum()), self.bits
            ),
        ]


class ExampleOracle:
    """Draws labelled examples independently."""

    def __init__(
        self, instance: NoisyBit, runs: int, budget: int, random: np.random.Generator
    ) -> None:
        self._instance, self._random = instance, random
        self.runs = runs
        self.examples = RequestCounter("examples", runs, budget)

    def draw(self, count: int) -> tuple[Bytes, Bools]:
        count = one_within("count", count, 1, MOST_REPEATS)
        self.examples.spend(count)
        mask, shape = self._instance.mask, (self.runs, count)
        words = self._random.integers(2**64, size=(*shape, -(-len(mask) // 8)), dtype=np.uint64)
        inputs = words.view(np.uint8)[..., : len(mask)] & mask
        flipped = self._random.random(shape) < self._instance.noise
        return inputs, self._instance.label(inputs, flipped)
