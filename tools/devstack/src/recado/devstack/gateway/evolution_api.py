"""The gateway's own HTTP API: its guards, and every route but the sends."""

from datetime import UTC, datetime
from functools import partial
from typing import Annotated

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler

from recado.devstack.gateway import wire
from recado.devstack.gateway.addresses import create_jid
from recado.devstack.gateway.guard import guarded
from recado.devstack.gateway.history import Search, find_messages
from recado.devstack.gateway.pairing import Pairing
from recado.devstack.gateway.sends import Sends
from recado.devstack.gateway.whatsapp import WhatsApp
from recado.devstack.gateway.wire import Rejection, answer
from recado.devstack.gateway.world import OWN_JID, Instance, Json, World


class _Webhook(msgspec.Struct, rename="camel"):
    enabled: bool
    url: Annotated[str, msgspec.Meta(max_length=500)]
    headers: dict[str, str] | None = None
    by_events: bool = False
    base64: bool = False
    events: list[str] | None = None


class EvolutionApi:
    def __init__(self, world: World, whatsapp: WhatsApp, sends: Sends, pairing: Pairing) -> None:
        self._world = world
        self._whatsapp = whatsapp
        self._sends = sends
        self._pairing = pairing

    def routes(self) -> list[web.RouteDef]:
        name = "{instance:[^/]+}"
        send = "{send:sendText|sendMedia|sendWhatsAppAudio}"
        table: list[tuple[str, str, Handler]] = [
            ("POST", f"/message/{send}/{name}", self._sends.handle),
            ("GET", f"/instance/connectionState/{name}", self._connection_state),
            ("GET", "/instance/fetchInstances", self._fetch_instances),
            ("POST", "/instance/create", self._pairing.create),
            ("GET", f"/instance/connect/{name}", self._pairing.connect),
            ("DELETE", f"/instance/logout/{name}", self._pairing.logout),
            ("POST", f"/webhook/set/{name}", self._set_webhook),
            ("GET", f"/webhook/find/{name}", self._find_webhook),
            ("POST", f"/chat/findMessages/{name}", self._find_messages),
            ("POST", f"/chat/whatsappNumbers/{name}", self._whatsapp_numbers),
        ]
        routes = [web.route(method, path, self._guarded(handle)) for method, path, handle in table]
        return [*routes, web.route("*", "/{path:.*}", _no_such_route)]

    def _guarded(self, handler: Handler) -> Handler:
        return guarded(self._world, partial(self._serve, handler))

    async def _serve(self, handler: Handler, request: web.Request) -> web.StreamResponse:
        if self._world.settings.unlicensed:
            return answer({"error": "service not activated", "code": "LICENSE_REQUIRED"}, 503)
        try:
            self._authorize(request)
            return await handler(request)
        except msgspec.ValidationError as error:
            return Rejection(400, [[str(error)]]).response()
        except Rejection as rejection:
            return rejection.response()

    def _authorize(self, request: web.Request) -> None:
        if "instance" in request.match_info:
            if not self._world.knows(name := request.match_info["instance"]):
                raise Rejection(404, [f'The "{name}" instance does not exist'])
            tokens = [self._instance(request).token]
        else:
            tokens = [instance.token for instance in self._world.instances.values()]
        key = request.headers.get("apikey")
        if self._world.settings.refuse_key or key not in (self._world.key, *tokens):
            raise Rejection(401, "Unauthorized")

    def _instance(self, request: web.Request) -> Instance:
        return self._world.instance(request.match_info["instance"])

    async def _connection_state(self, request: web.Request) -> web.Response:
        instance = self._instance(request)
        shown = {"instanceName": instance.name}
        if instance.shown_state:
            shown["state"] = instance.shown_state
        return answer({"instance": shown})

    async def _fetch_instances(self, request: web.Request) -> web.Response:
        key, name = request.headers["apikey"], request.query.get("instanceName")
        if name and key == self._world.key and self._world.knows(name):
            self._world.instance(name)
        rows = [
            _instance_row(instance)
            for instance in self._world.instances.values()
            if key in (self._world.key, instance.token)
            and instance.state != "unknown"
            and instance.business_account_id is None
            and (name is None or (name == instance.name and instance.state != "missing"))
        ]
        if name and not rows:
            if key != self._world.key:
                raise Rejection(401, "Unauthorized")
            raise Rejection(404, [f'Instance "{name}" not found'])
        return answer(rows)

    async def _set_webhook(self, request: web.Request) -> web.Response:
        instance = self._instance(request)
        webhook = msgspec.convert((await wire.read_fields(request)).get("webhook"), _Webhook)
        if webhook.enabled and webhook.events is None:
            raise Rejection(500, wire.undefined("length"))
        now, kept_headers = datetime.now(UTC), (instance.webhook or {}).get("headers")
        instance.webhook = {
            "id": f"webhook-{instance.id}",
            "url": webhook.url,
            "headers": kept_headers if webhook.headers is None else webhook.headers,
            "enabled": webhook.enabled,
            "events": (webhook.enabled and webhook.events) or [],
            "webhookByEvents": webhook.by_events,
            "webhookBase64": webhook.base64,
            "instanceId": instance.id,
            "createdAt": instance.webhook["createdAt"] if instance.webhook else now,
            "updatedAt": now,
        }
        return answer(instance.webhook, 201)

    async def _find_webhook(self, request: web.Request) -> web.Response:
        instance = self._instance(request)
        return answer(None if instance.state == "missing" else instance.webhook)

    async def _find_messages(self, request: web.Request) -> web.Response:
        search = msgspec.convert(await wire.read_fields(request), Search)
        instance = self._instance(request)
        instance.history_queries += 1
        if instance.history_fails or (self._world.settings.mysql and search.where.key):
            raise Rejection(500, "PrismaClientKnownRequestError")
        return answer({"messages": find_messages(instance.rows.values(), search)})

    async def _whatsapp_numbers(self, request: web.Request) -> web.Response:
        """The gateway answers any failure of this route with 400, and not in its usual shape."""
        fields = await wire.read_fields(request)
        try:
            numbers = msgspec.convert(fields.get("numbers"), list[str])
            if len(set(numbers)) < len(numbers):
                raise ValueError("numbers contains duplicate item")
            numbers.sort(key=lambda number: not create_jid(number).endswith("@g.us"))
            jids = [self._whatsapp.look_up(self._instance(request), number) for number in numbers]
        except ValueError as error:
            return answer({"status": 400, "error": "Bad Request", "message": [[str(error)]]}, 400)
        except Rejection as rejection:
            if rejection.message != "Connection Closed":
                return answer({}, 400)
            output = {"statusCode": 428, "payload": {"message": rejection.message}}
            return answer({"isBoom": True, "output": output}, 400)
        return answer(
            [
                {"jid": jid or create_jid(number), "exists": bool(jid), "number": number}
                for number, jid in zip(numbers, jids, strict=True)
            ]
        )


async def _no_such_route(request: web.Request) -> web.Response:
    return Rejection(404, [f"Cannot {request.method} {request.raw_path}"]).response()


def _instance_row(instance: Instance) -> Json:
    paired = not instance.logged_out and instance.state != "never_connected"
    return {
        "id": instance.id,
        "name": instance.name,
        # The gateway's status stays "open" during a transient drop.
        "connectionStatus": "connecting" if instance.offer else "open" if paired else "close",
        "ownerJid": OWN_JID,
        "integration": instance.integration,
        "token": instance.token,
        "disconnectionReasonCode": 401 if instance.logged_out else None,
    }
