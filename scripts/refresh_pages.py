"""Keeps the manual true: `uv run python scripts/refresh_pages.py [PAGE...]`.

It runs each page's examples, renews the output that the page shows under a command, and copies the
figures that they draw. A picture under a comment such as `<!-- keys: n*12 3 -->` is taken again
from the real explorer, after those keys.
"""

import os
import re
import shutil
import sys
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

from animate_explorer import SIZE, frame

ROOT = Path(__file__).resolve().parents[1]
sys.path.append(str(ROOT / "tests"))

from driving import drive, press, typed  # noqa: E402
from manual import PAGES, with_real_output  # noqa: E402

from rlx.tui.app import ExplorerApp  # noqa: E402

PICTURE = re.compile(r"(?:<!-- keys:(.*) -->\n)?!\[.*\]\((.+)\)")


def screenshot(keys):
    """`n*12` presses a key twelve times, and `type:TEXT` types a text."""

    async def script(pilot):
        for word in keys.split():
            key, _, count = word.partition("*")
            pressed = typed(word[5:]) if word.startswith("type:") else [key] * int(count or 1)
            await press(pilot, pressed)
        return frame(pilot.app)

    return drive(ExplorerApp(), script, SIZE).quantize(128)


if __name__ == "__main__":
    os.environ.pop("NO_COLOR", None)
    for page in [Path(name).resolve() for name in sys.argv[1:]] or PAGES:
        with TemporaryDirectory() as folder, chdir(folder):
            os.environ.update(TERM="xterm-256color", XDG_STATE_HOME=folder)
            page.write_text(with_real_output(page.read_text(), Path(folder)))
            for picture in PICTURE.finditer(page.read_text()):
                keys, target = picture[1], page.parent / picture[2]
                if keys is not None:
                    screenshot(keys).save(target, optimize=True)
                elif page.name.startswith("start-") and Path(target.name).exists():
                    shutil.copy(target.name, target)
