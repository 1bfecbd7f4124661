"""Delivers webhooks as Meta does: after a handshake, signed, in batches and until a 200."""

import asyncio
import hmac
import json
import random
import secrets
import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

import aiohttp
from yarl import URL

from recado.devstack.gateway.cloud.businesses import Business
from recado.devstack.gateway.world import Json, World

_MOST_UPDATES = 1000
_RETRY_FOR_SECONDS = 7 * 24 * 3600
_HANDSHAKE_TIMEOUT = aiohttp.ClientTimeout(total=10)


class _Target(NamedTuple):
    url: str
    app_secret: str


@dataclass
class _Batch:
    # Each update is a business account's id, a field and its value.
    updates: list[tuple[str, str, Json]] = field(default_factory=list)
    tried: asyncio.Event = field(default_factory=asyncio.Event)


class CloudWebhooks:
    def __init__(self, world: World, session: aiohttp.ClientSession) -> None:
        self._world = world
        self._session = session
        self._gathering: dict[_Target, _Batch] = {}

    async def verify(self, url: str, verify_token: str) -> None:
        """Raises ValueError unless the address echoes a challenge."""
        challenge = str(secrets.randbelow(2**31))
        query = {
            "hub.mode": "subscribe",
            "hub.challenge": challenge,
            "hub.verify_token": verify_token,
        }
        try:
            async with self._session.get(
                URL(url).extend_query(query), allow_redirects=False, timeout=_HANDSHAKE_TIMEOUT
            ) as response:
                body = await response.read()
        except (aiohttp.ClientError, OSError, ValueError) as error:
            raise ValueError(f"The handshake got no answer: {type(error).__name__}.") from None
        if response.status != 200:
            raise ValueError(f"The handshake got HTTP {response.status}.")
        if body.strip() != challenge.encode():
            raise ValueError("The handshake's answer is not the bare challenge.")

    def emit(self, business: Business, field: str, value: Json) -> list[asyncio.Event]:
        """Starts the delivery. Each returned event is set after its first attempt."""
        # An override redirects only messages and statuses. The rest go to the app's own address.
        url = (business.override_url if field == "messages" else None) or business.webhook_url
        settings = self._world.settings
        if not (url and business.subscribed and settings.webhook_copies):
            return []
        target = _Target(url, business.app_secret)
        batch = self._gathering.get(target)
        if batch is None or len(batch.updates) >= _MOST_UPDATES:
            batch = _Batch()
            if settings.webhook_batch_seconds:
                self._gathering[target] = batch
            self._world.spawn(self._post(target, batch, settings.webhook_batch_seconds))
        batch.updates.append((business.id, field, value))
        return [batch.tried]

    async def _post(self, target: _Target, batch: _Batch, after: float) -> None:
        await asyncio.sleep(after)
        if self._gathering.get(target) is batch:
            del self._gathering[target]
        body = _encode(batch.updates, int(self._world.clock()))
        signature = hmac.new(target.app_secret.encode(), body, "sha256").hexdigest()
        headers = {"Content-Type": "application/json", "X-Hub-Signature-256": f"sha256={signature}"}
        copies = [asyncio.Event() for _ in range(self._world.settings.webhook_copies)]
        for tried in copies:
            self._world.spawn(self._deliver(target.url, headers, body, tried))
        for tried in copies:
            await tried.wait()
        batch.tried.set()

    async def _deliver(
        self, url: str, headers: dict[str, str], body: bytes, tried: asyncio.Event
    ) -> None:
        settings = self._world.settings
        await asyncio.sleep(random.uniform(0, settings.webhook_jitter_seconds))
        give_up_at = time.monotonic() + _RETRY_FOR_SECONDS
        wait = max(settings.webhook_retry_seconds, 0.001)
        while time.monotonic() < give_up_at:
            done = False
            with suppress(aiohttp.ClientError, OSError, ValueError):
                async with self._session.post(
                    url, data=body, headers=headers, allow_redirects=False
                ) as response:
                    await response.read()
                    done = response.status == 200
            tried.set()
            if done:
                return
            await asyncio.sleep(wait * random.uniform(0.8, 1.2))
            wait = min(wait * 2, 300)


def _encode(updates: list[tuple[str, str, Json]], now: int) -> bytes:
    entries: dict[str, Json] = {}
    by_number: dict[tuple[str, str], Json] = {}
    for business_id, name, value in updates:
        entry = entries.setdefault(business_id, {"id": business_id, "changes": []})
        if "metadata" not in value:
            entry["time"] = now
        elif name == "messages":
            shared = by_number.setdefault(
                (business_id, value["metadata"]["phone_number_id"]), value
            )
            if shared is not value:
                _merge(shared, value)
                continue
        entry["changes"].append({"value": value, "field": name})
    envelope = {"object": "whatsapp_business_account", "entry": list(entries.values())}
    # Meta escapes slashes and all that is not ASCII, so only the raw bytes pass the check.
    return json.dumps(envelope, separators=(",", ":")).replace("/", "\\/").encode()


def _merge(shared: Json, value: Json) -> None:
    shared["contacts"] += [it for it in value["contacts"] if it not in shared["contacts"]]
    for name in ("messages", "statuses"):
        if name in value:
            shared.setdefault(name, []).extend(value[name])
