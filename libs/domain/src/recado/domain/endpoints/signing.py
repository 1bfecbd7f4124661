"""An endpoint's secret, and the headers that sign a delivery, by Standard Webhooks 1.0."""

import hmac
from base64 import b64decode, b64encode
from collections.abc import Iterable
from datetime import datetime
from secrets import token_bytes

_PREFIX = "whsec_"


def new_secret() -> str:
    return _PREFIX + b64encode(token_bytes(32)).decode()


def signed_headers(
    secrets: Iterable[str], event_id: str, body: bytes, now: datetime
) -> dict[str, str]:
    """There is a signature for each secret, and a receiver needs only one to match."""
    timestamp = str(int(now.timestamp()))
    signed = f"{event_id}.{timestamp}.".encode() + body
    digests = (hmac.digest(b64decode(it.removeprefix(_PREFIX)), signed, "sha256") for it in secrets)
    signatures = " ".join(f"v1,{b64encode(it).decode()}" for it in digests)
    return {"webhook-id": event_id, "webhook-timestamp": timestamp, "webhook-signature": signatures}
