"""The tenants and accounts of a run. A desk is one user, with one account and one room."""

import asyncio
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from tests.chaos.history import Account

LEAST_GAPS = (0.1, 0.03, 0.005, 0.06, 0.02)
DESKS_PER_TENANT = 4
# Enough for some to fall on each replica's partitions.
PROBES = 8
PROBES_TENANT = "probes"
CLOUD_GATEWAY, BUSINESS, APP_SECRET = "meta", "900", "app-secret"


@dataclass(frozen=True)
class Desk:
    name: str
    tenant: str
    token: str
    uses_kafka: bool = False
    loses_webhooks: bool = False
    on_cloud: bool = False
    media_id: str | None = None

    @property
    def is_probe(self):
        return self.tenant == PROBES_TENANT


def midday_zone():
    """A zone where it is now about noon, so that no cap or window meets midnight in a run."""
    return f"Etc/GMT{datetime.now(UTC).hour - 12:+d}"


async def open_desks(stack, gateway, rest, history, messages):
    """The desks that take the load, and the idle ones on which recoveries are timed."""
    count = min(max(messages // 500, 10), 48)

    async def open_desk(name, tenant, account, uses_kafka=False, loses_webhooks=False):
        on_cloud = account.per_second is not None
        desk = Desk(name, tenant, stack.token(tenant, name), uses_kafka, loses_webhooks, on_cloud)
        if on_cloud:
            await gateway.cloud_business(BUSINESS, numbers=[name])
        await gateway.configure_instance(name, loses_webhooks=loses_webhooks)
        history.accounts[name] = account
        rules = {"minLeadTimeMinutes": 0, "maxPendingPerAgent": 100_000}
        settings = {"timezone": midday_zone(), "defaultCountry": "BR", "scheduledMessages": rules}
        await rest.ask(desk, "PATCH", "/settings", settings)
        binding = {"instance": name, "ownerUserId": name}
        binding |= {"gateway": CLOUD_GATEWAY} if on_cloud else {}
        await rest.ask(desk, "PUT", f"/whatsapp/accounts/{name}", binding)
        pace = {
            "whatsapp_delay_min": account.least_gap,
            "whatsapp_delay_max": account.greatest_gap,
            "daily_cap": account.cap,
            "messages_per_second": account.per_second or 20,
        }
        await rest.ask(desk, "PATCH", "/whatsapp/settings", pace)
        return replace(desk, media_id=await rest.add_file(desk))

    def loaded(n):
        cap = max(messages // count // 8, 1) if n % 10 in (2, 9) else None
        account = Account(LEAST_GAPS[n % len(LEAST_GAPS)], cap)
        if n % 3 == 0:
            account.per_second = 40 if n % 2 else 20
            account.least_gap = account.least_gap if n % 12 == 6 else 0
        return open_desk(
            f"desk-{n}", f"tenant-{n // DESKS_PER_TENANT}", account, n % 4 != 0, n % 3 == 1
        )

    await _define_cloud(stack, gateway, rest)
    desks = await asyncio.gather(*map(loaded, range(count)))
    probes = [open_desk(f"probe-{n}", PROBES_TENANT, Account(0)) for n in range(PROBES)]
    return desks, await asyncio.gather(*probes)


async def _define_cloud(stack, gateway, rest):
    operator = Desk("operator", "operators", stack.token("operators", "o", ["GATEWAY_ADMIN"]))
    body = {"provider": "cloud", "url": f"{stack.gateway_url}/cloud/v25.0"}
    body |= {"businessAccountId": BUSINESS, "accessToken": "token", "appSecret": APP_SECRET}
    saved = (await rest.ask(operator, "PUT", f"/gateways/{CLOUD_GATEWAY}", body)).data
    hook = {"webhook_url": saved["webhookUrl"], "verify_token": saved["verifyToken"]}
    await gateway.cloud_business(BUSINESS, access_token="token", app_secret=APP_SECRET, **hook)
    # The load's contacts have not written, and its texts would all be refused.
    await gateway.configure(window_enforced=False, webhook_batch_seconds=0.1)
