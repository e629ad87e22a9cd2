"""Every ```sh, ```python and ```sql block of the README and the docs runs, page by page, in order."""

import os
import re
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


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.stem)
def test_the_examples_run(page):
    shutil.copytree(ROOT / "fixtures", "fixtures")
    environment = {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    script = []
    for language, code in examples(page):
        if language == "sh":
            subprocess.run(["bash", "-euo", "pipefail", "-c", code], env=environment, check=True, timeout=300)
        elif language == "sql":
            assert relstore.open().query(code).height, code
        else:
            script.append(code)
    if script:
        Path("example.py").write_text("\n".join(script), encoding="utf-8")
        subprocess.run([sys.executable, "example.py"], check=True, timeout=300)


@each_page
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8")):
        assert (page.parent / target).exists(), target
