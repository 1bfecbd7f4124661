import asyncio
import secrets

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.operations.support import PATIENCE
from tests.support.tenant import data, fresh_number
from tests.support.waiting import eventually

TEXT = "Your invoice is ready"


def spans_of(exports, trace_id):
    return {
        span.name: span
        for export in exports
        for resource in ExportTraceServiceRequest.FromString(export).resource_spans
        for scope in resource.scope_spans
        for span in scope.spans
        if span.trace_id.hex() == trace_id
    }


async def test_one_trace_follows_a_message_from_any_door_to_the_gateway(tenant, exports):
    account, events = await tenant.account(), await tenant.events()
    number = fresh_number()
    ticket = await tenant.ticket(account, number=number)
    job = {"number": number, "message": TEXT}

    def traced(parent):
        client = tenant.client()
        client.headers["traceparent"] = parent
        return client

    async def campaign(parent):
        body = {"name": "n", "message": TEXT, "recipients": [{"number": number}]}
        data(await traced(parent).post("/whatsapp/campaigns", json=body))

    async def follow(first_span, send):
        trace_id, caller = secrets.token_hex(16), secrets.token_hex(8)
        await send(f"00-{trace_id}-{caller}-01")
        await eventually(
            lambda: {first_span, "gateway.send"} <= spans_of(exports, trace_id).keys(),
            timeout=PATIENCE,
        )
        spans = spans_of(exports, trace_id)
        assert spans[first_span].parent_span_id.hex() == caller
        assert spans["gateway.send"].parent_span_id == spans[first_span].span_id
        carried = f"00-{trace_id}-{spans[first_span].span_id.hex()}-01"
        await events.wait_for("MessageSent", traceparent=carried)

    doors = {
        "POST /api/v1/whatsapp/send-message": lambda p: tenant.enqueue(client=traced(p), **job),
        "POST /api/v1/scheduled-messages/create": lambda p: tenant.schedule(
            ticket, TEXT, client=traced(p), after=3
        ),
        "POST /api/v1/whatsapp/campaigns": campaign,
        "EnqueueMessage": lambda p: tenant.command(
            "EnqueueMessage", {"userId": "agent", **job}, traceparent=p
        ),
    }
    data(await tenant.api.put(f"/whatsapp/opt-outs/{number}"))
    data(await tenant.api.delete(f"/whatsapp/opt-outs/{number}"))
    await asyncio.gather(*(follow(name, send) for name, send in doors.items()))
    everything = b"".join(exports)
    assert b"opt-outs" in everything
    assert TEXT.encode() not in everything
    assert number[-9:].encode() not in everything
