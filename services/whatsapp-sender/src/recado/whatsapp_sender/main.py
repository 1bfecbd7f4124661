"""whatsapp-sender's wiring."""

from recado.evolution.client import Gateway
from recado.runtime.kafka import Consumer, Topics
from recado.runtime.service import Service
from recado.usecases.core import open_core
from recado.whatsapp_sender.calls import Calls
from recado.whatsapp_sender.settings import Settings
from recado.whatsapp_sender.visits import Visits

GROUP = "whatsapp-sender"


async def main(service: Service, settings: Settings) -> None:
    async with (
        service.serve_probes(),
        open_core(settings, service.name) as core,
        Gateway(settings.gateway_url, settings.gateway_key.get_secret_value()) as gateway,
    ):
        calls = Calls(core.database, gateway, settings)
        visits = Visits(core, gateway, calls, settings.sender_concurrency, service.stopping)
        topic = Topics(settings.topic_prefix).send_due
        offers = Consumer(
            settings, topic, visits.take_offers, group=GROUP, at_least_once=False, max_records=5000
        )
        service.ready_when("postgres", core.database.ready)
        service.ready_when("kafka", offers.ready)
        async with offers:
            await service.stopping.wait()
        await visits.finish()
