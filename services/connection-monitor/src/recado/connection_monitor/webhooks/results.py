"""Counts what becomes of the gateways' events."""

from typing import Literal, get_args

from prometheus_client import Counter

Taken = Literal["applied", "ignored", "unknown_instance"]
REFUSED = {
    400: "malformed",
    401: "unauthorized",
    403: "unauthorized",
    408: "malformed",
    413: "too_large",
    503: "unavailable",
}
RESULTS = Counter("recado_webhooks", "The gateways' events, by what became of them.", ["result"])
for _result in (*get_args(Taken), *REFUSED.values()):
    RESULTS.labels(_result)
