"""Redraws the screenshots and the table of keys: `uv run python scripts/refresh_docs.py`."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path.append(str(ROOT / "tests"))

from driving import drive, press, typed  # noqa: E402

from rlx.tui.app import ExplorerApp, Opening  # noqa: E402
from rlx.tui.explorer.keys import EXPLORER_KEYS  # noqa: E402
from rlx.tui.explorer.views import VIEWS  # noqa: E402
from rlx.tui.kit.page import screenshot  # noqa: E402

SHOTS = {
    "explorer": ("chain", (124, 36), ["]", "]", ["B"] * 16]),
    "compare": ("chain", (124, 36), ["c", "m", typed("npg"), "enter", "]", "]", "3"]),
}


def picture_after(spec: str, size: tuple[int, int], keys: list) -> str:
    async def script(pilot):
        await press(pilot, *keys)
        return screenshot(pilot.app)

    return drive(ExplorerApp(Opening(spec)), script, size)


def with_key_table(page: str) -> str:
    general = {key.help for key in EXPLORER_KEYS}
    rows = [(key, "") for key in EXPLORER_KEYS if key.action != "view"]
    rows += [
        (k, f" ({view.TITLE} view)") for view in VIEWS for k in view.KEYS if k.help not in general
    ]
    lines = [
        f"| {' '.join(f'`{name}`' for name in key.names) or 'palette'} | {key.help}{where} |"
        for key, where in rows
    ]
    table = "\n".join(["<!-- keys -->", "| Keys | Do |", "|---|---|", *lines, "<!-- /keys -->"])
    return re.sub(r"<!-- keys -->.*<!-- /keys -->", lambda _: table, page, flags=re.DOTALL)


if __name__ == "__main__":
    for name, shot in SHOTS.items():
        (ROOT / "docs" / "images" / f"{name}.svg").write_text(picture_after(*shot))
    manual = ROOT / "docs" / "explorer.md"
    manual.write_text(with_key_table(manual.read_text()))
