"""scheduler-api's wiring."""

from recado.runtime.auth import Authenticator
from recado.runtime.kafka import Publisher
from recado.runtime.loop_turns import LoopTurns
from recado.runtime.service import Service
from recado.scheduler_api.admission import Admission
from recado.scheduler_api.app import create_app, serve_with
from recado.scheduler_api.command_topic import CommandTopic
from recado.scheduler_api.settings import Settings
from recado.scheduler_api.spool import Spool
from recado.scheduler_api.wiring import Wiring
from recado.usecases.accounts.webhooks import Webhooks
from recado.usecases.gateways.definitions import GatewayAdmin
from recado.usecases.gateways.registry import Gateways
from recado.usecases.gateways.templates import TemplateLists
from recado.usecases.media.intake import MediaIntake
from recado.usecases.plumbing.core import open_core
from recado.usecases.plumbing.host_names import HostNames


async def main(service: Service, settings: Settings) -> None:
    async with (
        open_core(settings, service.name) as core,
        Gateways(core.database, settings) as gateways,
        Publisher(settings) as publisher,
    ):
        host_names = HostNames()
        wiring = Wiring(
            settings,
            core,
            gateways,
            GatewayAdmin(core.database, gateways, settings.webhook_url),
            TemplateLists(core, gateways),
            Authenticator(settings),
            host_names,
            gateways.sealer,
            MediaIntake(core, host_names, settings.media_hosts),
            Webhooks(core, gateways, settings),
            Admission(settings.tenant_requests_per_second),
            LoopTurns(),
            Spool(settings.host, settings.port),
        )
        commands = CommandTopic(wiring, publisher)
        # Readiness leaves an outage of Kafka out, because REST accepts messages without it.
        service.ready_when("postgres", core.database.ready)
        service.degraded_unless("topic", commands.consumer.has_topic)
        async with commands.consumer, service.serve_asgi(serve_with(create_app(), wiring)):
            wiring.spool.remove_leftovers()
            service.every(1, "command-progress", commands.progress.record_all)
            service.every(1, "command-catch-up", commands.catch_up.record)
            await service.stopping.wait()
