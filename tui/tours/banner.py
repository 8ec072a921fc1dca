"""The old name of `card`."""

from rlx.tui.tours.card import TOUR_KEYS as TOUR_KEYS
