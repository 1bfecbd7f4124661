"""All five services on the connections of a production site, at once, since a stack is dear."""

import os
import pwd
import re
import tempfile
import time
from contextlib import asynccontextmanager
from pathlib import Path
from urllib.parse import urlsplit

import jwt
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer as LocalServer
from aiokafka.admin import NewTopic
from cryptography.hazmat.primitives.asymmetric import ec
from jwt.algorithms import ECAlgorithm

from recado.devstack.gateway.control import GatewayControl
from recado.devstack.kafka import kafka_admin
from recado.devstack.process import Process, is_listening
from recado.devstack.state import HOST
from tests.deploy.tools import tool
from tests.operations.support import PATIENCE, job_becomes, recado, sql
from tests.operations.tls import copy_certificate, postgres_with_tls
from tests.runtime.secured import secured_broker, write_certificate
from tests.runtime.support import free_port
from tests.support.sockets import listen
from tests.support.tenant import data, fresh_number
from tests.support.waiting import eventually

VERIFIED = "?sslmode=verify-full&sslrootcert="
TUNED = "&channel_binding=require&connect_timeout=10&keepalives_idle=30"


@pytest.fixture
async def tls_postgres(tmp_path):
    async with postgres_with_tls(tmp_path) as server:
        yield server


@asynccontextmanager
async def pgbouncer(server, certificates):
    """Yields its URL. Few server connections, taken in turn, so that clients keep swapping them."""
    port, user = free_port(), {}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if os.geteuid() == 0:
            os.chown(folder, pwd.getpwnam("nobody").pw_uid, -1)
            user = {"user": "nobody"}
        copy_certificate(certificates, folder)
        (folder / "users").write_text(f'"recado" "{urlsplit(server.url).password}"')
        settings = {
            "listen_addr": HOST,
            "listen_port": port,
            "unix_socket_dir": "",
            "auth_type": "scram-sha-256",
            "auth_file": folder / "users",
            "pool_mode": "transaction",
            "max_prepared_statements": 1000,
            "default_pool_size": 4,
            "server_round_robin": 1,
            "client_tls_sslmode": "require",
            "client_tls_cert_file": folder / "cert.pem",
            "client_tls_key_file": folder / "key.pem",
            **user,
        }
        lines = ["[databases]", f"* = host={HOST} port={server.port}", "[pgbouncer]"]
        lines += [f"{name} = {value}" for name, value in settings.items()]
        (folder / "ini").write_text("\n".join(lines))
        command = [tool("pgbouncer"), str(folder / "ini")]
        process = Process("pgbouncer", command, certificates, probe=lambda: is_listening(port))
        try:
            await process.start()
            yield server.url.replace(f":{server.port}/", f":{port}/")
        finally:
            await process.kill()


class Provider:
    """An identity provider that publishes one key at a time."""

    def __init__(self):
        self.app = web.Application()
        self.app.router.add_get("/keys", self._serve)
        self.rotate("first")

    def rotate(self, key_id):
        self._key_id, self._key = key_id, ec.generate_private_key(ec.SECP256R1())

    def token(self, tenant):
        claims = {"sub": "agent", "tenantId": tenant.id, "permissions": ["MESSAGE_READ"]}
        claims |= {"iss": "idp", "aud": "recado", "exp": time.time() + 600}
        return jwt.encode(claims, self._key, "ES256", {"kid": self._key_id})

    async def _serve(self, _request):
        key = ECAlgorithm.to_jwk(self._key.public_key(), as_dict=True)
        return web.json_response({"keys": [key | {"kid": self._key_id}]})


