"""Makes tests/reference/limits-values.json from the definitions, with SciPy and without rlx.

    uv run python tests/lab/make_reference_values.py > tests/reference/limits-values.json

Each function takes the parameters of one row, and returns them with that row's values.
"""

import itertools
import json
import math
from collections import Counter

import numpy as np
from scipy.stats import binom


def occam_size(K, delta, eps):
    return locals() | {"N": math.ceil(2 * math.log(2 * K / delta) / eps**2)}


def occam_curve(K, eta, N, delta):
    row, errors = dict(locals()), np.arange(N + 1)
    wrong = 1 - binom.pmf(errors, N, eta) @ binom.sf(errors, N, 0.5) ** (K - 1)
    bound = math.sqrt(2 * math.log(2 * K / delta) / N)
    return row | {"p_wrong": wrong, "mean_excess": (0.5 - eta) * wrong, "bound": bound}


def importance_moments(A, H, k):
    """Over the equally likely offsets that uniform play takes."""
    row = dict(locals())
    plays = itertools.product(range(A), repeat=H)
    scores = [A**H * play.count(0) * (list(play) == k) for play in plays]
    return row | {"mean": np.mean(scores), "variance": np.var(scores)}


def importance_bound(A, H, delta, eps):
    row, spread, log = dict(locals()), H * A**H, math.log(2 * A**H / delta)
    right, wrong = (math.ceil(2 * each * log / eps**2) for each in (spread**2, spread))
    at_wrong = spread * math.sqrt(2 * log / wrong)
    return row | {"N": right, "N_unsquared": wrong, "bound_at_N_unsquared": at_wrong}


def needle(A, H, q):
    row, leaves, inner = dict(locals()), A**H, sum(A**h for h in range(H))
    return row | {
        "leaves": leaves,
        "decision_states": inner,
        "nodes": inner + leaves,
        "ceiling": (q + 1) / leaves,
        "random": 1 - (1 - 1 / leaves) ** q,
        "q_for_90": next(n for n in range(leaves) if 10 * (n + 1) >= 9 * leaves),
        "mean_queries_to_hit": np.mean(range(1, leaves + 1)),
    }


def power(coins, r):
    """Of the Neyman-Pearson test that errs 10% of the time on fair coins."""
    threshold = binom.isf(0.1, coins, 0.5)
    at_tie = (0.1 - binom.sf(threshold, coins, 0.5)) / binom.pmf(threshold, coins, 0.5)
    p = (1 + r) / 2
    return binom.sf(threshold, coins, p) + at_tie * binom.pmf(threshold, coins, p)


def offline_test(d, H):
    row, r = dict(locals()), (d / 2) ** (-H / 2)
    low = floor = math.ceil(0.8 * math.log(9) / (-0.5 * math.log1p(-r * r)))
    high = enough = math.ceil(8 * math.log(10) / r**2)
    while low < high:
        middle = (low + high) // 2
        low, high = (low, middle) if power(middle, r) >= 0.9 else (middle + 1, high)
    sizes = {"r": r, "N_floor": floor, "N_star": low, "N_hoeffding": enough}
    return row | sizes | {"power_at_N_star": power(low, r), "power_one_less": power(low - 1, r)}


def x_rewards(k, H, r, shift=1):
    return [r * (k**0.5 - 1) * k ** ((H - h - shift) / 2) for h in range(H - 1)] + [r * k**0.5]


def to_go(rewards):
    return np.cumsum(rewards[::-1])[::-1].tolist()


def offline_instance(d, H, n):
    row, k, r = dict(locals()), d // 2, (d / 2) ** (-H / 2)
    variances = [k ** (H - h) * (1 - r * r) / (k * n) for h in range(H)]
    rewards = x_rewards(k, H, r)
    found = {"x_rewards": rewards, "x_values": to_go(rewards), "lspe_variance_by_layer": variances}
    return row | {"r": r} | found


def offline_wrong_forms(d, H):
    """A linear Q must value x at √k times the next x, or times r in the last layer."""
    k, r = d // 2, (d / 2) ** (-H / 2)
    early = x_rewards(k, H, r)[:-1]
    for variant, rewards in {
        "last reward of x is 0": [*early, 0],
        "last reward of x follows the earlier layers": [*early, r * (k**0.5 - 1)],
        "exponent (H-h-2)/2": x_rewards(k, H, r, shift=2),
    }.items():
        values = np.array([*to_go(rewards), r])
        residual = np.abs(values[:-1] - k**0.5 * values[1:]).max()
        row = {"d": d, "H": H, "r": r, "variant": variant}
        yield row | {"start_value": values[0], "residual": residual}


def completeness(d, H, n, twin_r):
    row, k = dict(locals()), d // 2
    return row | {
        "hard_residual": k**0.5 - 1,
        "r_used_for_hard_residual": 0,
        "twin_residual": 0,
        "hard_rmse": math.sqrt((k**H - 1) / (k * n)),
        "twin_rmse": math.sqrt((1 - twin_r**2) / (k * n)),
    }


def cube(x):
    """x³ in GF(32), modulo t⁵ + t² + 1, by polynomial multiplication and long division."""
    digits = [x >> bit & 1 for bit in range(5)]
    terms = np.convolve(np.convolve(digits, digits), digits) % 2
    product = sum(int(term) << bit for bit, term in enumerate(terms))
    while product >= 32:
        product ^= 0b100101 << (product.bit_length() - 6)
    return product


