"""Runs the examples of the manual's pages."""

import os
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r'^(```(\w+)(?: title="(.+?)")?\n)(.*?)^```', re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)", re.MULTILINE)


def with_real_output(page, folder):
    """Run a page's examples in order, and renew the output wherever the page shows some.

    A block with a title is a file, a `console` block holds commands, and a `python` block is run.
    """

    def output(command, text=""):
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        environment = os.environ | {"PATH": path, "COLUMNS": "100"}
        done = subprocess.run(
            command, input=text, cwd=folder, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, f"{command[-1]}\n{text}\n{done.stderr}"
        return done.stdout

    def refreshed(block):
        opening, language, title, body = block.groups()
        if title:
            (folder / title).write_text(body)
        elif language == "python":
            output([sys.executable, "-"], body)
        elif language == "console":
            lines = COMMAND.findall(body)
            printed = [output(["bash", "-o", "pipefail", "-c", line]) for line in lines]
            if COMMAND.sub("", body).strip():
                if body.endswith("\n...\n"):  # Only the last output's first paragraph is shown.
                    printed[-1] = printed[-1].partition("\n\n")[0] + "\n...\n"
                body = "".join(f"$ {a}\n{b}" for a, b in zip(lines, printed, strict=True))
        return f"{opening}{body}```"

    return BLOCK.sub(refreshed, page)
