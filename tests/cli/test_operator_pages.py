import subprocess
import sys
from pathlib import Path

from recado.cli import settings_page


def test_the_settings_page_is_current():
    page = Path(__file__).parents[2] / "docs/settings.md"
    assert page.read_text() == settings_page.render(), f"Run: {settings_page.COMMAND}"


def test_help_lists_the_operator_commands_without_importing_them():
    command = [sys.executable, "-X", "importtime", "-m", "recado.cli", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert {"status", "doctor", "dead-letters"} <= set(done.stdout.split())
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"pydantic", "aiokafka", "asyncpg", "aiohttp", "asyncio"}
