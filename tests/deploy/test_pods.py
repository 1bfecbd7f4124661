"""The chart's containers as processes: with its commands, its variables and nothing else."""

import sys
from contextlib import AsyncExitStack
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import httpx

from recado.devstack.gateway.control import GatewayControl
from recado.devstack.gateway.server import SimulatedGateway
from recado.devstack.process import Process, together
from recado.devstack.service import SERVICES
from recado.devstack.state import HOST, free_port
from recado.runtime.auth import mint_token
from tests.deploy.chart import LEAST, containers, render
from tests.support.receiver import receiving
from tests.support.waiting import eventually

JWT_SECRET = "0123456789abcdef" * 4


class Container(Process):
    """Does the kubelet's part: fills in the secrets, and asks the probes."""

    def __init__(self, spec, secrets, directory, http):
        self.spec = spec
        self._http = http
        environment = {"PATH": str(Path(sys.executable).parent)}
        for item in spec["env"]:
            key = item.get("valueFrom", {}).get("secretKeyRef", {}).get("key")
            environment[item["name"]] = secrets[key] if key else item["value"]
        super().__init__(
            spec["name"],
            [*spec["command"], *spec["args"]],
            directory,
            probe=partial(self.passes, "readinessProbe"),
            env=environment,
            cwd="/",
        )

    @property
    def address(self):
        (port,) = self.spec["ports"]
        return f"{HOST}:{port['containerPort']}"

    @property
    def url(self):
        return f"http://{self.address}"

    async def passes(self, probe):
        try:
            return (await self._http.get(self.url + self.spec[probe]["httpGet"]["path"])).is_success
        except httpx.TransportError:
            return False


async def test_the_rendered_containers_deliver_a_message(
    infrastructure, database_url, make_tenant, tmp_path
):
    async with AsyncExitStack() as cleanup:
        enter = cleanup.enter_async_context
        http = await enter(httpx.AsyncClient(trust_env=False, timeout=30))
        simulator = await enter(SimulatedGateway(key="the-key"))
        gateway = await enter(GatewayControl(simulator.url))
        ports = {name: free_port() for name in SERVICES}
        hook = f"http://{HOST}:{ports['connection-monitor']}/webhooks/evolution"
        values = {
            **LEAST,
            "settings": {
                "RECADO_HOST": HOST,
                "RECADO_KAFKA_SERVERS": infrastructure.kafka_servers,
                "RECADO_TOPIC_PREFIX": await enter(infrastructure.temporary_topic_prefix()),
                "RECADO_GATEWAY_URL": simulator.url,
                "RECADO_WEBHOOK_URL": hook,
                "RECADO_WEBHOOK_HOSTS": HOST,
            },
            "secrets": {
                "RECADO_SECRETS_KEY": {"name": "recado", "key": "secrets-key"},
                "RECADO_WEBHOOK_SECRET": {"name": "recado", "key": "webhook-secret"},
            },
            "services": {name: {"port": port} for name, port in ports.items()},
        }
        secrets = {
            "database-url": database_url,
            "gateway-key": "the-key",
            "jwt-secret": JWT_SECRET,
            "secrets-key": "k" * 32,
            "webhook-secret": "the-webhook-secret",
        }
        running = {
            name: Container(spec, secrets, tmp_path, http)
            for name, spec in containers(render(values=values)).items()
        }
        await running.pop("migrate").run()
        for container in running.values():
            cleanup.push_async_callback(container.kill)
        await together(*(container.start() for container in running.values()))

        for container in running.values():
            assert await container.passes("startupProbe")
            assert await container.passes("livenessProbe")
            assert (await http.get(f"{container.url}/metrics")).is_success

        tenant = await make_tenant(
            SimpleNamespace(
                environment={},
                service=lambda name, _: running[name],
                token=lambda tenant, user, permissions: mint_token(
                    JWT_SECRET, tenant=tenant, user=user, permissions=permissions
                ),
            )
        )
        account = await tenant.account()
        socket = await tenant.listen()
        receiver = await (await enter(receiving())).register(tenant)
        ticket = await tenant.ticket(account)
        await tenant.schedule(ticket, "From the chart", after=3)
        (call,) = await eventually(lambda: gateway.received(account.instance), timeout=60)
        assert "From the chart" in call.text
        await eventually(lambda: "From the chart" in str(socket.received), timeout=60)
        # This takes the key and the hosts to agree in scheduler-api and the notifier.
        await receiver.takes("MessageSent")

        # This takes the webhook's address and secret to agree in two services.
        async def opted_out():
            return ticket.number in (await tenant.api.get("/whatsapp/opt-outs")).text

        await gateway.inbound(account.instance, ticket.number, "STOP")
        await eventually(opted_out, timeout=60, interval=0.25)

        await tenant.aclose()
        for container in running.values():
            assert await container.terminate(40) == 0, container.log_tail()
