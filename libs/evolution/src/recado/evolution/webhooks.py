"""What the gateway's webhook events mean."""

from datetime import UTC, datetime
from typing import Any

from recado.contracts.limits import TEXT_CHARACTERS
from recado.domain.gateway import ConnectionHint, Inbound, Receipt, Report
from recado.evolution import shapes
from recado.evolution.shapes import dig

SECRET_HEADER = "x-recado-secret"
EVENTS = ("CONNECTION_UPDATE", "MESSAGES_UPSERT", "MESSAGES_UPDATE", "SEND_MESSAGE")

_MAX_INSTANCE_LENGTH = 255
_NOT_A_REPLY = {"reactionMessage", "protocolMessage", "editedMessage", "pollUpdateMessage"}


def read_webhook(body: bytes) -> tuple[str, Report] | None:
    """The instance's name and its report, or None for an event that recado ignores.

    Raises ValueError if the body is not a JSON object.
    """
    envelope = shapes.parse(body)
    if not isinstance(envelope, dict):
        raise ValueError("The body of a webhook must be a JSON object.")
    instance = shapes.identifier(envelope.get("instance"), _MAX_INSTANCE_LENGTH)
    report = _report(envelope.get("event"), envelope.get("data"))
    return (instance, report) if instance and report else None


def _report(event: Any, data: Any) -> Report | None:
    match event:
        case "connection.update":
            return ConnectionHint()
        case "send.message":
            return shapes.sighting(data)
        case "messages.update":
            return _receipt(data)
        case "messages.upsert":
            return _inbound(data)
        case _:
            return None


def _receipt(data: Any) -> Receipt | None:
    gateway_id = shapes.identifier(dig(data, "keyId"))
    status = shapes.receipt_status(dig(data, "status"))
    # `fromMe: false` is our own phone reading the contact's message.
    if not gateway_id or not status or dig(data, "fromMe") is False:
        return None
    if str(dig(data, "remoteJid")).endswith("@broadcast"):
        return None
    return Receipt(gateway_id, status, _ending("@lid", shapes.chat_addresses(data)))


def _inbound(data: Any) -> Inbound | None:
    key = dig(data, "key")
    gateway_id = shapes.identifier(dig(key, "id"))
    chat = shapes.jid(dig(key, "remoteJid"))
    message = shapes.content(data)
    if not gateway_id or not chat or chat.endswith("@g.us") or dig(key, "fromMe"):
        return None
    if not message or not _NOT_A_REPLY.isdisjoint(message):
        return None
    addresses = (*shapes.chat_addresses(key), shapes.jid(dig(key, "senderPn")) or "")
    return Inbound(
        gateway_id,
        phone=_ending("@s.whatsapp.net", addresses),
        lid=_ending("@lid", addresses),
        text=shapes.form_and_text(message)[1][:TEXT_CHARACTERS],
        # A reply with an unreadable time is still a reply, and may be an opt-out.
        at=shapes.moment(dig(data, "messageTimestamp")) or datetime.now(UTC).replace(microsecond=0),
    )


def _ending(suffix: str, addresses: tuple[str, ...]) -> str | None:
    return next((address for address in addresses if address.endswith(suffix)), None)
