"""What happens on the contacts' side: they write, stop marketing, and receive messages."""

import asyncio
import base64
import re
import secrets
from functools import partial

from recado.devstack.gateway.addresses import PHONE, user_id_of
from recado.devstack.gateway.cloud.businesses import Businesses, Chat, CloudNumber, Sent
from recado.devstack.gateway.cloud.errors import GraphError
from recado.devstack.gateway.cloud.orders import Preference, WindowChange
from recado.devstack.gateway.cloud.webhooks import CloudWebhooks
from recado.devstack.gateway.model import Addressing, ContactMessage, ReceiptOrder, Reply, Status
from recado.devstack.gateway.world import Json, World

UNDELIVERABLE = 131026
_WINDOW_SECONDS = 24 * 3600
_WITHOUT_PHONE = ("user_id", "bare_lid")
_STATUSES = {
    "SERVER_ACK": "sent",
    "DELIVERY_ACK": "delivered",
    "READ": "read",
    "PLAYED": "played",
    "ERROR": "failed",
}


def new_wamid(contact: str) -> str:
    """A real id holds the contact's number too, which makes the id personal data."""
    serial = secrets.token_hex(9).upper()
    packed = f"\x1c\x18{chr(len(contact))}{contact}\x15\x02\x00\x11\x18\x12{serial}\x00"
    return "wamid." + base64.b64encode(packed.encode()).decode()


class Contacts:
    def __init__(self, world: World, businesses: Businesses, webhooks: CloudWebhooks) -> None:
        self._world = world
        self._businesses = businesses
        self._webhooks = webhooks

    def chat(self, number: CloudNumber, phone: str) -> Chat:
        digits = re.sub(r"[^0-9]", "", phone)
        if not 8 <= len(digits) <= 15:
            raise ValueError("`number` must have 8 to 15 digits.")
        wa_id = (self._world.directory.look_up(digits) or digits).removesuffix(PHONE)
        user_id = user_id_of(wa_id)
        chat = number.chats.setdefault(user_id, Chat(wa_id, user_id))
        chat.wa_id = number.business.users[user_id] = wa_id
        return chat

    def window_is_open(self, chat: Chat) -> bool:
        if not self._world.settings.window_enforced:
            return True
        return chat.wrote_at is not None and self._world.clock() - chat.wrote_at < _WINDOW_SECONDS

    def set_window(self, order: WindowChange) -> None:
        chat = self.chat(self._number(order.instance), order.number)
        chat.wrote_at = self._world.clock() if order.open else None

    def write(self, order: ContactMessage) -> Reply:
        if order.from_me or order.group:
            raise ValueError("A Cloud API number takes neither `from_me` nor `group`.")
        number = self._number(order.instance)
        chat = self.chat(number, order.number)
        at = int(self._world.clock()) if order.timestamp is None else order.timestamp
        chat.wrote_at = max(at, chat.wrote_at or at)
        chat.hides_phone = order.addressing in _WITHOUT_PHONE
        rate = self._world.settings.throughput_per_second
        number.allowance.take(rate, rate or 0)
        wamid = new_wamid(chat.user_id if chat.hides_phone else chat.wa_id)
        message = _ids(chat, order.addressing, "from", "from_user_id")
        message |= {"id": wamid, "timestamp": str(at), **_content(order)}
        if order.quoted_id:
            message["context"] = {"from": number.digits, "id": order.quoted_id}
        value = {"contacts": [_profile(chat, order.addressing)], "messages": [message]}
        number.instance.held.append(partial(self._emit, number, "messages", value))
        number.instance.deliver_held()
        reply = Reply(wamid, number.id, chat.wa_id + PHONE, order.text, at)
        self._world.replies.append(reply)
        return reply

    def prefer(self, order: Preference) -> None:
        number = self._number(order.instance)
        chat = self.chat(number, order.number)
        chat.stopped_marketing = order.value == "stop"
        preference = _ids(chat, order.addressing, "wa_id", "user_id") | {
            "detail": f"User requested to {order.value} marketing messages",
            "category": "marketing_messages",
            "value": order.value,
            "timestamp": int(self._world.clock()),
        }
        value = {"contacts": [_profile(chat, order.addressing)], "user_preferences": [preference]}
        if order.webhook:
            self._emit(number, "user_preferences", value)

    def acknowledge(self, order: ReceiptOrder) -> None:
        number = self._number(order.instance)
        if (sent := number.sent.get(order.gateway_id)) is None:
            raise ValueError("This number sent no message with that `gateway_id`.")
        failure = None if order.code is None else GraphError(order.code)
        self.report(number, sent, order.status, failure=failure, hide_phone=order.by_lid)

    def report(
        self,
        number: CloudNumber,
        sent: Sent,
        status: Status,
        *,
        failure: GraphError | None = None,
        hide_phone: bool = False,
    ) -> list[asyncio.Event]:
        if status not in _STATUSES:
            return []
        addressing: Addressing = "user_id" if hide_phone or sent.hides_phone else "both"
        update: Json = {
            "id": sent.id,
            "status": _STATUSES[status],
            "timestamp": str(int(self._world.clock())),
            **_ids(sent.chat, addressing, "recipient_id", "recipient_user_id"),
        }
        if sent.callback_data is not None:
            update["biz_opaque_callback_data"] = sent.callback_data
        if status == "ERROR":
            update["errors"] = [(failure or GraphError(UNDELIVERABLE)).in_status()]
        elif status == "SERVER_ACK" or not sent.priced:
            # The price comes with `sent`, and with one later status.
            sent.priced |= status != "SERVER_ACK"
            update["pricing"] = {
                "billable": sent.category is not None,
                "pricing_model": "PMP",
                "type": "regular" if sent.category else "free_customer_service",
                "category": (sent.category or "service").lower(),
            }
        contact = _ids(sent.chat, addressing, "wa_id", "user_id")
        return self._emit(number, "messages", {"contacts": [contact], "statuses": [update]})

    def _number(self, instance: str) -> CloudNumber:
        if instance not in self._businesses.numbers:
            raise ValueError("No business account has a number with that id.")
        return self._businesses.numbers[instance]

    def _emit(self, number: CloudNumber, field: str, value: Json) -> list[asyncio.Event]:
        if number.instance.loses_webhooks:
            return []
        return self._webhooks.emit(number.business, field, number.envelope() | value)


def _ids(chat: Chat, addressing: Addressing, phone_key: str, user_key: str) -> Json:
    ids = {} if addressing in _WITHOUT_PHONE else {phone_key: chat.wa_id}
    return ids if addressing == "phone_only" else ids | {user_key: chat.user_id}


def _profile(chat: Chat, addressing: Addressing) -> Json:
    profile = {"name": "Contact"}
    if addressing in _WITHOUT_PHONE:
        profile["username"] = f"contact{chat.user_id[-6:]}"
    return {"profile": profile, **_ids(chat, addressing, "wa_id", "user_id")}


def _content(order: ContactMessage) -> Json:
    if order.message:
        return {"type": next(iter(order.message)), **order.message}
    if order.button is not None:
        return {"type": "button", "button": {"payload": order.button, "text": order.text}}
    return {"type": "text", "text": {"body": order.text}}
