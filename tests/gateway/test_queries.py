from datetime import UTC, datetime, timedelta

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from recado.evolution import client
from recado.evolution.client import Gateway

URL = "https://recado.example/webhooks/evolution"
NOON = datetime(2026, 1, 1, 12, tzinfo=UTC)


@pytest.mark.parametrize("state", ["connecting", "close", "never_connected", "missing", "unknown"])
async def test_only_an_open_instance_is_open(gateway, control, state):
    assert await gateway.connection("shop") == "open"
    await control.set_state("shop", state)
    assert await gateway.connection("shop") == "closed"


@pytest.mark.parametrize(
    "trouble", [{"refuse_key": True}, {"unlicensed": True}, {"down": "proxy"}, {"down": "reset"}]
)
async def test_a_gateway_in_trouble_answers_no_question(gateway, control, send, trouble):
    await send()
    await control.configure(**trouble)
    assert await gateway.connection("shop") == "unreachable"
    assert await gateway.sent_since("shop", NOON) == []
    assert await gateway.ensure_webhook("shop", URL, "secret") == "pending"


async def test_a_check_of_a_hung_gateway_gives_up(gateway, control, monkeypatch):
    monkeypatch.setattr(client, "_CHECK_SECONDS", 0.2)
    await control.configure(down="hang")
    assert await gateway.connection("shop") == "unreachable"


async def test_a_few_resets_are_not_an_outage():
    resets = [1, 2, 3]

    async def flaky(request):
        if resets and resets.pop():
            request.transport.abort()
        return web.json_response({"instance": {"state": "open"}})

    async with RawTestServer(flaky) as server, Gateway(str(server.make_url("")), "k") as gateway:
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
    [seen] = await gateway.sent_since("shop", since)
    assert (seen.gateway_id, seen.addresses) == (call.gateway_id, ("551187654321@s.whatsapp.net",))
    assert (seen.form, seen.text, seen.receipt) == ("image", "caption", "read")


async def test_a_long_history_keeps_its_oldest_messages(gateway, control, monkeypatch):
    monkeypatch.setattr(client, "_HISTORY_PAGE_SIZE", 2)
    monkeypatch.setattr(client, "_HISTORY_PAGES", 3)
    for second in range(-1, 11):
        at = NOON + timedelta(seconds=second)
        await control.inbound("shop", "5511987654321", str(second), at=at, from_me=True)
    found = await gateway.sent_since("shop", NOON, until=NOON + timedelta(seconds=9))
    assert [seen.text for seen in found] == ["0", "1", "2", "3", "8", "9"]


async def test_a_gateway_without_history_shows_nothing(gateway, control, send):
    await control.configure(history=False)
    await send()
    assert await gateway.sent_since("shop", NOON) == []


async def test_our_webhook_is_refreshed_only_when_out_of_date(gateway, control):
    rows = []
    for secret in ("old", "old", "new"):
        assert await gateway.ensure_webhook("shop", URL, secret) == "recado"
        rows.append((await control.instances())["shop"].webhook)
    assert rows[0] == rows[1]
    assert rows[2]["headers"] == {"x-recado-secret": "new"}


@pytest.mark.parametrize("enabled", [True, False])
async def test_another_systems_webhook_is_never_replaced(gateway, http, enabled):
    webhook = {"enabled": enabled, "url": "https://crm.example/hook", "events": []}
    theirs = (await http.post("/webhook/set/shop", json={"webhook": webhook})).json()
    assert await gateway.ensure_webhook("shop", URL, "secret") == "other"
    assert (await http.get("/webhook/find/shop")).json() == theirs
