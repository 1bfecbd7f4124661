"""One attempt: a signed POST of one CloudEvent."""

import time
from datetime import UTC, datetime
from functools import lru_cache

import structlog
from msgspec import Struct
from prometheus_client import Counter

from recado.domain.endpoints.endpoint import Endpoint
from recado.domain.endpoints.signing import signed_headers
from recado.domain.endpoints.tries import ANSWER_SECONDS
from recado.outbound.client import CallFailed, GuardedClient
from recado.store.feed import Event
from recado.usecases.plumbing.sealing import Sealer

log = structlog.get_logger()
UNREADABLE = Counter(
    "recado_unreadable_secrets", "Times that a secret was needed and the key did not open it."
)

_WRONG_KEY = (
    "Not called: the notifier's RECADO_SECRETS_KEY is not the one that its secret was made under. "
    "Set that key, or rotate the secret."
)


class Attempt(Struct, frozen=True, gc=False):
    began_at: datetime
    seconds: float
    status: int | None
    error: str | None


class Poster:
    def __init__(self, client: GuardedClient, sealer: Sealer) -> None:
        self._client = client
        self._opened = lru_cache(maxsize=16_384)(sealer.opened)

    async def post(self, endpoint: Endpoint, event: Event) -> Attempt:
        now, began = datetime.now(UTC), time.monotonic()
        secrets = list(map(self._opened, endpoint.sealed_secrets(now)))
        if secrets[0] is None:
            UNREADABLE.inc()
            return Attempt(now, 0, None, _WRONG_KEY)
        headers = signed_headers(filter(None, secrets), event.id, event.body, now)
        # Most frameworks would not parse a body that is labelled application/cloudevents+json.
        headers["Content-Type"] = "application/json"
        url, status, error = endpoint.settings.url, None, None
        try:
            async with self._client.request(
                "POST", url, seconds=ANSWER_SECONDS, headers=headers, body=event.body
            ) as response:
                status = response.status
                await response.skip_body()
        except CallFailed as failure:
            error = None if status else f"There was no answer, because {failure}."
        except Exception:
            # An attempt that never ended would hold its endpoint's place for ever.
            log.exception("delivery_failed", endpoint=endpoint.id)
            error = "There was no answer, because of a fault in recado."
        return Attempt(now, time.monotonic() - began, status, error)
