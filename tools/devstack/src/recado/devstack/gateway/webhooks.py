"""Delivers webhook events as the gateway does: each on its own, with retries kept in memory."""

import asyncio
import random
from contextlib import suppress
from datetime import datetime, timedelta, timezone

import aiohttp
import msgspec

from recado.devstack.gateway.world import OWN_JID, Instance, Json, World

_ATTEMPTS = 10
_FINAL_STATUSES = {400, 401, 403, 404, 422}
_SERVER_ZONE = timezone(timedelta(hours=-3))


class Webhooks:
    def __init__(self, world: World, session: aiohttp.ClientSession) -> None:
        self._world = world
        self._session = session

    def emit(self, instance: Instance, event: str, data: Json) -> list[asyncio.Event]:
        """Starts the deliveries. Each returned event is set after its first attempt."""
        webhook = instance.webhook
        if not (webhook and webhook["enabled"] and webhook["url"].startswith("http")):
            return []
        if instance.loses_webhooks:
            return []
        if webhook["events"] and event.upper().replace(".", "_") not in webhook["events"]:
            return []
        url = webhook["url"] + (f"/{event.replace('.', '-')}" if webhook["webhookByEvents"] else "")
        envelope = {
            "event": event,
            "instance": instance.name,
            "data": data,
            "destination": url,
            # The gateway writes its local time here, despite the "Z".
            "date_time": f"{datetime.now(_SERVER_ZONE):%Y-%m-%dT%H:%M:%S}.000Z",
            "sender": OWN_JID,
            "server_url": self._world.url,
            "apikey": instance.token,
        }
        body = msgspec.json.encode(envelope)
        headers = {"Content-Type": "application/json", **(webhook["headers"] or {})}
        copies = [asyncio.Event() for _ in range(self._world.settings.webhook_copies)]
        for tried in copies:
            self._world.spawn(self._deliver(url, headers, body, tried))
        return copies

    async def _deliver(
        self, url: str, headers: dict[str, str], body: bytes, tried: asyncio.Event
    ) -> None:
        settings = self._world.settings
        await asyncio.sleep(random.uniform(0, settings.webhook_jitter_seconds))
        for attempt in range(_ATTEMPTS):
            if attempt:
                wait = min(settings.webhook_retry_seconds * 2 ** (attempt - 1), 300)
                await asyncio.sleep(wait * random.uniform(0.8, 1.2))
            done = False
            with suppress(aiohttp.ClientError, OSError, ValueError):
                async with self._session.post(url, data=body, headers=headers) as response:
                    await response.read()
                    done = response.ok or response.status in _FINAL_STATUSES
            tried.set()
            if done:
                return
