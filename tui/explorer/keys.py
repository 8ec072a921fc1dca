"""The keys that work in every view of the explorer."""

from dataclasses import replace

from rlx.tui.explorer.drawings.keys import DRAWING_KEYS
from rlx.tui.explorer.views import PLACES
from rlx.tui.kit.keys import PAGE_KEYS, STEP_KEYS, TOURS_KEY, Key

_RUN_KEYS = (
    Key("m", "Choose a method", "choose_method", group="Change"),
    Key("g", "Go to any step", "go_to"),
    Key("home", "Go to step 0, keeping the run as it is", "first"),
    Key("end", "Go to the furthest step so far", "last"),
    Key("u", "Run until Φ is below a threshold", "run_until"),
    Key("", "Use your own method, from a Python file", "own_method"),
    Key("a", "Switch between the last and the average iterate", "toggle_average"),
    Key("c", "Pin a copy of the current run", "pin"),
    Key("x", "Unpin a run", "unpin"),
    Key("e", "Export the trace", "export_trace"),
    Key("", "Export this step's policy", "export_policy"),
)
RUN_ACTIONS = {"step", "play", "reset", *(key.action for key in _RUN_KEYS)}
"""These need a run, so from a view that shows none they lead to the Run view."""

EXPLORER_KEYS = (
    *STEP_KEYS,
    *_RUN_KEYS,
    Key("i", "Choose a built-in instance", "choose_instance", group="Change"),
    Key("o", "Open a file of your own", "open", group="Change"),
    Key("U", "Undo the last restart, or change of model or method", "undo"),
    *DRAWING_KEYS,
    Key(".", "Select the next state", "select_next", (1,)),
    Key(",", "Select the previous state", "select_next", (-1,)),
    Key(">", "Under a horizon, select its next step", "select_stage", (1,)),
    Key("<", "Under a horizon, select its previous step", "select_stage", (-1,)),
    Key("/", "Find a state", "find_state"),
    *(
        Key(str(number), f"Go to {place}, or to its next view", "place", (place,))
        for number, place in enumerate(PLACES, 1)
    ),
    *(
        Key("", f"Show {place}: {entry.tab}", "view", (entry.title,))
        for place, entries in PLACES.items()
        for entry in entries
        if len(entries) > 1
    ),
    TOURS_KEY,
    Key("l", "The statistical limits lab", "lab"),
    Key("R", "Reload the model's file", "reload"),
    Key("s", "Save this exploration", "save"),
    Key("", "Resume an exploration that was left", "resume"),
    Key("", "Export the model as an edge list", "export_model"),
    *PAGE_KEYS,
)

INVITATION = replace(TOURS_KEY, hint="New here? Press")
