"""A solve that starts from a similar model's optimum."""

import pytest

import rlx
from rlx.solvers.reference import optimum


def queue(arrival, slowest=1, **options):
    def successors(length):
        for speed in range(slowest if length == 3 else 1, 4):
            signals = -length, {"effort": speed**2}
            yield speed, min(length + 1, 200), arrival, *signals
            yield speed, max(length - 1, 0), 0.2 * speed, *signals
            yield speed, length, 1 - arrival - 0.2 * speed, *signals

    return rlx.from_function(successors, 0, **options)


@pytest.mark.parametrize(
    "options",
    [
        {"gamma": 0.99},
        {"gamma": 0.99, "constraints": "effort<=300"},
        {"horizon": 20, "constraints": "effort<=50"},
        {"average": True, "constraints": "effort<=4"},
        {"gamma": 1, "until": "5", "constraints": "effort<=200"},
    ],
)
def test_a_warm_start_gives_the_same_value_with_other_numbers_and_fewer_actions(options):
    neighbour = optimum(queue(0.3, **options))
    model = queue(0.31, 3, **options)
    warm = optimum(model, warm_start=neighbour)
    assert warm.value == pytest.approx(optimum(queue(0.31, 3, **options)).value, rel=1e-10)
    assert warm.value <= warm.upper_bound <= warm.value + 1e-7 * abs(warm.value)
    assert optimum(model) is warm
