"""The gateway's HTTP client, and the machine's CA certificates."""

import asyncio
import json
import os
import ssl
import subprocess

import pytest

from recado.devstack.gateway.server import SimulatedGateway
from recado.devstack.service import CLI
from recado.gateways.transport import NoAnswer, Transport
from tests.runtime.secured import write_certificate
from tests.runtime.support import free_port


@pytest.fixture
def no_certificates(monkeypatch, tmp_path):
    (tmp_path / "none.pem").touch()
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "none.pem"))
    monkeypatch.setenv("SSL_CERT_DIR", str(tmp_path))


async def test_plain_http_needs_no_certificates(no_certificates):
    async with SimulatedGateway(key="key") as gateway:
        transport = Transport(gateway.url, {"apikey": "key"})
        assert (await transport.call("GET", "instance/fetchInstances", 30)).status == 200
        await transport.close()


def test_a_service_with_an_https_gateway_and_no_certificates_says_so(no_certificates):
    variables = {
        "RECADO_DATABASE_URL": f"postgresql://127.0.0.1:{free_port()}/recado",
        "RECADO_GATEWAY_URL": f"https://127.0.0.1:{free_port()}",
        "RECADO_GATEWAY_KEY": "key",
    }
    command = [*CLI, "run", "connection-monitor"]
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, timeout=60)
    last = json.loads(done.stdout.splitlines()[-1])
    assert (done.returncode, done.stderr, "exception" in last) == (1, b"", False)
    assert "install ca-certificates" in last["event"]


@pytest.mark.parametrize("scheme", ["https", "HTTPS"])
async def test_an_https_gateway_must_have_a_trusted_certificate(scheme, tmp_path):
    write_certificate(tmp_path)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(tmp_path / "keystore.pem")
    async with await asyncio.start_server(print, "127.0.0.1", ssl=context) as server:
        transport = Transport(f"{scheme}://127.0.0.1:{server.sockets[0].getsockname()[1]}", {})
        with pytest.raises(NoAnswer, match="certificate"):
            await transport.call("GET", "", 30)
        await transport.close()
