"""Evolution's routes that create an instance, pair a phone with it and log it out."""

import asyncio
import secrets
import time
from typing import Annotated

import msgspec
from aiohttp import web

from recado.devstack.gateway import wire
from recado.devstack.gateway.model import Integration, Name, Scan, StateChange
from recado.devstack.gateway.qr_picture import qr_data_url
from recado.devstack.gateway.whatsapp import WhatsApp
from recado.devstack.gateway.wire import Rejection, answer
from recado.devstack.gateway.world import Instance, Json, Offer, World

_QR_LIMIT = 30
_CODE_CHARACTERS = "123456789ABCDEFGHJKLMNPQRSTVWXYZ"


class _Creation(msgspec.Struct, rename="camel"):
    instance_name: Name
    integration: Integration | None = None
    qrcode: bool = False
    number: Annotated[str, msgspec.Meta(pattern=r"^\d+[.@\w-]+")] | None = None
    token: Name | None = None


class Pairing:
    def __init__(self, world: World, whatsapp: WhatsApp) -> None:
        self._world = world
        self._whatsapp = whatsapp

    async def create(self, request: web.Request) -> web.Response:
        if request.headers["apikey"] != self._world.key:
            raise Rejection(401, "Unauthorized")
        order = msgspec.convert(await wire.read_fields(request), _Creation)
        name = order.instance_name
        if (used := self._world.instances.get(name)) and used.state != "unknown":
            raise Rejection(403, [f'This name "{name}" is already in use.'])
        if order.integration is None:
            raise Rejection(400, ["Invalid integration"])
        instance = self._world.instance(name)
        instance.integration, instance.state = order.integration, "never_connected"
        instance.token = order.token or instance.token
        body: Json = {"hash": instance.token}
        if order.qrcode and order.integration == "WHATSAPP-BAILEYS":
            self._offer(instance, order.number)
            body["qrcode"] = self._qr(instance)
        body["instance"] = {
            "instanceName": name,
            "instanceId": instance.id,
            "integration": instance.integration,
            "status": instance.shown_state,
        }
        return answer(body, 201)

    async def connect(self, request: web.Request) -> web.Response:
        instance = self._world.instance(request.match_info["instance"])
        if instance.shown_state is None or self._world.settings.pairing_fails:
            return answer({"error": True, "message": "[object Object]"})
        if instance.shown_state == "open":
            return answer({"instance": {"instanceName": instance.name, "state": "open"}})
        if instance.shown_state == "close":
            self._offer(instance, request.query.get("number"))
        return answer(self._qr(instance))

    async def logout(self, request: web.Request) -> web.Response:
        instance = self._world.instance(request.match_info["instance"])
        if instance.shown_state == "close":
            raise Rejection(400, [f'The "{instance.name}" instance is not connected'])
        self._whatsapp.change_state(StateChange(instance.name, "close"))
        done = {"message": "Instance logged out"}
        return answer({"status": "SUCCESS", "error": False, "response": done})

    def scan(self, order: Scan) -> None:
        instance = self._world.instances.get(order.instance)
        if not (instance and instance.offer):
            raise ValueError("This instance shows no QR code. Ask it to connect first.")
        self._whatsapp.change_state(StateChange(instance.name, "open", order.webhook))

    def _offer(self, instance: Instance, number: str | None) -> None:
        self._whatsapp.change_state(StateChange(instance.name, "connecting"))
        settings = self._world.settings
        code = "".join(secrets.choice(_CODE_CHARACTERS) for _ in range(8)) if number else None
        instance.offer = Offer(code, settings.qr_seconds, settings.qr_missing_polls)
        instance.next_state = asyncio.get_running_loop().call_later(
            settings.qr_seconds * _QR_LIMIT,
            self._whatsapp.change_state,
            StateChange(instance.name, "close"),
        )

    def _qr(self, instance: Instance) -> Json:
        offer = instance.offer
        # A link that merely dropped is `connecting` too, and has no QR code.
        if offer is None:
            return {"count": 0}
        if offer.missing_polls:
            offer.missing_polls -= 1
            return {"count": 0}
        count = 1 + int((time.monotonic() - offer.began) / offer.seconds_each)
        code = f"2@{offer.reference},{count}"
        return {
            "pairingCode": offer.pairing_code,
            "code": code,
            "base64": qr_data_url(code),
            "count": count,
        }
