"""`python -m recado.cli.contracts docs` writes the contract documents into that folder."""

import json
from pathlib import Path
from typing import Any

import typer

from recado.cli import asyncapi
from recado.scheduler_api.app import create_app


def documents() -> dict[str, dict[str, Any]]:
    return {"openapi.json": create_app().openapi(), "asyncapi.json": asyncapi.document()}


def write(folder: Path) -> None:
    """Write openapi.json and asyncapi.json."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, document in documents().items():
        (folder / name).write_text(json.dumps(document, indent=2) + "\n")


if __name__ == "__main__":
    typer.run(write)
