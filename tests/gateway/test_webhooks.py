import json
from datetime import UTC, datetime

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from recado.devstack.gateway.addresses import lid_of
from recado.domain.gateway import ConnectionHint, Inbound, Receipt
from recado.gateways.events import MalformedWebhook
from recado.gateways.evolution.webhooks import Events

PHONE = "5511987654321@s.whatsapp.net"
LID = lid_of(PHONE)
NOON = datetime(2026, 1, 1, 12, tzinfo=UTC)


def envelope(event="messages.upsert", message=None, status="READ", **key):
    key = {"id": "3A1", "remoteJid": PHONE, "fromMe": False} | key
    data = {
        "key": key,
        "message": message or {"conversation": "oi"},
        "messageTimestamp": int(NOON.timestamp()),
        "keyId": key["id"],
        "remoteJid": key["remoteJid"],
        "fromMe": key["fromMe"],
        "status": status,
    }
    return {"event": event, "instance": "shop", "data": data}


def read(value):
    return Events().read(json.dumps(value).encode())


@pytest.mark.parametrize(
    ("addressing", "phone", "lid"),
    [
        ("phone", PHONE, LID),
        ("lid_2.3.6", PHONE, LID),
        ("lid_2.3.7", PHONE, None),
        ("sender_pn", PHONE, LID),
        ("bare_lid", None, LID),
    ],
)
async def test_a_reply_is_read_in_every_addressing(control, hook, addressing, phone, lid):
    gateway_id = await control.inbound("shop", PHONE, "oi", addressing=addressing, at=NOON)
    assert await hook.next() == Inbound(gateway_id, phone, lid, "oi", NOON)


async def test_a_reply_waits_for_the_reconnection(control, hook):
    await control.disconnect("shop")
    await control.inbound("shop", PHONE, "oi", at=NOON)
    await control.logout("shop")
    assert [await hook.next(), await hook.next()] == [ConnectionHint()] * 2
    await control.connect("shop", webhook=False)
    assert (await hook.next()).at == NOON


async def test_a_send_is_sighted_and_its_receipt_names_it(control, hook, send):
    accepted = await send()
    assert (await hook.next()).gateway_id == accepted.gateway_id
    await control.receipt("shop", accepted.gateway_id, by_lid=True)
    assert await hook.next() == Receipt(accepted.gateway_id, "delivered", LID)


async def test_events_can_come_twice_and_before_the_answer(control, hook, send):
    await control.configure(webhook_early=True, webhook_copies=2)
    await control.fault("error_receipt")
    accepted = await send()
    reports = [hook.reports.get_nowait() for _ in range(4)]
    assert reports.count(Receipt(accepted.gateway_id, "error")) == 2


async def test_a_webhook_is_retried_after_a_server_error(control, hook):
    hook.statuses = [503, 500]
    await control.configure(webhook_retry_seconds=0.01)
    gateway_id = await control.inbound("shop", PHONE, "oi")
    assert [(await hook.next()).gateway_id for _ in range(3)] == [gateway_id] * 3


@pytest.mark.parametrize(
    "ignored",
    [
        envelope(fromMe=True),
        envelope(remoteJid="120363000000000001@g.us", remoteJidAlt=PHONE),
        envelope(remoteJid="status@broadcast", remoteJidAlt=PHONE),
        envelope(message={"reactionMessage": {"text": "x"}}),
        envelope(
            message={"secretEncryptedMessage": {"encPayload": "AA"}, "messageContextInfo": {}}
        ),
        envelope(message={"pinInChatMessage": {"type": 1}}),
        envelope(message={"someFutureMessage": {"text": "STOP"}}),
        envelope(id="x" * 129),
        envelope("chats.update"),
        envelope("messages.update", fromMe=False),
        envelope("messages.update", fromMe=True, status="SERVER_ACK"),
    ],
)
def test_what_is_no_reply_or_receipt_is_ignored(ignored):
    assert read(ignored) == ("shop", None)


@pytest.mark.parametrize(
    ("message", "text", "type"),
    [
        ({"conversation": "a\x00b\ud83d 😀"}, "ab 😀", "text"),
        ({"imageMessage": {"caption": "look"}}, "look", "image"),
        ({"stickerMessage": {}}, "", "sticker"),
        ({"pollCreationMessageV3": {"name": "Lunch?"}}, "", "other"),
        (
            {"buttonsResponseMessage": {"selectedButtonId": "7", "selectedDisplayText": "No"}},
            "No",
            "button",
        ),
        (
            {"templateButtonReplyMessage": {"selectedId": "7", "selectedDisplayText": "No"}},
            "No",
            "button",
        ),
        ({"listResponseMessage": {"title": "No", "singleSelectReply": {}}}, "No", "button"),
        ({"interactiveResponseMessage": {"body": {"text": "No"}}}, "No", "button"),
        (
            {"ephemeralMessage": {"message": {"extendedTextMessage": {"text": "stop"}}}},
            "stop",
            "text",
        ),
    ],
)
def test_a_reply_has_clean_text_and_no_device_suffix(message, text, type):
    event = envelope(message=message, remoteJid=PHONE.replace("@", ":12@"))
    assert read(event) == ("shop", Inbound("3A1", PHONE, None, text, NOON, type=type))


@pytest.mark.parametrize("body", [b"", b"[]", b"null", b"\xff", b"{", b"[" * 100_000], ids=len)
def test_a_body_that_is_no_json_object_is_refused(body):
    with pytest.raises(MalformedWebhook):
        Events().read(body)


@pytest.mark.parametrize(
    "body",
    [
        {"body": envelope()},
        envelope()["data"],
        envelope() | {"data": [envelope()["data"]]},
        envelope() | {"data": {"text": "STOP"}},
        envelope("messages.update") | {"data": {}},
    ],
)
def test_a_body_of_another_shape_is_refused(body):
    with pytest.raises(MalformedWebhook):
        read(body)


ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text("a1@:\x00\ud83d"),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(["low", "caption"]), inner),
    max_leaves=4,
)


def places(value):
    for name, inner in value.items():
        yield value, name
        if isinstance(inner, dict):
            yield from places(inner)


@settings(
    derandomize=True, max_examples=400, deadline=None, suppress_health_check=list(HealthCheck)
)
@given(st.sampled_from(["messages.upsert", "messages.update", "send.message"]), st.data())
def test_any_json_in_any_place_gives_a_storable_report_or_none(event, data):
    value = envelope(event, fromMe=event != "messages.upsert")
    for holder, name in data.draw(st.lists(st.sampled_from(list(places(value))), max_size=3)):
        holder[name] = data.draw(ANY_JSON)
    try:
        shown = repr(read(value))
    except MalformedWebhook as error:
        shown = repr(error)
    assert "\\x00" not in shown
    assert "\\ud83d" not in shown
