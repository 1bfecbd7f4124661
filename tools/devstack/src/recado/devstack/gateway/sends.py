"""The send routes, in the gateway's order of steps, with faults where they really strike."""

import asyncio
import time

from aiohttp import web

from recado.devstack.gateway import faults, wire
from recado.devstack.gateway.addresses import create_jid
from recado.devstack.gateway.guard import CALL, GOES_ON
from recado.devstack.gateway.model import Call, Fault
from recado.devstack.gateway.send_bodies import EMPTY_VOICE_NOTE_SIZES, read_send
from recado.devstack.gateway.webhooks import Webhooks
from recado.devstack.gateway.whatsapp import WhatsApp
from recado.devstack.gateway.wire import Rejection, undefined
from recado.devstack.gateway.world import Instance, Json, World, new_message_id

_METHODS = {
    "sendText": "textMessage",
    "sendMedia": "mediaMessage",
    "sendWhatsAppAudio": "audioWhatsapp",
}


class Sends:
    def __init__(self, world: World, whatsapp: WhatsApp, webhooks: Webhooks) -> None:
        self._world = world
        self._whatsapp = whatsapp
        self._webhooks = webhooks

    async def handle(self, request: web.Request) -> web.Response:
        call, route = request[CALL], request.match_info["send"]
        instance = self._world.instance(call.instance)
        fields = await wire.read_fields(request)
        read_send(route, fields, call)
        if route == "sendWhatsAppAudio" and call.media and call.media.url:
            _fetch_voice_note(call.media.url)
        if instance.integration != "WHATSAPP-BAILEYS":
            call.gateway_id = new_message_id("wamid.")
            key = {"remoteJid": create_jid(call.number), "fromMe": True, "id": call.gateway_id}
            return wire.answer(instance.record(key, _content(call), at=self._world.clock()), 201)
        if route != "sendWhatsAppAudio" and (quoted := fields.get("quoted")):
            known = "message" in quoted or quoted["key"]["id"] in instance.rows
            call.quoted_id = quoted["key"]["id"] if known else None
            call.quoted_from_me = quoted["key"].get("fromMe") is True
        if instance.state == "missing":
            raise Rejection(500, undefined(_METHODS[route]))
        if call.media:
            _need_socket(instance, 500, "waUploadToServer")
        call.jid = self._recipient(instance, call.number)
        _need_socket(instance, 400, "presenceSubscribe" if fields.get("delay") else "sendMessage")

        fault = self._world.take_fault(instance.name, call.text, but=faults.CLOUD_ONLY)
        call.fault = fault.kind if fault else None
        if fault and fault.kind in faults.UNWATCHED:
            request[GOES_ON] = True
            self._world.spawn(self._send_unwatched(instance, call, fault))
            return await _spoil(request, fault, None)
        wait = fields.get("delay", 0) / 1000 + self._world.settings.latency_seconds
        if fault and fault.kind == "slow":
            wait += fault.seconds
        if wait:
            await asyncio.sleep(wait)
            _need_socket(instance, 400, "sendMessage")
        record = await self._send(instance, call) if faults.is_taken(fault) else None
        self._world.log(call)
        return await _spoil(request, fault, record) if fault else wire.answer(record, 201)

    async def _send_unwatched(self, instance: Instance, call: Call, fault: Fault) -> None:
        await asyncio.sleep(fault.seconds)
        call.ended_at = time.time()
        if instance.state == "open":
            await self._send(instance, call)
        self._world.log(call)

    def _recipient(self, instance: Instance, number: str) -> str:
        if true_jid := self._whatsapp.look_up(instance, number):
            return true_jid
        jid = create_jid(number)
        if jid.endswith("@g.us"):
            raise Rejection(400, ["[object Object]"])
        raise Rejection(400, [{"jid": jid, "exists": False, "number": number}])

    async def _send(self, instance: Instance, call: Call) -> Json:
        settings = self._world.settings
        call.gateway_id = gateway_id = new_message_id("3EB0")
        call.received = call.fault not in ("error_receipt", "lost")
        self._world.log(call)
        key: Json = {"remoteJid": call.jid, "fromMe": True, "id": gateway_id}
        record = instance.record(key, _content(call), at=self._world.clock())
        instance.sent_to[gateway_id] = key["remoteJid"]
        # These two faults happen before the gateway writes its history row.
        if call.fault in ("database_error", "timed_out"):
            return record
        self._world.store(instance, record)
        deliveries = self._webhooks.emit(instance, "send.message", record)
        if call.fault == "error_receipt":
            deliveries += self._whatsapp.acknowledge(instance, gateway_id, "ERROR")
        for status in settings.auto_receipts if call.received else ():
            deliveries += self._whatsapp.acknowledge(instance, gateway_id, status)
        for tried in deliveries if settings.webhook_early else ():
            await tried.wait()
        return record


def _need_socket(instance: Instance, status: int, method: str) -> None:
    if instance.state == "never_connected":
        raise Rejection(status, [f"TypeError: {undefined(method)}"])
    if instance.state != "open":
        raise Rejection(status, ["Error: Connection Closed"])


def _fetch_voice_note(url: str) -> None:
    """The media host's status becomes the gateway's. A URL that ends in `/404` stands for one."""
    status = url.rpartition("/")[2]
    if status in ("400", "401", "403", "404", "410", "502", "503"):
        message = f"Request failed with status code {status}"
        raise Rejection(int(status), message, title="Internal Server Error")


def _content(call: Call) -> Json:
    media = call.media
    if media is None:
        return {"conversation": call.text}
    facts: Json = {"mimetype": media.mime_type, "caption": call.text}
    if call.type == "document":
        facts["fileName"] = media.file_name
    if media.size is not None and media.sha256 is not None:
        digest = bytes.fromhex(media.sha256)
        if call.type == "image" or media.is_voice_note:
            digest = digest[::-1]  # The gateway re-encodes these files, which changes their digest.
        facts["fileSha256"] = {str(n): byte for n, byte in enumerate(digest)}
        facts["fileLength"] = {"low": media.size, "high": 0, "unsigned": True}
        if call.type == "audio":
            facts["seconds"] = int(media.size not in EMPTY_VOICE_NOTE_SIZES)
    return {f"{call.type}Message": {name: value for name, value in facts.items() if value}}


async def _spoil(request: web.Request, fault: Fault, record: Json | None) -> web.Response:
    match fault.kind:
        case "server_error":
            raise Rejection(500, undefined("find"))
        case "timed_out":
            raise Rejection(400, ["Error: Timed Out"])
        case "database_error":
            raise Rejection(400, ["PrismaClientKnownRequestError: Can't reach database server"])
    return await faults.spoil(request, fault, wire.answer(record, 201))
