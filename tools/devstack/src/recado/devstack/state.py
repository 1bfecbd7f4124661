"""What a stack's folder remembers between runs: its secrets and its ports."""

import json
import random
import secrets
import socket
import tempfile
from pathlib import Path
from typing import Any

from recado.devstack.errors import StackError

HOST = "127.0.0.1"

# These ports lie below the range of outgoing connections, so none of those can take the port of a
# server while it restarts.
_PORTS = range(12_000, 32_000)
_handed_out: set[int] = set()


def write_private_json(path: Path, value: object) -> None:
    """Replace the file in one step, readable by its owner alone."""
    with tempfile.NamedTemporaryFile("w", dir=path.parent, delete=False) as draft:
        draft.write(json.dumps(value, indent=2) + "\n")
    Path(draft.name).replace(path)


def _is_free(port: int) -> bool:
    try:
        socket.create_server((HOST, port)).close()
    except OSError:
        return False
    return True


def free_port() -> int:
    while True:
        port = random.SystemRandom().choice(_PORTS)
        if port not in _handed_out and _is_free(port):
            _handed_out.add(port)
            return port


class State:
    def __init__(self, path: Path) -> None:
        self._path = path
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            self._values: dict[str, Any] = json.loads(path.read_bytes()) if path.exists() else {}
        except ValueError as error:
            raise StackError(f"{path} is not valid JSON ({error}): mend or delete it.") from error

    def secret(self, name: str) -> str:
        if name not in self._values:
            self._remember(name, secrets.token_hex(32))
        return str(self._values[name])

    def port(self, name: str) -> int:
        """The port that `name` had last time if it is still free, and otherwise a new one."""
        key = f"{name}.port"
        if key not in self._values or not _is_free(self._values[key]):
            self._remember(key, free_port())
        _handed_out.add(self._values[key])
        return int(self._values[key])

    def _remember(self, name: str, value: object) -> None:
        self._values[name] = value
        write_private_json(self._path, self._values)
