"""A model as plain dictionaries by label, to compare with one written out by hand."""

import numpy as np


def successors(model):
    """{(state, action): {next state: probability}}, without terminal states."""
    dynamics = model.dynamics
    return {
        key: {
            dynamics.state_labels[target]: chance
            for target, chance in zip(
                dynamics.target[dynamics.edges[pair]],
                dynamics.probability[dynamics.edges[pair]].tolist(),
                strict=True,
            )
        }
        for key, pair in _pairs(dynamics).items()
    }


def by_pair(model, values):
    return {key: float(values[pair]) for key, pair in _pairs(model.dynamics).items()}


def contents(model):
    """All that a model means, apart from the order of its states and actions."""
    return {
        "successors": successors(model),
        "reward": by_pair(model, model.reward),
        "signals": {name: by_pair(model, values) for name, values in model.signals.items()},
        "start": dict(zip(model.dynamics.state_labels, model.start.round(14), strict=True)),
        "gamma": model.gamma,
        "constraints": model.constraints,
    }


def assert_sound(model):
    """What solvers rely on."""
    dynamics = model.dynamics
    assert (dynamics.probability > 0).all()
    assert (dynamics.edges.sizes > 0).all()
    assert np.abs(dynamics.edges.sum(dynamics.probability) - 1).max() < 1e-13
    assert 0 <= dynamics.target.min() <= dynamics.target.max() < dynamics.state_count
    assert len(set(dynamics.state_labels)) == dynamics.state_count
    assert model.start.min() >= 0
    assert abs(model.start.sum() - 1) < 1e-12
    for values in (model.reward, *model.signals.values()):
        assert values.shape == (dynamics.pair_count,)
        assert np.isfinite(values).all()


def _pairs(dynamics):
    return {
        (dynamics.state_labels[state], dynamics.action_labels[dynamics.action[pair]]): pair
        for pair, state in enumerate(dynamics.pairs.owner)
        if not dynamics.terminal[state]
    }
