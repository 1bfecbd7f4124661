"""The Cloud API's HTTP routes under /cloud/vNN.N: their guards, and every route but the send."""

from functools import partial

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler

from recado.devstack.gateway.cloud.businesses import (
    Business,
    Businesses,
    CloudNumber,
    new_object_id,
)
from recado.devstack.gateway.cloud.errors import GraphError, NoSuchObject
from recado.devstack.gateway.cloud.listings import APP_ID, NUMBER_FIELDS, chosen, number_row, page
from recado.devstack.gateway.cloud.media import read_upload
from recado.devstack.gateway.cloud.sends import CloudSends
from recado.devstack.gateway.cloud.webhooks import CloudWebhooks
from recado.devstack.gateway.guard import CALL, guarded
from recado.devstack.gateway.wire import Silence, answer
from recado.devstack.gateway.world import Json, World

_BASE = r"/cloud/{version:v\d+\.\d+}"


class _Subscription(msgspec.Struct):
    override_callback_uri: str | None = None
    verify_token: str | None = None


class CloudApi:
    def __init__(
        self, world: World, businesses: Businesses, sends: CloudSends, webhooks: CloudWebhooks
    ) -> None:
        self._world = world
        self._businesses = businesses
        self._sends = sends
        self._webhooks = webhooks

    def routes(self) -> list[web.RouteDef]:
        table: list[tuple[str, str, Handler]] = [
            ("POST", "/{instance}/{send:messages}", self._send),
            ("POST", "/{instance}/media", self._upload),
            ("GET", "/{business}/message_templates", self._templates),
            ("GET", "/{business}/phone_numbers", self._phone_numbers),
            ("GET", "/{business}/subscribed_apps", self._subscribed_apps),
            ("POST", "/{business}/subscribed_apps", self._subscribe),
            ("DELETE", "/{business}/subscribed_apps", self._unsubscribe),
            ("GET", "/{instance}", self._object),
            ("*", "/{path:.*}", _no_such_route),
        ]
        return [
            web.route(method, _BASE + path, guarded(self._world, partial(self._serve, handler)))
            for method, path, handler in table
        ]

    async def _serve(self, handler: Handler, request: web.Request) -> web.StreamResponse:
        try:
            tokens = {business.access_token for business in self._businesses.accounts.values()}
            if self._world.settings.refuse_key or _token(request) not in tokens:
                raise GraphError(190)
            return await handler(request)
        except ConnectionError:
            raise Silence from None
        except (ValueError, web.HTTPRequestEntityTooLarge) as problem:
            error = GraphError(100, str(problem))
        except GraphError as raised:
            error = raised
        if CALL in request:
            request[CALL].error_code = error.code
        return error.response()

    def _number(self, request: web.Request) -> CloudNumber:
        number = self._businesses.numbers.get(number_id := request.match_info["instance"])
        if (
            number is None
            or number.instance.state == "unknown"
            or number.business.access_token != _token(request)
        ):
            raise NoSuchObject(request.method, number_id)
        return number

    def _business(self, request: web.Request, part: str = "business") -> Business:
        business = self._businesses.accounts.get(business_id := request.match_info[part])
        if business is None or business.access_token != _token(request):
            raise NoSuchObject(request.method, business_id)
        return business

    async def _send(self, request: web.Request) -> web.Response:
        return await self._sends.handle(request, self._number(request))

    async def _upload(self, request: web.Request) -> web.Response:
        business, media_id = self._number(request).business, new_object_id()
        business.media[media_id] = await read_upload(request)
        return answer({"id": media_id})

    async def _object(self, request: web.Request) -> web.Response:
        if request.match_info["instance"] in self._businesses.accounts:
            business = self._business(request, "instance")
            return answer(chosen(request, {"id": business.id, "name": "Shop"}))
        return answer(chosen(request, number_row(self._number(request)), NUMBER_FIELDS))

    async def _phone_numbers(self, request: web.Request) -> web.Response:
        rows = [
            chosen(request, number_row(number), NUMBER_FIELDS)
            for number in self._businesses.numbers_of(self._business(request))
            if number.instance.state != "unknown"
        ]
        return answer(page(request, rows))

    async def _templates(self, request: web.Request) -> web.Response:
        query = request.query
        rows = [
            chosen(request, template.row())
            for template in self._business(request).templates.values()
            # Meta matches any part of a name.
            if query.get("name", "") in template.name
            and all(
                getattr(template, name) in query[name].split(",")
                for name in ("status", "language", "category")
                if name in query
            )
        ]
        body = page(request, rows)
        if "summary" in query:
            count = len(self._business(request).templates)
            body["summary"] = {
                "total_count": len(rows),
                "message_template_count": count,
                "message_template_limit": 6000,
                "are_translations_complete": True,
            }
        return answer(body)

    async def _subscribed_apps(self, request: web.Request) -> web.Response:
        business = self._business(request)
        about = {"id": APP_ID, "name": "Simulated app", "link": self._world.url}
        app: Json = {"whatsapp_business_api_data": about}
        if business.override_url:
            app["override_callback_uri"] = business.override_url
        return answer({"data": [app] if business.subscribed else []})

    async def _subscribe(self, request: web.Request) -> web.Response:
        business = self._business(request)
        if request.content_type == "application/json":
            order = msgspec.json.decode(await request.read() or b"{}", type=_Subscription)
        else:
            order = msgspec.convert({**request.query, **await request.post()}, _Subscription)
        if order.override_callback_uri:
            if not business.subscribed:
                raise GraphError(100, "The app must be subscribed before it sets an override.")
            if not order.verify_token:
                raise GraphError(100, "The parameter verify_token is required.")
            try:
                await self._webhooks.verify(order.override_callback_uri, order.verify_token)
            except ValueError as error:
                raise GraphError(2200, str(error)) from None
        # Subscribing without an override removes the earlier one.
        business.subscribed, business.override_url = True, order.override_callback_uri
        return answer({"success": True})

    async def _unsubscribe(self, request: web.Request) -> web.Response:
        business = self._business(request)
        business.subscribed, business.override_url = False, None
        return answer({"success": True})


def _token(request: web.Request) -> str | None:
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    return token if scheme.lower() == "bearer" else None


async def _no_such_route(request: web.Request) -> web.Response:
    raise NoSuchObject(request.method, request.match_info["path"].partition("/")[0])
