"""One replica of a recado service, as a process of the stack."""

import sys
from collections.abc import Mapping
from pathlib import Path

import aiohttp

from recado.devstack.process import Process
from recado.devstack.state import HOST

SERVICES = ("scheduler-api", "dispatcher", "whatsapp-sender", "connection-monitor", "notifier")
CLI = (sys.executable, "-m", "recado.cli")


def address(listening_host: str, port: int) -> str:
    """The host:port at which this machine reaches a server of its own."""
    host = {"0.0.0.0": HOST, "::": "::1"}.get(listening_host, listening_host)
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


class Replica(Process):
    def __init__(
        self, name: str, service: str, port: int, directory: Path, environment: Mapping[str, str]
    ) -> None:
        self.port = port
        self.address = address(environment["RECADO_HOST"], port)
        self.url = f"http://{self.address}"
        # A change to this environment applies from the process's next start.
        self.environment = {**environment, "RECADO_PORT": str(port)}
        command = [*CLI, "run", service]
        super().__init__(name, command, directory, probe=self.is_ready, env=self.environment)

    async def is_ready(self) -> bool:
        timeout = aiohttp.ClientTimeout(total=10)
        try:
            async with aiohttp.request("GET", f"{self.url}/readyz", timeout=timeout) as answer:
                return answer.status == 200
        except (aiohttp.ClientError, TimeoutError):
            return False
