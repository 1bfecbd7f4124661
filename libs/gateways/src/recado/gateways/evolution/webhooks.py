"""What the gateway's webhook events mean."""

import re
from typing import Any

from recado.contracts.limits import MIB
from recado.domain.gateway import ConnectionHint, Receipt, Report, ending
from recado.gateways import loose_json
from recado.gateways.events import InstanceEvents, MalformedWebhook
from recado.gateways.evolution import shapes
from recado.gateways.loose_json import dig

SECRET_HEADER = "x-recado-secret"
EVENTS = ("CONNECTION_UPDATE", "MESSAGES_UPSERT", "MESSAGES_UPDATE", "SEND_MESSAGE")

_MAX_INSTANCE_LENGTH = 255
_FILE = re.compile(rb'("base64"\s*:\s*")[^"]+')


class Events(InstanceEvents):
    secret_header = SECRET_HEADER
    # With its base64 option on, the gateway puts a message's whole file in the event.
    most_bytes = 160 * MIB

    def without_file(self, body_so_far: bytes) -> bytes:
        return _FILE.sub(rb"\1", body_so_far)

    def read(self, body: bytes) -> tuple[str, Report | None]:
        try:
            envelope = loose_json.parse(body)
        except ValueError:
            raise MalformedWebhook("body: must be JSON") from None
        event, data = dig(envelope, "event"), dig(envelope, "data")
        instance = loose_json.identifier(dig(envelope, "instance"), _MAX_INSTANCE_LENGTH)
        if not (isinstance(event, str) and instance):
            raise MalformedWebhook("body: must be the gateway's own, with event, instance and data")
        return instance, _report(event.lower().replace("_", "."), data)


def _report(event: str, data: Any) -> Report | None:
    match event:
        case "connection.update":
            return ConnectionHint()
        case "send.message" | "messages.upsert" if dig(data, "key", "id") is None:
            raise MalformedWebhook("data: must be one message, with key.id")
        case "send.message":
            return shapes.gateway_record(data)
        case "messages.upsert":
            return shapes.inbound(data)
        case "messages.update" if dig(data, "keyId") is None:
            raise MalformedWebhook("data: must be one update, with keyId")
        case "messages.update":
            return _receipt(data)
        case _:
            return None


def _receipt(data: Any) -> Receipt | None:
    gateway_id = loose_json.identifier(dig(data, "keyId"))
    status = shapes.receipt_status(dig(data, "status"))
    # `fromMe: false` is our own phone reading the contact's message.
    if not gateway_id or not status or dig(data, "fromMe") is False:
        return None
    if str(dig(data, "remoteJid")).endswith("@broadcast"):
        return None
    return Receipt(gateway_id, status, ending("@lid", shapes.chat_addresses(data)))
