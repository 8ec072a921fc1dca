"""The keys of an experiment's screen."""

from rlx.tui.kit.keys import PAGE_KEYS, STEP_KEYS, Key

_SHARED = (
    Key("c", "The certificate, and the figures at these parameters", "certificate", hint="checks"),
    Key(".", "OnlineStep the charts' cursor right", "cursor", (1,)),
    Key(",", "OnlineStep the charts' cursor left", "cursor", (-1,)),
    Key("d", "Draw again, with the next seed", "next_seed"),
    Key("o", "Run your own learner from a Python file, or run it again", "own_learner"),
    Key("e", "Export the results as CSV or JSON", "export"),
)

WATCHING = (
    *STEP_KEYS[:3],
    _SHARED[0],
    *STEP_KEYS[3:],
    Key("home", "Go to step 0", "go", (0,)),
    Key("end", "Go to the last step", "go", (10**9,)),
    *_SHARED[1:],
    *PAGE_KEYS,
)

REVEAL = Key("v", "Reveal the hidden answer, or hide it again", "reveal")
TAKE_OVER = Key("u", "Be the learner, and pick leaves yourself", "take_over", (True,))
OFFERS = {REVEAL: "reveal", TAKE_OVER: "you try"}
"""Their hints go in the status line, as the footer has no room for more."""

PICKING = (
    Key("enter space n", "Query the leaf; past the budget, guess it", "pick", hint="query"),
    Key("left", "The column of leaves to the left", "select", (-1, 0), "left"),
    Key("right", "The column of leaves to the right", "select", (1, 0), "right"),
    Key("up k", "The previous leaf", "select", (0, -1)),
    Key("down j", "The next leaf", "select", (0, 1)),
    Key("v", "Give up, and reveal the needle", "reveal", hint="reveal"),
    Key("r", "Hide a new needle", "reset", hint="again"),
    Key("u", "Watch a learner again", "take_over", (False,), "watch"),
    *(key for key in STEP_KEYS if key.action not in ("step", "play", "speed", "reset")),
    *_SHARED,
    *PAGE_KEYS,
)
