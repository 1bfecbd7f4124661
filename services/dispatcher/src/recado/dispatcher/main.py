"""The dispatcher's wiring."""

from collections.abc import Sequence

from recado.dispatcher import gauges
from recado.dispatcher.loop import Loop
from recado.dispatcher.passes import Passes
from recado.dispatcher.settings import Settings
from recado.runtime.kafka import Consumer, Publisher, Topics
from recado.runtime.periodic import every
from recado.runtime.service import Service
from recado.store.database import OUTBOX_CHANNEL
from recado.usecases.core import open_core


async def main(service: Service, settings: Settings) -> None:
    async with (
        service.serve_probes(),
        open_core(settings, service.name) as core,
        Publisher(settings) as publisher,
    ):
        passes = Passes(core, publisher, settings)
        relay = Loop("relay", passes.relay, rest=0.025)
        offers = Loop("offers", passes.offer, rest=0.025)
        timers = Loop("timers", passes.fire_timers, rest=0.05)

        async def wake(_: Sequence[object]) -> None:
            # Any event may have made something due, and asking is cheaper than reading them all.
            offers.wake()
            timers.wake()

        topic = Topics(settings.topic_prefix).events
        events = Consumer(
            settings, topic, wake, group=None, at_least_once=False, max_records=10_000
        )
        service.ready_when("postgres", core.database.ready)
        service.ready_when("kafka", publisher.ready)
        service.ready_when("events", events.ready)
        direct_url = (
            settings.database_listen_url.get_secret_value()
            if settings.database_listen_url
            else None
        )
        async with events:
            service.spawn(core.database.listen(direct_url, OUTBOX_CHANNEL, relay.wake), "listen")
            for loop in (relay, offers, timers):
                service.spawn(loop.run(), loop.name)
            every(service, settings.sweep_seconds, "sweep", passes.sweep)
            every(service, settings.prune_seconds, "prune", passes.prune)
            every(service, settings.sweep_seconds, "gauges", lambda: gauges.measure(core))
            await service.stopping.wait()
            await service.close()
