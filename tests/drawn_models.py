"""Models as users write them, for the drawings' tests to open as `drawn_models.py:name`."""

import pandas as pd

import rlx


def stock(most=60):
    """A fixed cost for each order makes it best to order in bulk, and only when stock is low."""

    def successors(level):
        for order in range(0, min(most - level, 40) + 1, 4):
            for demand in range(9):
                gain = 3 * min(demand, level + order) - order - 12 * (order > 0) - 0.1 * level
                yield order, max(level + order - demand, 0), 1 / 9, gain

    return rlx.from_function(successors, 0, gamma=0.95)


def wear(most=200):
    def successors(worn):
        yield "run", min(worn + 1, most), 0.5, -worn / 10
        yield "run", worn, 0.5, -worn / 10
        yield "replace", 0, 1, -100, {"replacements": 1}

    return rlx.from_function(successors, 0, gamma=0.99)


def queues(most=11):
    """Two queues and one server. Work arrives faster in a rush."""

    def successors(state):
        first, second, mood = state
        busy, cost = 0.15 if mood == "calm" else 0.25, first + first**2 / 8 + 2 * second
        served = {"first": (max(first - 1, 0), second), "second": (first, max(second - 1, 0))}
        for action, after in served.items():
            yield action, (min(first + 1, most), second, mood), busy, -cost
            yield action, (first, min(second + 1, most), mood), busy, -cost
            yield action, (first, second, "calm" if mood == "rush" else "rush"), 0.05, -cost
            yield action, (*after, mood), 0.95 - 2 * busy, -cost

    return rlx.from_function(successors, (0, 0, "calm"), gamma=0.9)


def clinic():
    moves = {
        "healthy": {"wait": {"healthy": 0.9, "mild": 0.1}},
        "mild": {
            "wait": {"healthy": 0.3, "mild": 0.3, "severe": 0.4},
            "treat": {"healthy": 0.8, "mild": 0.2},
        },
        "severe": {
            "treat": {"mild": 0.5, "critical": 0.3, "severe": 0.2},
            "operate": {"recovery": 0.9, "dead": 0.1},
        },
        "critical": {"operate": {"recovery": 0.6, "dead": 0.4}},
        "recovery": {"wait": {"healthy": 0.7, "relapse": 0.3}},
        "relapse": {"treat": {"mild": 0.6, "severe": 0.4}},
    }

    def successors(state):
        for action, chances in moves.get(state, {}).items():
            cost = float(action != "wait")
            for following, chance in chances.items():
                yield action, following, chance, (state == "healthy") - cost / 2, {"cost": cost}

    return rlx.from_function(successors, "healthy", gamma=0.95)


def seasons():
    """Its actions differ by step, it lacks state 2 at step 0, and it has terminal values."""
    rows = [
        (0, 0, "sow", 1, -1),
        (0, 1, "wait", 1, 0),
        (1, 0, "wait", 0, 0),
        (1, 1, "water", 2, -2),
        (1, 1, "wait", 1, 0),
        (2, 0, "wait", 0, 0),
        (2, 1, "reap", 0, 4),
        (2, 2, "reap", 0, 9),
    ]
    step, state, action, following, reward = zip(*rows, strict=True)
    return rlx.from_edges(state, action, following, 1, reward, step=step, horizon=3, start="0")


def server():
    """A queue in continuous time, in which each waiting job costs 1 for each unit of time."""
    rows = [(n, speed, n + 1, 1.0) for n in range(5) for speed in ("slow", "fast")]
    rows += [
        (n, speed, n - 1, rate) for n in range(1, 6) for speed, rate in (("slow", 1), ("fast", 3))
    ]
    table = pd.DataFrame(rows, columns=["state", "action", "next_state", "rate"])
    table["cost_rate"] = table.state + 2 * (table.action == "fast")
    return rlx.load(table, average=True, minimize="cost")
