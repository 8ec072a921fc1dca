"""Moving through lists that are longer than their pane."""


def moved(key: str, index: int, count: int, page: int) -> int | None:
    """The index after a navigation key, or None for any other key."""
    moves = {"up": -1, "down": 1, "pageup": -page, "pagedown": page, "home": -count, "end": count}
    return max(0, min(index + moves[key], count - 1)) if key in moves else None


def window(selected: int, count: int, room: int) -> range:
    """The at most `room` indices out of `count` to show, with `selected` near the middle."""
    first = max(0, min(selected - room // 2, count - room))
    return range(first, min(count, first + max(room, 0)))
