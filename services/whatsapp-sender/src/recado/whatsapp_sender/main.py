"""whatsapp-sender's wiring."""

from recado.contracts.limits import MIB
from recado.outbound.client import GuardedClient
from recado.runtime.kafka import Consumer
from recado.runtime.kafka.topics import OFFERS_GROUP, Topics
from recado.runtime.service import Service
from recado.usecases.gateways.registry import Gateways
from recado.usecases.plumbing.core import open_core
from recado.whatsapp_sender.account_workers import AccountWorkers
from recado.whatsapp_sender.errands import Errands
from recado.whatsapp_sender.fetches import Fetches
from recado.whatsapp_sender.gateway_sender import GatewaySender
from recado.whatsapp_sender.settings import Settings


async def main(service: Service, settings: Settings) -> None:
    async with (
        service.serve_probes(),
        open_core(settings, service.name) as core,
        Gateways(core.database, settings) as gateways,
        GuardedClient(settings.media_hosts) as client,
    ):
        sender = GatewaySender(core, gateways, settings.sender_upload_mib * MIB)
        errands = Errands(core, gateways, Fetches(core, client, settings.media_fetch_seconds))
        workers = AccountWorkers(
            core, gateways, sender, errands, settings.sender_concurrency, service.stopping
        )
        offers = Consumer(
            settings,
            Topics(settings.topic_prefix).send_due,
            workers.take_offers,
            group=OFFERS_GROUP,
            at_least_once=False,
            max_records=5000,
        )
        service.ready_when("postgres", core.database.ready)
        service.ready_when("kafka", offers.ready)
        service.every(60, "idle-paces", workers.forget_idle_paces)
        async with offers:
            await service.stopping.wait()
        await workers.finish()
