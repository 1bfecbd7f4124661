"""libpq's options in the database URL work, or are refused with a sentence."""

import asyncio
import json
import os
import socket
import subprocess

import psutil
import pytest

from recado.devstack.service import CLI
from recado.store.address import UnusableUrl, read_address
from recado.store.connecting import connect
from recado.store.database import Database, Unavailable
from tests.operations.tls import postgres_with_tls
from tests.runtime.secured import write_certificate

SOMEWHERE = "postgresql://recado:hunter2@127.0.0.1/recado"
ENCRYPTED = "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("tls")


@pytest.fixture(scope="module")
async def server(folder):
    async with postgres_with_tls(folder) as running:
        yield running


@pytest.fixture(autouse=True)
def _no_inherited_trust(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv("PGSSLROOTCERT", raising=False)


async def ask(url, question):
    async with Database(url, name="test", needs_tables=False) as database:
        return await database.value(question)


@pytest.mark.parametrize(
    ("query", "question", "answer"),
    [
        ("application_name=eu%20west", "SHOW application_name", "recado test eu west"),
        ("fallback_application_name=eu", "SHOW application_name", "recado test eu"),
        ("options=-c%20work_mem%3D7MB", "SHOW work_mem", "7MB"),
        ("options=-c+work_mem=7MB", "SHOW work_mem", "7MB"),
        ("work_mem=7MB", "SHOW work_mem", "7MB"),
        ("dbname=template1", "SELECT current_database()", "template1"),
        ("sslmode=disable&channel_binding=prefer&connect_timeout=0", ENCRYPTED, False),
        ("sslmode=disable&ssl=true", ENCRYPTED, True),
        ("gssencmode=disable&sslsni=1&client_encoding=UTF8&sslcompression=0&", "SELECT 1", 1),
        ("target_session_attrs=read-write&load_balance_hosts=random", "SELECT 1", 1),
    ],
)
async def test_an_option_takes_effect(server, query, question, answer):
    assert await ask(f"{server.url}?{query}", question) == answer


@pytest.mark.parametrize("sslmode", ["disable", "require"])
async def test_keepalives_reach_the_socket(server, sslmode):
    options = "keepalives=1&keepalives_idle=41&keepalives_interval=7&keepalives_count=4"
    connection = await connect(f"{server.url}?sslmode={sslmode}&{options}")
    port = await connection.fetchval("SELECT inet_client_port()")
    (found,) = (it for it in psutil.Process().net_connections() if it.laddr.port == port)
    with socket.socket(fileno=os.dup(found.fd)) as tcp:
        assert tcp.getsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE)
        names = (socket.TCP_KEEPIDLE, socket.TCP_KEEPINTVL, socket.TCP_KEEPCNT)
        assert [tcp.getsockopt(socket.IPPROTO_TCP, name) for name in names] == [41, 7, 4]
    await connection.close()


async def test_a_silent_server_uses_up_only_its_own_timeout(server):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = server.url.replace("@", f"@127.0.0.1:{silent.getsockname()[1]},")
        assert await ask(f"{url}?connect_timeout=2", "SELECT inet_server_port()") == server.port


@pytest.mark.parametrize("query", ["sslmode=require&channel_binding=require", "sslrootcert=system"])
async def test_only_a_server_that_proves_its_name_meets_a_demand_for_proof(
    server, folder, query, monkeypatch, tmp_path
):
    url = f"{server.url}?{query}"
    monkeypatch.setenv("SSL_CERT_FILE", str(folder / "cert.pem"))
    assert await ask(url, ENCRYPTED)
    with pytest.raises(Unavailable, match="mismatch"):
        await ask(url.replace("127.0.0.1", "localhost"), ENCRYPTED)

    write_certificate(tmp_path)
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "cert.pem"))
    with pytest.raises(Unavailable, match="certificate verify failed") as raised:
        await ask(url, ENCRYPTED)
    assert ("channel_binding=require" in str(raised.value)) == ("channel_binding" in query)

    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "absent.pem"))
    with pytest.raises(UnusableUrl, match="install ca-certificates"):
        read_address(url)


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        (f"{SOMEWHERE}?require_auth=scram-sha-256", "require_auth"),
        (f"{SOMEWHERE}?gssencmode=require", "gssencmode"),
        (f"{SOMEWHERE}?sslcertmode=require", "sslcertmode"),
        (f"{SOMEWHERE}?sslcrldir=/hunter2", "sslcrldir"),
        (f"{SOMEWHERE}?requirepeer=hunter2", "requirepeer"),
        (f"{SOMEWHERE}?client_encoding=LATIN1", "client_encoding"),
        (f"{SOMEWHERE}?channel_binding=hunter2", "wrong channel_binding"),
        (f"{SOMEWHERE}?channel_binding=require&sslmode=disable", "reached by TLS"),
        (f"{SOMEWHERE}?channel_binding=require&host=/run/postgresql", "reached by TLS"),
        (f"{SOMEWHERE}?sslrootcert=system&sslmode=require", "needs sslmode=verify-full"),
        (f"{SOMEWHERE}?sslmode=verify-full&sslrootcert=/hunter2", "not a readable file"),
        (f"{SOMEWHERE}?sslmode=hunter2", "wrong sslmode"),
        (f"{SOMEWHERE}?connect_timeout=hunter2", "whole number"),
        (f"{SOMEWHERE}?keepalives_count=128", "above 127"),
        (f"{SOMEWHERE}?port=hunter2", "port"),
        (f"{SOMEWHERE}?hunter2", "malformed"),
        ("postgresql://recado:a@hunter2@db/recado", "percent-encode"),
        ("postgresql://recado:hunter2/a@db/recado", "percent-encode"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name_and_not_by_value(url, cause):
    with pytest.raises(UnusableUrl, match=cause) as raised:
        read_address(url)
    assert "hunter2" not in str(raised.value)


def test_a_url_is_split_as_libpq_splits_it():
    address = read_address("postgres://a%40b:p+%2F#@[::1]:6432,two/d%20b?user=c+d")
    assert address.servers == [("::1", "6432"), ("two", "")]
    assert address.driver_options == {"user": "c+d", "password": "p+/#", "dbname": "d b"}


async def test_a_service_and_a_command_refuse_at_start_and_name_the_variable(server):
    def recado(*arguments, **variables):
        variables = {"RECADO_KAFKA_SERVERS": f"127.0.0.1:{server.port}", **variables}
        options = {"env": variables, "capture_output": True, "text": True, "timeout": 60}
        return asyncio.to_thread(subprocess.run, [*CLI, *arguments], **options)

    bad = f"{server.url}?require_auth=scram-sha-256"
    service, command = await asyncio.gather(
        recado("run", "dispatcher", RECADO_DATABASE_URL=server.url, RECADO_DATABASE_LISTEN_URL=bad),
        recado("migrate", RECADO_DATABASE_URL=bad),
    )
    assert (service.returncode, command.returncode) == (1, 1)
    last = json.loads(service.stdout.splitlines()[-1])
    assert last["event"].startswith("RECADO_DATABASE_LISTEN_URL has require_auth")
    (line,) = command.stderr.splitlines()
    assert line.startswith("RECADO_DATABASE_URL has require_auth")