CUBES = [cube(x) for x in range(32)]
SIGNS = np.array(
    [
        [(-1) ** ((a & CUBES[x]).bit_count() + (b & x).bit_count()) for x in range(32)]
        for a, b in itertools.product(range(32), repeat=2)
    ],
    dtype=float,
)
OVERLAPS = SIGNS @ SIGNS.T / 32


def leaking(m, H, star, shrinking=False):
    """By backward induction. In the shrinking tree, weights as small as 1/4 scale the gaps."""
    g = OVERLAPS[:m, :m]
    p = np.where(np.eye(m, dtype=bool), np.nan, g + 0.5)
    q = linear = p * g[star]
    residual, gap = 0, np.inf
    for layer in reversed(range(H)):
        if layer < H - 1:
            q = np.where(np.arange(m) == star, p, p * (np.nanmax(q, axis=1) - 0.5))
        behind = np.nanmax(q, axis=1, keepdims=True) - q
        gap = min(gap, behind[behind > 1e-9].min() / 4 ** (layer * shrinking))
        residual = max(residual, np.nanmax(np.abs(q - linear)))
    found = {"residual": residual, "min_gap": gap, "start_value": np.nanmax(q, axis=1).mean()}
    return {"m": m, "H": H, "star": star} | found


def ceilings(m, H, budget):
    def generative(n):
        return min(1, (n + 1) / m + 0.5 * math.sqrt(-n * math.log1p(-(0.75 ** (2 * H)))))

    def online(n):
        return min(1, (4 * n + 1) / m + n * 0.75 ** (H - 1))

    return {"m": m, "H": H, "budget": budget} | {
        "no_gap_generative": generative(budget),
        "gap_online": online(budget),
        "queries_for_half": next(n for n in range(m) if generative(n) >= 0.5),
        "episodes_for_half": next(n for n in range(m) if online(n) >= 0.5),
    }


def design():
    states = [next(i for i in range(32, 64) if OVERLAPS[i, a] == 0.25) for a in range(32)]
    vectors = SIGNS / math.sqrt(32)
    features = 0.75 * vectors[:32]
    inverse = np.linalg.inv(features.T @ features / 32)
    leverage = 0.75**2 * np.einsum("ai,ij,aj->a", vectors, inverse, vectors).max()
    return {"states": states, "max_leverage": leverage, "probe_queries": len(states)}


def linear_policy(H, leaf):
    row, margins = dict(locals()), []
    for h in range(H):
        node, action = divmod(leaf >> (H - 1 - h), 2)
        leads = (OVERLAPS[node, : 2**h] - 5 / 8) / math.sqrt(89 / 64) if action else np.ones(1)
        margins.append(2 * np.abs(leads).min() / math.sqrt(2))
    return row | {
        "margin": min(margins),
        "min_gap": 1 / (2 * H),
        "start_value": 1 + (H - leaf.bit_count()) / (2 * H),
        "max_mistakes_per_layer": 4 * 178 // 36,
    }


def imitation(A, H, eta, n):
    return locals() | {"success": binom.cdf(n // 2, n, eta) ** H}


def rows(make, *parameters):
    return list(itertools.starmap(make, parameters))


def values():
    curve = [(16, 0.4, N, 0.05) for N in (25, 100, 400)]
    return {
        "occam": {
            "n_for_eps": [occam_size(16, 0.05, 0.1)],
            "curve": rows(occam_curve, (2, 0.25, 1, 0.05), *curve),
        },
        "importance": {
            "moments": rows(
                importance_moments, (2, 3, [0] * 3), (3, 3, [0, 2, 0]), (2, 6, [0] * 6)
            ),
            "bound": [importance_bound(2, 6, 0.05, 0.5)],
            "best_seen": [{"A": 2, "H": 6, "N": 64, "p": binom.sf(0, 64, 2**-6)}],
        },
        "needle": rows(needle, (2, 8, 127), (3, 5, 80)),
        "offline": {
            "test": rows(offline_test, (4, 2), (4, 4), (8, 3), (8, 4), (8, 6), (8, 10)),
            "instance": [offline_instance(8, 4, 25)],
            "wrong_forms": list(offline_wrong_forms(8, 4)),
        },
        "completeness": rows(completeness, (8, 4, 25, 0.5), (8, 8, 25, 0.5), (18, 4, 25, 0.5)),
        "vectors": {
            "cube": CUBES,
            "signs_v33": "".join("+-"[int(sign < 0)] for sign in SIGNS[33]),
            "row0_counts": dict(Counter(f"{g + 0:g}" for g in OVERLAPS[0, 1:])),
        },
        "linear-q": {
            "instance": rows(leaking, (64, 5, 5), (256, 30, 100), (1024, 30, 700)),
            "no_gap": [leaking(64, H, 5, shrinking=True) for H in (2, 3, 5)],
            "ceilings": rows(
                ceilings, (1024, 30, 32), (1024, 30, 100), (256, 30, 32), (1024, 10, 32)
            ),
            "design": design(),
        },
        "linear-policy": rows(linear_policy, (8, 170), (8, 0), (11, 2047)),
        "imitation": rows(imitation, (2, 8, 0, 1), *((2, 8, 0.2, n) for n in (1, 9, 15))),
    }


if __name__ == "__main__":
    print(json.dumps(values(), indent=1))
