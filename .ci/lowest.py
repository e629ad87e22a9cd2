"""Print pip constraints that hold each dependency, and each extra for users, to its lowest declared version."""

import re
import tomllib
from pathlib import Path

FOR_DEVELOPERS = ("test", "dev", "reproduce")

project = tomllib.loads((Path(__file__).parent.parent / "pyproject.toml").read_text(encoding="utf-8"))[
    "project"
]
extras = [
    each
    for name, some in project["optional-dependencies"].items()
    if name not in FOR_DEVELOPERS
    for each in some
]
for requirement in [*project["dependencies"], *extras]:
    declared = re.match(r"([\w.-]+)>=([\w.]+)", requirement)
    if not declared:
        raise SystemExit(f"{requirement!r} declares no lowest version.")
    print(f"{declared[1]}=={declared[2]}")
