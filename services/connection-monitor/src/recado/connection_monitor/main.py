"""connection-monitor's wiring. Its events reach Kafka through the outbox."""

from recado.connection_monitor.checks import Checks
from recado.connection_monitor.lookups import Lookups
from recado.connection_monitor.recoveries import Recoveries
from recado.connection_monitor.settings import Settings
from recado.connection_monitor.upkeep import Upkeep
from recado.connection_monitor.webhooks.app import WebhookApp
from recado.runtime.service import Service
from recado.usecases.accounts.webhooks import Webhooks
from recado.usecases.gateways.registry import Gateways
from recado.usecases.plumbing.core import open_core

LONGEST_TICK_SECONDS = 2.0
SETTLE_TICK_SECONDS = 0.5


async def main(service: Service, settings: Settings) -> None:
    async with (
        open_core(settings, service.name) as core,
        Gateways(core.database, settings) as gateways,
    ):
        webhooks = Webhooks(core, gateways, settings)
        upkeep = Upkeep(core, gateways, webhooks, settings)
        checks = Checks(core, gateways, upkeep, settings)
        lookups = Lookups(core, gateways)
        recoveries = Recoveries(core, gateways, settings.check_concurrency)
        app = WebhookApp(core, gateways, webhooks, checks, settings.request_timeout_seconds)
        service.ready_when("postgres", core.database.ready)
        async with service.serve_asgi(app):
            tick = min(settings.connection_check_seconds / 2, LONGEST_TICK_SECONDS)
            service.every(tick, "connection-check", checks.check_due_accounts)
            service.every(tick, "look-up", lookups.look_up_unconfirmed)
            service.every(SETTLE_TICK_SECONDS, "settle", recoveries.settle_held_accounts)
            await service.stopping.wait()
            await service.close()
            for background in (checks, upkeep, lookups, recoveries):
                background.stop()
