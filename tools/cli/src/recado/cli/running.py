"""Runs a command, and reports what a user can mend as a sentence rather than a traceback."""

import json
import os
import sys
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NoReturn, TypeVarTuple

Arguments = TypeVarTuple("Arguments")
DEV_ENVIRONMENT = Path(os.environ.get("RECADO_DEV_DIR") or ".recado") / "env.json"


def fail(reason: str) -> NoReturn:
    print(reason, file=sys.stderr)
    raise SystemExit(1)


def run_command(
    command: Callable[[*Arguments], Coroutine[Any, Any, None]], *arguments: *Arguments
) -> None:
    import asyncio

    from recado.runtime.logs import configure_logs

    configure_logs("cli", "ERROR")
    _adopt_dev_environment()
    with plain_errors():
        asyncio.run(command(*arguments))


@contextmanager
def plain_errors() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        from recado.devstack.errors import StackError
        from recado.domain.refusal import Refusal
        from recado.gateways.transport import NoCertificates
        from recado.runtime.kafka import KafkaUnavailable
        from recado.runtime.settings import SettingsError
        from recado.store.address import UnusableUrl
        from recado.store.database import Unavailable

        match error:
            case SettingsError() | StackError() | KafkaUnavailable() | NoCertificates():
                fail(str(error))
            case Refusal():
                fail(error.detail)
            case UnusableUrl():
                fail(f"RECADO_DATABASE_URL {error}.")
            case Unavailable():
                fail(f"Cannot use Postgres at RECADO_DATABASE_URL: {error}")
        raise


def _adopt_dev_environment() -> None:
    """Takes `recado dev`'s variables, unless that would mix two installations' settings."""
    own = ("DATABASE_URL", "KAFKA_SERVERS", "JWT_SECRET", "JWKS_URL")
    if any(os.environ.get(f"RECADO_{name}") for name in own):
        return
    if DEV_ENVIRONMENT.is_file():
        for name, value in json.loads(DEV_ENVIRONMENT.read_text())["variables"].items():
            os.environ.setdefault(name, value)
    elif os.environ.get("RECADO_DEV_DIR"):
        fail("No `recado dev` is running in RECADO_DEV_DIR; start one, or unset the variable.")
