"""The manual's examples run, its links lead somewhere, and its keys are the real ones."""

import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```', re.MULTILINE | re.DOTALL)


def examples(page):
    """Commands in order. A block with a title is a file."""
    for language, title, body in BLOCK.findall(page.read_text()):
        if title:
            yield ["tee", title], body
        elif language == "console":
            for line in re.findall(r"^\$ (.*)", body, re.MULTILINE):
                yield ["bash", "-o", "pipefail", "-c", line], ""
        elif language == "python":
            yield [sys.executable, "-"], body


@pytest.mark.parametrize(
    "page", [page for page in PAGES if list(examples(page))], ids=lambda p: p.name
)
def test_examples_run(page, tmp_path):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for command, text in examples(page):
        done = subprocess.run(
            command,
            input=text,
            cwd=tmp_path,
            env=os.environ | {"PATH": path},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, f"{command[-1]}\n{text}\n{done.stderr}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings
            ]


def test_the_table_of_keys_is_up_to_date():
    script = runpy.run_path(str(ROOT / "scripts" / "refresh_docs.py"))
    page = (ROOT / "docs" / "explorer.md").read_text()
    assert script["with_key_table"](page) == page
