"""Finds the programs that `scripts/setup-tools` installs, or the machine's own."""

import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def tool(name):
    found = shutil.which(name, path=ROOT / ".venv/tools/bin") or shutil.which(name)
    if found is None:
        pytest.fail(
            f"{name} is missing: run scripts/setup-tools, or put it on PATH.", pytrace=False
        )
    return found
