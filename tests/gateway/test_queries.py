from datetime import UTC, datetime, timedelta
from hashlib import sha256

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from recado.domain.gateway import GatewayFailed
from recado.gateways.evolution import client, history
from recado.gateways.evolution.client import Evolution

URL = "http://127.0.0.1:9/webhooks/evolution"
NOON = datetime(2026, 1, 1, 12, tzinfo=UTC)
NUMBER = "5511987654321"


async def sent_since(gateway, since):
    return await gateway.history.sent_between("shop", since, datetime.now(UTC))


async def stored_since(gateway, since):
    return [it async for page in gateway.history.pages("shop", since) for it in page.messages]


@pytest.mark.parametrize("state", ["connecting", "close", "never_connected", "missing", "unknown"])
async def test_only_an_open_instance_is_open(gateway, control, state):
    assert await gateway.connection("shop") == "open"
    await control.set_state("shop", state)
    cause = "instance_not_found" if state == "unknown" else "disconnected"
    assert await gateway.connection("shop") == cause


@pytest.mark.parametrize(
    ("trouble", "cause"),
    [
        ({"refuse_key": True}, "key_refused"),
        ({"unlicensed": True}, "unlicensed"),
        ({"down": "not_found"}, "not_a_gateway"),
        ({"down": "proxy"}, "gateway_unreachable"),
        ({"down": "reset"}, "gateway_unreachable"),
    ],
)
async def test_a_gateway_in_trouble_answers_no_question(gateway, control, send, trouble, cause):
    await send()
    await control.configure(**trouble)

    assert await gateway.connection("shop") == cause
    for question in (
        sent_since(gateway, NOON),
        stored_since(gateway, NOON),
        gateway.webhook.find("shop"),
        gateway.unsupported_kind("shop"),
    ):
        with pytest.raises(GatewayFailed):
            await question


async def test_a_check_of_a_hung_gateway_gives_up(gateway, control, monkeypatch):
    monkeypatch.setattr(client, "_CHECK_SECONDS", 0.2)
    await control.configure(down="hang")
    assert await gateway.connection("shop") == "gateway_unreachable"


async def test_a_few_resets_are_not_an_outage():
    resets = [1, 2, 3]

    async def flaky(request):
        if resets and resets.pop():
            request.transport.abort()
        return web.json_response({"instance": {"state": "open"}})

    async with RawTestServer(flaky) as server, Evolution(str(server.make_url("")), "k") as gateway:
        assert await gateway.connection("shop") == "open"


async def test_the_history_shows_a_send_whose_answer_was_lost(gateway, control, send):
    since = datetime.now(UTC)
    await control.true_jid("551187654321")
    await control.fault("reset", sent=True)
    await send(form="image", upload=b"png", text="caption")
    [call] = await control.received()
    await control.receipt("shop", call.gateway_id, "READ")
    await control.receipt("shop", call.gateway_id, "DELIVERY_ACK")
    await control.inbound("shop", "551187654321", "thanks")
    [seen] = await sent_since(gateway, since)
    assert (seen.gateway_id, seen.addresses) == (call.gateway_id, ("551187654321@s.whatsapp.net",))
    assert (seen.form, seen.text, seen.receipt) == ("image", "caption", "read")


async def test_a_long_history_is_read_whole_also_where_many_rows_share_a_second(
    gateway, control, monkeypatch
):
    monkeypatch.setattr(history, "_PAGE_SIZE", 3)
    await control.configure(mysql=True)
    seconds = [0, 1, 1, *[2] * 14, 3, 4, 4, 4, 5]
    ids = {
        await control.inbound("shop", NUMBER, "oi", at=NOON + timedelta(seconds=second))
        for second in seconds
    }

    assert {it.gateway_id for it in await stored_since(gateway, NOON)} == ids


@pytest.mark.parametrize("behind", [5, 600, -600])
async def test_a_send_is_found_at_its_true_time_whatever_the_gateways_clock(
    gateway, control, send, behind
):
    await control.configure(clock_behind_seconds=behind)
    since = datetime.now(UTC).replace(microsecond=0)
    await send()

    [seen] = await sent_since(gateway, since)

    assert since <= seen.at <= datetime.now(UTC) + timedelta(seconds=3)


async def test_a_document_has_its_name_and_digest_and_a_picture_has_neither(gateway, send):
    await send(form="document", upload=b"%PDF", file_name="bill.pdf")
    await send(form="image", upload=b"png")

    document, picture = await sent_since(gateway, NOON)

    assert (document.file_name, document.file_sha256) == ("bill.pdf", sha256(b"%PDF").hexdigest())
    assert (picture.file_name, picture.file_sha256) == (None, None)


async def test_a_gateway_without_history_shows_nothing(gateway, control, send):
    await control.configure(history=False)
    await send()
    assert await sent_since(gateway, NOON) == []


async def test_an_instance_that_is_not_loaded_is_not_taken_for_one_without_a_webhook(
    gateway, control
):
    assert await gateway.webhook.find("shop") is None
    await gateway.webhook.turn_on("shop", None, URL, "secret")
    await control.set_state("shop", "missing")

    with pytest.raises(GatewayFailed):
        await gateway.webhook.find("shop")
