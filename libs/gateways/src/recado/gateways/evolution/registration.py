"""Reads and sets an instance's one webhook."""

from typing import Any

from recado.domain.gateway import GatewayFailed
from recado.gateways import loose_json
from recado.gateways.evolution.queries import ask, path_of
from recado.gateways.evolution.webhooks import EVENTS, SECRET_HEADER
from recado.gateways.interface import Registered, Registration
from recado.gateways.loose_json import dig
from recado.gateways.transport import Transport

# This header holds the address that recado set. If another system sets a new address, the gateway
# keeps the old headers, so the two then differ.
_URL_HEADER = "x-recado-url"


class InstanceWebhook(Registration):
    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    async def find(self, instance: str) -> Registered | None:
        if found := await self._find(instance):
            return found
        # A gateway that is starting answers null for each instance that it has not loaded yet.
        state, _ = await ask(self._transport, path_of("instance/connectionState", instance))
        if dig(state, "instance", "state") is None:
            raise GatewayFailed("the instance is not loaded")
        return await self._find(instance)

    async def turn_on(
        self, instance: str, present: Registered | None, url: str, secret: str
    ) -> None:
        # An operator may have added headers for a proxy.
        headers = (present.headers if present else {}) | {SECRET_HEADER: secret, _URL_HEADER: url}
        await self._set(instance, url, headers, enabled=True)

    async def turn_off(self, instance: str, present: Registered) -> None:
        """Disables the webhook and removes its secret, because the gateway cannot delete one."""
        kept = {name: it for name, it in present.headers.items() if name != SECRET_HEADER}
        await self._set(instance, present.url, kept | {_URL_HEADER: present.url}, enabled=False)

    async def _find(self, instance: str) -> Registered | None:
        found, _ = await ask(self._transport, path_of("webhook/find", instance))
        url, headers = dig(found, "url"), dig(found, "headers")
        if found is None or url == "":
            return None
        if not isinstance(url, str):
            raise GatewayFailed("the answer is not a webhook")
        headers = headers if isinstance(headers, dict) else {}
        return Registered(
            url,
            headers,
            secret=str(headers.get(SECRET_HEADER, "")),
            url_set_by_recado=headers.get(_URL_HEADER),
            is_on=dig(found, "enabled") is True,
            has_what_recado_needs=all(it in loose_json.items(dig(found, "events")) for it in EVENTS)
            and not dig(found, "webhookByEvents")
            and not dig(found, "webhookBase64"),
        )

    async def _set(self, instance: str, url: str, headers: Any, *, enabled: bool) -> None:
        webhook = {
            "enabled": enabled,
            "url": url,
            "headers": headers,
            "byEvents": False,
            "base64": False,
            "events": EVENTS,
        }
        await ask(self._transport, path_of("webhook/set", instance), {"webhook": webhook})
