"""Checks that a webhook's body is Meta's, and walks the updates in it."""

import hmac
from collections.abc import Iterator, Mapping
from typing import Any

from recado.contracts.limits import MIB
from recado.domain.gateway import ConnectionHint
from recado.gateways import loose_json
from recado.gateways.cloud import updates
from recado.gateways.events import Event, MalformedWebhook, SignedEvents
from recado.gateways.loose_json import dig, items

# After any of these, a number may be able to send again, or no longer.
_ABOUT_THE_ACCOUNT = (
    "account_update",
    "account_review_update",
    "phone_number_name_update",
    "phone_number_quality_update",
)


class Events(SignedEvents):
    signature_header = "x-hub-signature-256"
    token_parameter = "hub.verify_token"
    most_bytes = 4 * MIB  # Meta's own limit is 3 MB.

    def __init__(self, app_secret: str) -> None:
        self._app_secret = app_secret.encode()

    def challenge(self, query: Mapping[str, str], verify_token: str) -> str | None:
        is_ours = verify_token and _is_same(query.get(self.token_parameter, ""), verify_token)
        is_handshake = query.get("hub.mode") == "subscribe"
        return query.get("hub.challenge") if is_ours and is_handshake else None

    def is_signed(self, body: bytes, signature: str) -> bool:
        expected = f"sha256={hmac.digest(self._app_secret, body, 'sha256').hex()}"
        return bool(self._app_secret) and _is_same(signature, expected)

    def read(self, body: bytes) -> list[Event]:
        try:
            envelope = loose_json.parse(body)
        except ValueError:
            raise MalformedWebhook("body: must be JSON") from None
        entries = dig(envelope, "entry")
        if dig(envelope, "object") != "whatsapp_business_account" or not isinstance(entries, list):
            raise MalformedWebhook("body: must be a WhatsApp business account's, with entry")
        return [
            event._replace(business_id=loose_json.identifier(dig(entry, "id")))
            for entry in entries
            for change in items(dig(entry, "changes"))
            for event in _events(dig(change, "field"), dig(change, "value"), dig(entry, "time"))
        ]


def _is_same(given: str, expected: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), expected.encode())


def _events(field: Any, value: Any, time: Any) -> Iterator[Event]:
    instance = loose_json.identifier(dig(value, "metadata", "phone_number_id"))
    if field == "message_template_status_update":
        yield Event(None, updates.template_stopped(value, time))
    elif field in _ABOUT_THE_ACCOUNT:
        yield Event(None, ConnectionHint())
    elif field in ("messages", "user_preferences") and instance:
        for message in items(dig(value, "messages")):
            yield Event(instance, updates.inbound(message))
        for status in items(dig(value, "statuses")):
            yield Event(instance, updates.receipt(status))
        for preference in items(dig(value, "user_preferences")):
            yield Event(instance, updates.marketing_choice(preference))
        if dig(value, "errors"):
            yield Event(instance, ConnectionHint())
