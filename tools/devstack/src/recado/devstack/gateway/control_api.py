"""The control API under /sim."""

import inspect
from bisect import bisect_right
from collections.abc import Callable
from itertools import islice
from typing import Annotated, Any, TypeVar

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler

from recado.devstack.gateway import model
from recado.devstack.gateway.cloud import orders
from recado.devstack.gateway.cloud.contacts import Contacts
from recado.devstack.gateway.cloud.manager import Manager
from recado.devstack.gateway.pairing import Pairing
from recado.devstack.gateway.whatsapp import WhatsApp
from recado.devstack.gateway.wire import answer
from recado.devstack.gateway.world import Json, World

T = TypeVar("T")

_SHOWN_PER_PHONE = 40
_SHOWN_PHONES = 24


class _CallsQuery(model.Order):
    after: Annotated[int, msgspec.Meta(ge=0)] = 0
    instance: str | None = None
    received: bool | None = None
    limit: Annotated[int, msgspec.Meta(ge=1, le=model.CALLS_PER_PAGE)] = model.CALLS_PER_PAGE


class _PhonesQuery(model.Order):
    search: str = ""


class ControlApi:
    def __init__(
        self,
        world: World,
        whatsapp: WhatsApp,
        pairing: Pairing,
        contacts: Contacts,
        manager: Manager,
        start_outage: Callable[[model.Outage], None],
    ) -> None:
        self._world = world
        self._whatsapp = whatsapp
        self._pairing = pairing
        self._contacts = contacts
        self._manager = manager
        self._start_outage = start_outage

    def routes(self) -> list[web.RouteDef]:
        world, contacts, manager = self._world, self._contacts, self._manager
        return [
            web.get("/sim/calls", _handler(_CallsQuery, self._calls)),
            web.get("/sim/phones", _handler(_PhonesQuery, self._phones)),
            web.get("/sim/instances", _handler(model.Order, lambda _: self._instances())),
            web.get("/sim/settings", _handler(model.Order, lambda _: world.settings)),
            web.post("/sim/settings", _handler(dict, self._configure)),
            web.post("/sim/state", _handler(model.StateChange, self._whatsapp.change_state)),
            web.post("/sim/instances", _handler(model.InstanceChange, self._change_instance)),
            web.post("/sim/faults", _handler(model.Fault, self._add_fault)),
            web.post("/sim/faults/clear", _handler(model.FaultScope, self._clear_faults)),
            web.post("/sim/numbers", _handler(model.Number, self._register)),
            web.post("/sim/inbound", _handler(model.ContactMessage, self._write)),
            web.post("/sim/receipts", _handler(model.ReceiptOrder, self._acknowledge)),
            web.post("/sim/outage", _handler(model.Outage, self._start_outage)),
            web.post("/sim/scan", _handler(model.Scan, self._pairing.scan)),
            web.post("/sim/cloud/businesses", _handler(orders.BusinessChange, manager.change)),
            web.post("/sim/cloud/templates", _handler(orders.NewTemplate, manager.add_template)),
            web.post("/sim/cloud/template-status", _handler(orders.Review, manager.review)),
            web.post("/sim/cloud/account-update", _handler(orders.AccountUpdate, manager.announce)),
            web.post("/sim/cloud/window", _handler(orders.WindowChange, contacts.set_window)),
            web.post("/sim/cloud/preferences", _handler(orders.Preference, contacts.prefer)),
        ]

    def _calls(self, query: _CallsQuery) -> list[model.Call]:
        calls = self._world.calls
        if query.instance is not None:
            instance = self._world.instances.get(query.instance)
            calls = instance.calls if instance else []
        start = bisect_right(calls, query.after, key=lambda call: call.cursor)
        later = (calls[index] for index in range(start, len(calls)))
        wanted = (call for call in later if query.received in (None, call.received))
        return list(islice(wanted, query.limit))

    def _instances(self) -> list[model.InstanceView]:
        instances = list(self._world.instances.values())
        return msgspec.convert(instances, list[model.InstanceView], from_attributes=True)

    def _phones(self, query: _PhonesQuery) -> Json:
        """Returns what the page shows. Its size is limited, however long the gateway has run."""
        found = [
            instance
            for name, instance in self._world.instances.items()
            if query.search.casefold() in name.casefold()
        ]
        phones = [
            {
                "name": instance.name,
                "state": instance.state,
                "cloud": instance.business_account_id is not None,
                "pairing": instance.offer is not None,
                "received": instance.received,
                "calls": instance.calls[-_SHOWN_PER_PHONE:],
                "replies": [r for r in self._world.replies if r.instance == instance.name],
            }
            for instance in found[:_SHOWN_PHONES]
        ]
        return {"total": len(found), "phones": phones}

    def _configure(self, changes: Json) -> model.Settings:
        present = msgspec.structs.asdict(self._world.settings)
        self._world.settings = msgspec.convert(present | changes, model.Settings)
        return self._world.settings

    def _change_instance(self, change: model.InstanceChange) -> None:
        instance = self._world.instance(change.instance)
        for name, value in msgspec.structs.asdict(change).items():
            if name != "instance" and value is not None:
                setattr(instance, name, value)

    def _add_fault(self, fault: model.Fault) -> None:
        self._world.faults.setdefault(fault.instance, []).append(fault)

    def _clear_faults(self, scope: model.FaultScope) -> None:
        if scope.instance is None:
            self._world.faults.clear()
        else:
            self._world.faults.pop(scope.instance, None)

    def _register(self, number: model.Number) -> None:
        self._world.directory.register(number.number, exists=number.exists)
        self._world.number_cache.clear()

    def _write(self, order: model.ContactMessage) -> model.Reply:
        on_cloud = self._world.instance(order.instance).business_account_id
        return self._contacts.write(order) if on_cloud else self._whatsapp.write(order)

    def _acknowledge(self, order: model.ReceiptOrder) -> None:
        instance = self._world.instance(order.instance)
        if instance.business_account_id:
            self._contacts.acknowledge(order)
            return
        if order.gateway_id not in instance.sent_to:
            raise ValueError("This instance sent no message with that `gateway_id`.")
        self._whatsapp.acknowledge(instance, order.gateway_id, order.status, by_lid=order.by_lid)


def _handler(shape: type[T], act: Callable[[T], Any]) -> Handler:
    async def handle(request: web.Request) -> web.Response:
        # Browsers let no other site post JSON here, so no web page can drive the simulator.
        if request.method == "POST" and request.content_type != "application/json":
            return answer({"error": "Send the body as application/json."}, 415)
        try:
            if request.method == "POST":
                result = act(msgspec.json.decode(await request.read(), type=shape))
            else:
                result = act(msgspec.convert(dict(request.query), shape, strict=False))
            return answer(await result if inspect.isawaitable(result) else result)
        except ValueError as error:
            return answer({"error": str(error)}, 400)

    return handle
