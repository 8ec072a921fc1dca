"""The views of an experiment's screen, their keys, and their help."""

from dataclasses import replace

from rlx.lab.experiment import Experiment, LearnerTask
from rlx.tui.kit.keys import PAGE_KEYS, STEP_KEYS, TOURS_KEY, Key

VIEWS = {
    "Problem": "This is the instance on which the claim is tested, and the learner's task. A layer "
    "is one step of an episode, counted from 0. Press n to watch a learner try it.",
    "Run": "This is one seeded run of one learner. Press n for a step, or space to play. The "
    "learner sees the instance only through an oracle, which counts what it asks.",
    "Results": "The charts gather many runs, each with a new hidden answer. A curve is exact, a "
    "proved bound, or simulated, with bars of one standard error; a simulated point may cross a "
    "bound by chance. ▼ marks your parameter, and the top right corner gives the values under the "
    "cursor. A small chart shows only its main curves, and z enlarges each chart in turn.",
    "Checks": "The claim's assumptions are measured on the instance that was built, to within "
    "1e-9. The numbers below them are for the parameters that you have set.",
}
"""What each view shows, by its title."""

OWN_LEARNER = (
    "Give file.py:Name, a class with a method learn(self, oracle) that returns its answer."
)

_SHARED = (
    *(Key(str(n), f"Show the {view}", "view", (view,)) for n, view in enumerate(VIEWS, 1)),
    Key("c", "Show the checks and the numbers", "view", ("Checks",)),
    Key(".", "Move the charts' cursor right", "cursor", (1,), group="Look"),
    Key(",", "Move the charts' cursor left", "cursor", (-1,)),
    Key("d", "Draw with the next seed", "next_seed", group="Change"),
    Key("o", "Run your own learner", "own_learner", group="Change"),
    Key("e", "Export the results as CSV or JSON", "export"),
    TOURS_KEY,
    *PAGE_KEYS,
)

WATCHING = (
    *(key for key in STEP_KEYS if key.action != "toggle_digits"),
    Key("home", "Go to step 0", "go", (0,)),
    Key("end", "Go to the last step", "go", (10**9,)),
    *_SHARED,
)

REVEAL = Key("v", "Reveal the hidden answer", "reveal", (), "reveal", "Look")
TAKE_OVER = Key("u", "Be the learner yourself", "take_over", (True,), "you try", "Change")

PICKING = (
    Key("enter space n", "Query the leaf, or guess it", "pick", (), "query", "Search"),
    Key("left", "A column to the left", "select", (-1, 0), "left", "Search"),
    Key("right", "A column to the right", "select", (1, 0), "right", "Search"),
    Key("up k", "The previous leaf", "select", (0, -1), group="Search"),
    Key("down j", "The next leaf", "select", (0, 1), group="Search"),
    Key("v", "Give up, and reveal the leaf", "reveal", (), "give up", "Search"),
    Key("r", "Hide a new leaf", "reset", (), "again", "Search"),
    Key("u", "Watch a learner again", "take_over", (False,), "watch", "Change"),
    *(replace(key, hint="") for key in STEP_KEYS if key.action in ("parameters", "copy_command")),
    *_SHARED,
)


def help_sections(
    view: str, experiment: Experiment, task: LearnerTask | None
) -> list[tuple[str, str]]:
    sections = [
        ("What this screen shows", VIEWS[view]),
        ("The claim", experiment.claim),
        ("The idea of the proof", experiment.proof),
        ("What the run does not show", experiment.caveat),
    ]
    if task is not None:
        calls = " ".join((task.oracle.__doc__ or "").replace("`", "").split())
        about = (
            f"Press o. {OWN_LEARNER} It is run at several budgets: oracle.budget is this run's, "
            f"oracle.left is what remains, and oracle.rng is for your random draws.\n{calls}"
        )
        sections.append(("Your own learner", about))
    return sections
