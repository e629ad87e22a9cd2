"""Every ```sh, ```python and ```sql block of the README and the docs runs, page by page, in order."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import relstore

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)


def examples(page):
    return re.findall(
        r"^```(sh|python|sql)\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL
    )


def commands(block):
    """The commands of a shell block. One goes on after a backslash, and within quotes."""
    return re.findall(r"""(?:\\.|"[^"]*"|'[^']*'|#[^\n]*|[^\n])+""", block, re.DOTALL)


def needs_a_shell(command):
    unquoted = re.sub(r""""[^"]*"|'[^']*'""", "", command)
    return (
        not command.startswith("relstore ")
        or re.search(r"[$`]", command)
        or re.search(r"[|&;<>()*~]", unquoted)
    )


def run_with_bash(code):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    subprocess.run(
        ["bash", "-euo", "pipefail", "-c", code], env={**os.environ, "PATH": path}, check=True, timeout=300
    )


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.stem)
def test_the_examples_run(page, cli):
    """Starting the program takes longer than most examples, so only the README and shell syntax pay for it."""
    shutil.copytree(ROOT / "fixtures", "fixtures")
    script = []
    for language, code in examples(page):
        if language == "sh":
            for command in commands(code):
                if page.stem == "README" or needs_a_shell(command):
                    run_with_bash(command)
                else:
                    cli(*shlex.split(command.replace("\\\n", ""), comments=True)[1:])
        elif language == "sql":
            assert relstore.open().query(code).height, code
        else:
            script.append(code)
    if script:  # in a new process, so that a missing import shows
        Path("example.py").write_text("\n".join(script), encoding="utf-8")
        subprocess.run([sys.executable, "example.py"], check=True, timeout=300)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@each_page
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"
