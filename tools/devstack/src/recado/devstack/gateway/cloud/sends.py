"""The send route, with Meta's limits, and with faults where they really strike."""

import asyncio
import time

from aiohttp import web

from recado.devstack.gateway import faults, wire
from recado.devstack.gateway.addresses import PHONE
from recado.devstack.gateway.cloud.businesses import Chat, CloudNumber, Sent
from recado.devstack.gateway.cloud.contacts import UNDELIVERABLE, Contacts, new_wamid
from recado.devstack.gateway.cloud.errors import GraphError
from recado.devstack.gateway.cloud.send_bodies import Message, read_send
from recado.devstack.gateway.guard import CALL, GOES_ON
from recado.devstack.gateway.model import Call, Fault
from recado.devstack.gateway.world import World

_WINDOW_CLOSED = 131047
# Evolution's own failures become the Cloud API's errors that leave an outcome unknown.
_FAULT_CODES = {"server_error": 131000, "timed_out": 2, "database_error": 1}


class CloudSends:
    def __init__(self, world: World, contacts: Contacts) -> None:
        self._world = world
        self._contacts = contacts

    async def handle(self, request: web.Request, number: CloudNumber) -> web.Response:
        call, settings = request[CALL], self._world.settings
        if request.content_type != "application/json":
            raise GraphError(100, "The parameter messaging_product is required.")
        message = read_send(number, await request.read(), call)
        chat = self._contacts.chat(number, message.digits)
        call.jid = chat.wa_id + PHONE
        _need_registration(number)
        self._keep_to_limits(number, chat)
        failure = self._failure(chat, message)
        if failure and failure.code == _WINDOW_CLOSED and settings.window_error == "answer":
            raise failure
        hidden = chat.hides_phone and call.user_id is not None
        wamid = new_wamid(chat.user_id if hidden else chat.wa_id)
        sent = Sent(wamid, chat, hidden, call.callback_data, message.category)

        unfit = () if message.category else ("held",)
        fault = None if failure else self._world.take_fault(number.id, call.text, but=unfit)
        call.fault = fault.kind if fault else None
        accepted = _accepted(call, sent)
        if fault and fault.kind in (*faults.UNWATCHED, "held"):
            request[GOES_ON] = True
            if fault.kind == "held":
                call.status, call.ended_at = accepted.status, time.time()
            self._world.spawn(self._send_unwatched(number, call, sent, fault))
            return await faults.spoil(request, fault, accepted)
        wait = settings.latency_seconds + (fault.seconds if fault and fault.kind == "slow" else 0)
        if wait:
            await asyncio.sleep(wait)
            _need_registration(number)
        if fault and (fault.later or fault.kind == "error_receipt"):
            failure = GraphError(UNDELIVERABLE if fault.code is None else fault.code)
        if failure or faults.is_taken(fault):
            await self._send(number, call, sent, failure)
        self._world.log(call)
        if fault is None or failure:
            return accepted
        if (code := _FAULT_CODES.get(fault.kind, fault.code)) is not None:
            raise GraphError(code)
        return await faults.spoil(request, fault, accepted)

    def _keep_to_limits(self, number: CloudNumber, chat: Chat) -> None:
        settings = self._world.settings
        rate = settings.throughput_per_second
        if not number.allowance.take(rate, rate or 0):
            raise GraphError(130429, "Cloud API message throughput has been reached.")
        if not chat.allowance.take(settings.pair_burst, 1 / settings.pair_seconds):
            raise GraphError(131056, "Too many messages went to this contact in a short time.")

    def _failure(self, chat: Chat, message: Message) -> GraphError | None:
        if self._world.directory.look_up(chat.wa_id) is None:
            return GraphError(UNDELIVERABLE)
        if message.category is None and not self._contacts.window_is_open(chat):
            return GraphError(_WINDOW_CLOSED, "The contact has not written in the last 24 hours.")
        if message.category == "MARKETING":
            if chat.stopped_marketing:
                return GraphError(131050)
            if chat.user_id.startswith("US."):
                return GraphError(131049)
        return message.failure

    async def _send_unwatched(
        self, number: CloudNumber, call: Call, sent: Sent, fault: Fault
    ) -> None:
        await asyncio.sleep(fault.seconds)
        call.ended_at = call.ended_at or time.time()
        if fault.kind == "held":
            await self._send(number, call, sent, None if fault.sent else GraphError(132015))
        elif number.instance.state == "open":
            await self._send(number, call, sent, None)
        self._world.log(call)

    async def _send(
        self, number: CloudNumber, call: Call, sent: Sent, failure: GraphError | None
    ) -> None:
        settings = self._world.settings
        number.sent[sent.id] = sent
        call.gateway_id, call.error_code = sent.id, failure.code if failure else None
        call.received = failure is None and call.fault != "lost"
        self._world.log(call)
        deliveries = []
        if failure:
            deliveries += self._contacts.report(number, sent, "ERROR", failure=failure)
        elif call.received:
            deliveries += self._contacts.report(number, sent, "SERVER_ACK")
            for status in settings.auto_receipts:
                if status != "SERVER_ACK":
                    deliveries += self._contacts.report(number, sent, status)
        for tried in deliveries if settings.webhook_early else ():
            await tried.wait()


def _need_registration(number: CloudNumber) -> None:
    if number.instance.state != "open":
        raise GraphError(133010, "The phone number is not registered on the Cloud API.")


def _accepted(call: Call, sent: Sent) -> web.Response:
    contact = {"user_id": call.user_id} if call.user_id else {"wa_id": sent.chat.wa_id}
    message = {"id": sent.id}
    if sent.category:
        held = call.fault == "held"
        message["message_status"] = "held_for_quality_assessment" if held else "accepted"
    contacts = [{"input": call.number, **contact}]
    return wire.answer(
        {"messaging_product": "whatsapp", "contacts": contacts, "messages": [message]}
    )
