"""Starts one service, or the whole local stack."""

from importlib import import_module
from pathlib import Path

from recado.cli.running import plain_errors


def run_one(name: str) -> None:
    from recado.runtime.service import run_service
    from recado.runtime.settings import load

    package = "recado." + name.replace("-", "_")
    with plain_errors():
        settings = load(import_module(f"{package}.settings").Settings)
    main = import_module(f"{package}.main").main
    run_service(str(name), settings, lambda service: main(service, settings))


def run_local_stack(directory: Path, gateway_url: str | None, demo: bool) -> None:
    from recado.devstack.dev import run_dev

    with plain_errors():
        run_dev(directory, gateway_url, demo)
