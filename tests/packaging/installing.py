"""Builds and installs with uv, out of reach of the checkout's own environment."""

import os
import subprocess
import sys
from pathlib import Path

from uv import find_uv_bin

ROOT = Path(__file__).parents[2]
OUTSIDE = {
    k: v for k, v in os.environ.items() if not k.startswith(("RECADO_", "PYTHON", "VIRTUAL"))
}


def uv(*arguments, cwd):
    result = subprocess.run(
        [find_uv_bin(), *arguments], cwd=cwd, env=OUTSIDE, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stderr


def install(requirement, folder):
    uv("venv", "--python", sys.executable, "venv", cwd=folder)
    lock = ROOT / "constraints.txt"
    uv("pip", "install", "--python", "venv", "--constraint", lock, requirement, cwd=folder)