@pytest.fixture
async def site(tls_postgres, tmp_path):
    """The identity provider, and the variables that reach all the servers."""
    provider, certificate = Provider(), tmp_path / "cert.pem"
    async with (
        secured_broker(tmp_path) as broker,
        pgbouncer(tls_postgres, tmp_path) as pooled_url,
        LocalServer(provider.app) as keys,
    ):
        async with kafka_admin(broker.servers) as admin:
            names = ("commands", "events", "send-due", "dead-letters")
            roomy = {"dead-letters": {"max.message.bytes": "8388608"}}
            await admin.create_topics(
                [NewTopic(f"site.{it}", 2, 1, topic_configs=roomy.get(it, {})) for it in names]
            )
        variables = {
            "RECADO_DATABASE_URL": f"{pooled_url}{VERIFIED}{certificate}",
            "RECADO_DATABASE_LISTEN_URL": f"{tls_postgres.url}{VERIFIED}{certificate}{TUNED}",
            "RECADO_KAFKA_SERVERS": broker.addresses["SECURE"],
            "RECADO_KAFKA_CA_FILE": str(certificate),
            "RECADO_KAFKA_USERNAME": "recado",
            "RECADO_KAFKA_PASSWORD": "correct-horse",
            "RECADO_KAFKA_CREATE_TOPICS": "false",
            "RECADO_TOPIC_PREFIX": "site.",
            "RECADO_JWKS_URL": str(keys.make_url("/keys")),
            "RECADO_JWT_ISSUER": "idp",
            "RECADO_JWT_AUDIENCE": "recado",
            "RECADO_SEND_TIMEOUT_SECONDS": "10",
            "RECADO_STALE_CLAIM_SECONDS": "20",
        }
        yield provider, variables


async def test_messages_flow_through_tls_scram_pgbouncer_and_a_key_rotation(
    site, tls_postgres, make_stack, make_tenant, tmp_path
):
    provider, variables = site
    stack = await make_stack(environment=variables)
    tenant = await make_tenant(stack)
    account = await tenant.account()

    async def answer_to(token):
        headers = {"Authorization": f"Bearer {token}"}
        return (await tenant.api.get("/whatsapp/queue", headers=headers)).status_code

    old_token = provider.token(tenant)
    assert await answer_to(old_token) == 200
    provider.rotate("second")

    async with listen(stack.notifier_url, provider.token(tenant)) as socket:
        recipients = [{"number": fresh_number()} for _ in range(20)]
        campaign = {"name": "n", "message": "Hello", "recipients": recipients}
        data(await tenant.api.post("/whatsapp/campaigns", json=campaign))
        job = await tenant.enqueue(kind="marketing")
        await socket.wait_for("whatsapp_job_updated", id=job["id"], status="sent", timeout=PATIENCE)
    await job_becomes(tenant, job["id"], "sent")
    async with GatewayControl(stack.gateway_url) as gateway:
        assert len(await gateway.received(account.instance)) == 21
    logs = "".join(process.log_tail(1000) for it in stack.replicas.values() for process in it)
    assert "prepared statement" not in logs
    assert "channel_binding_replaced" in logs
    listening = await sql(
        tls_postgres.url,
        "SELECT ssl FROM pg_stat_ssl JOIN pg_stat_activity USING (pid)"
        " WHERE application_name = 'recado dispatcher' AND query ~ '^(LISTEN|SELECT 1$)'",
    )
    assert [row["ssl"] for row in listening] == [True]
    assert "no difference" in await recado(stack, "replay", "--check")

    report = await recado(stack, "doctor")
    assert "ALTER ROLE CURRENT_USER SET enable_seqscan = off" in report
    assert "prepared statements" not in report
    (about_listening,) = (line for line in report.splitlines() if "LISTEN" in line)
    assert "insists on sslmode=verify-full" in about_listening
    for statement in re.findall(r"ALTER ROLE[^;\n]+", report):
        await sql(tls_postgres.url, statement)
    await sql(
        tls_postgres.url,
        "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity"
        " WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()",
    )
    report = await recado(stack, "doctor", RECADO_DATABASE_LISTEN_URL="")
    assert "ALTER ROLE" not in report
    assert "RECADO_DATABASE_LISTEN_URL" in report
    (tmp_path / "other").mkdir()
    write_certificate(tmp_path / "other")
    impostor = f"{tls_postgres.url}{VERIFIED}{tmp_path}/other/cert.pem"
    refusal = await recado(stack, "doctor", status=1, RECADO_DATABASE_URL=impostor)
    assert "certificate verify failed" in refusal

    async def rotated():
        return await answer_to(provider.token(tenant)) == 200

    await eventually(rotated, interval=0.5)
    assert await answer_to(old_token) == 401
