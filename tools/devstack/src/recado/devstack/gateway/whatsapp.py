"""What happens on WhatsApp's side: links drop, contacts write, receipts come back."""

import asyncio
from functools import partial

from recado.devstack.gateway.addresses import create_jid, lid_of
from recado.devstack.gateway.model import Addressing, ContactMessage, Reply, StateChange, Status
from recado.devstack.gateway.webhooks import Webhooks
from recado.devstack.gateway.wire import Rejection, undefined
from recado.devstack.gateway.world import OWN_JID, Instance, Json, World, new_message_id

_CONNECTION_EVENTS: dict[str, Json] = {
    "open": {
        "statusReason": 200,
        "wuid": OWN_JID,
        "profileName": "Shop",
        "profilePictureUrl": None,
    },
    "connecting": {"statusReason": 200},
    "close": {"statusReason": 401},
}


class WhatsApp:
    def __init__(self, world: World, webhooks: Webhooks) -> None:
        self._world = world
        self._webhooks = webhooks

    def look_up(self, instance: Instance, number: str) -> str | None:
        """Returns the number's true JID, or None. Offline, only a cached answer is available."""
        world, jid = self._world, create_jid(number)
        if jid.endswith("@g.us"):
            return world.directory.look_up(number) if instance.state == "open" else None
        if world.settings.number_cache and jid in world.number_cache:
            return world.number_cache[jid]
        if not jid.endswith("@lid"):
            if instance.state in ("never_connected", "missing"):
                raise Rejection(500, undefined("onWhatsApp"))
            if instance.state != "open":
                raise Rejection(500, "Connection Closed")
        if true_jid := world.directory.look_up(number):
            world.number_cache[jid] = true_jid
        return true_jid

    def change_state(self, change: StateChange) -> None:
        instance = self._world.instance(change.instance)
        instance.state, instance.offer = change.state, None
        if change.state in ("open", "close"):
            instance.logged_out = change.state == "close"
        if instance.next_state:
            instance.next_state.cancel()
        if change.seconds is not None:
            back = StateChange(instance.name, "open", change.webhook)
            loop = asyncio.get_running_loop()
            instance.next_state = loop.call_later(change.seconds, self.change_state, back)
        if change.webhook and (details := _CONNECTION_EVENTS.get(change.state)):
            data = {"instance": instance.name, "state": change.state, **details}
            self._webhooks.emit(instance, "connection.update", data)
        instance.deliver_held()

    def write(self, order: ContactMessage) -> Reply:
        if order.button is not None:
            raise ValueError("`button` is for a Cloud API number. Give a `message`.")
        instance = self._world.instance(order.instance)
        jid = self._world.directory.true_jid(order.number)
        key: Json = {"id": new_message_id("3A"), "fromMe": order.from_me}
        if order.group:
            key |= {"remoteJid": order.group, "participant": lid_of(jid), "participantAlt": jid}
        else:
            key |= _addressed(jid, order.addressing)
        at = self._world.clock() if order.timestamp is None else order.timestamp
        stored = instance.record(key, order.message or {"conversation": order.text}, at=at)
        if order.quoted_id:
            stored["contextInfo"] = {"stanzaId": order.quoted_id}
        shown = stored
        if order.addressing == "lid_2.3.7" and not order.group:
            shown = stored | {"key": key | {"remoteJid": jid}}
        instance.held.append(partial(self._deliver, instance, stored, shown))
        instance.deliver_held()
        reply = Reply(key["id"], instance.name, jid, order.text, stored["messageTimestamp"])
        self._world.replies.append(reply)
        return reply

    def acknowledge(
        self, instance: Instance, gateway_id: str, status: Status, *, by_lid: bool = False
    ) -> list[asyncio.Event]:
        jid = instance.sent_to[gateway_id]
        row = instance.rows.get(gateway_id)
        if jid.endswith("@g.us") or (row is None and self._world.keeps_history(instance)):
            return []
        data = {
            "keyId": gateway_id,
            "remoteJid": lid_of(jid) if by_lid else jid,
            "fromMe": True,
            "status": status,
            "instanceId": instance.id,
        }
        if row:
            row["MessageUpdate"].append({"status": status})
            data["messageId"] = row["id"]
        return self._webhooks.emit(instance, "messages.update", data)

    def _deliver(self, instance: Instance, stored: Json, shown: Json) -> None:
        self._world.store(instance, stored)
        self._webhooks.emit(instance, "messages.upsert", shown)


def _addressed(jid: str, addressing: Addressing) -> Json:
    lid = lid_of(jid)
    match addressing:
        case "phone":
            return {"remoteJid": jid, "remoteJidAlt": lid, "addressingMode": "pn"}
        case "lid_2.3.6" | "lid_2.3.7":
            return {"remoteJid": lid, "remoteJidAlt": jid, "addressingMode": "lid"}
        case "sender_pn":
            return {"remoteJid": lid, "senderPn": jid}
        case "bare_lid":
            return {"remoteJid": lid, "addressingMode": "lid"}
    raise ValueError(f"`{addressing}` is for a Cloud API number.")
