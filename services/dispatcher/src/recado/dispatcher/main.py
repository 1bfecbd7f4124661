"""The dispatcher's wiring."""

from functools import partial

from recado.dispatcher import gauges
from recado.dispatcher.loop import Loop
from recado.dispatcher.passes import Passes
from recado.dispatcher.recovery import Watch
from recado.dispatcher.settings import Settings
from recado.dispatcher.timers import Timers
from recado.runtime.kafka import Publisher
from recado.runtime.service import Service
from recado.store.database import OUTBOX_CHANNEL
from recado.usecases.plumbing.core import open_core


async def main(service: Service, settings: Settings) -> None:
    async with (
        service.serve_probes(),
        open_core(settings, service.name) as core,
        Publisher(settings) as publisher,
    ):
        passes = Passes(core, publisher, settings)
        relay = Loop("relay", passes.relay, rest=0.05)
        offers = Loop("offers", passes.offer, rest=0.05)
        due = Timers(core)
        timers = Loop("timers", due.fire, rest=0.1)

        watch = Watch(core, settings)
        recovery = Loop("recovery", watch.look, rest=0)

        def wake() -> None:
            # Any commit may have made something due, and asking is cheaper than reading its events.
            for loop in (relay, offers, timers):
                loop.wake()

        service.ready_when("postgres", core.database.ready)
        service.ready_when("kafka", publisher.ready)
        service.ready_when("recovery", watch.is_checked)
        direct_url = (settings.database_listen_url or settings.database_url).get_secret_value()
        service.spawn(core.database.listen(direct_url, OUTBOX_CHANNEL, wake), "listen")
        for loop in (relay, offers, timers, recovery):
            service.spawn(loop.run(), loop.name)
        service.every(settings.sweep_seconds, "sweep", passes.sweep)
        service.every(settings.sweep_seconds, "pack", partial(watch.once_checked, passes.pack))
        service.every(settings.prune_seconds, "prune", partial(watch.once_checked, passes.prune))
        service.every(settings.sweep_seconds, "objects", passes.delete_objects)
        service.every(settings.sweep_seconds, "gauges", lambda: gauges.measure(core))
        await service.stopping.wait()
        await service.close()
        due.stop()
        await watch.close()
