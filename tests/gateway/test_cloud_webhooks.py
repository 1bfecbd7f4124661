import hmac
import json
from datetime import UTC, datetime

import pytest

from recado.devstack.gateway.addresses import user_id_of
from recado.domain.gateway import (
    ConnectionHint,
    Inbound,
    MarketingChoice,
    Receipt,
    TemplateStopped,
)
from recado.gateways.cloud.webhooks import Events
from recado.gateways.events import Event, MalformedWebhook
from tests.gateway.meta import ANA, BUSINESS, PHONE, SECRET, cloud_at, signed_hook

USER = f"{user_id_of(ANA)}@user"
NOON = datetime(2026, 1, 1, 12, tzinfo=UTC)
SECONDS = int(NOON.timestamp())
EVENTS = Events(SECRET)


@pytest.fixture
async def hook(simulator, control):
    async with cloud_at(simulator, control) as gateway, signed_hook(gateway, control) as hook:
        yield hook


def entry(field="messages", business=BUSINESS, **value):
    change = {"field": field, "value": {"metadata": {"phone_number_id": "shop"}, **value}}
    return {"id": business, "time": SECONDS, "changes": [change]}


def message(kind="text", content=None, **more):
    content = {"body": "oi"} if content is None else content
    usual = {"id": "wamid.A", "from": ANA, "timestamp": str(SECONDS), "type": kind, kind: content}
    return usual | more


def template_update(event):
    names = {"message_template_name": "promotion", "message_template_language": "pt-BR"}
    return entry("message_template_status_update", event=event, **names)


def read(*entries):
    return EVENTS.read(
        json.dumps({"object": "whatsapp_business_account", "entry": entries}).encode()
    )


def test_the_handshake_needs_our_token():
    query = {"hub.mode": "subscribe", "hub.verify_token": "verify", "hub.challenge": "42"}
    assert EVENTS.challenge(query, "verify") == "42"
    for change in ({"hub.verify_token": "outro é"}, {"hub.mode": "unsubscribe"}):
        assert EVENTS.challenge(query | change, "verify") is None
    assert EVENTS.challenge(query | {"hub.verify_token": ""}, "") is None


def test_only_the_app_secrets_signature_of_these_very_bytes_passes():
    def signature(secret):
        return "sha256=" + hmac.new(secret.encode(), b"{}", "sha256").hexdigest()

    assert EVENTS.is_signed(b"{}", signature(SECRET))
    assert not EVENTS.is_signed(b"{} ", signature(SECRET))
    assert not any(EVENTS.is_signed(b"{}", it) for it in (signature("x"), "", "sha256=", "é\udc80"))
    assert not Events("").is_signed(b"{}", signature(""))


async def test_a_batch_gives_each_update_with_its_number(hook, control):
    await control.configure(webhook_batch_seconds=0.3)
    senders = [
        ("shop", "phone", PHONE, USER),
        ("shop", "user_id", None, USER),
        ("other", "phone_only", PHONE, None),
    ]
    expected = []
    for instance, addressing, phone, user in senders:
        wamid = await control.inbound(instance, ANA, "olá/😀", addressing=addressing, at=NOON)
        expected.append(Event(instance, Inbound(wamid, phone, user, "olá/😀", NOON), BUSINESS))

    assert {await hook.next_event() for _ in senders} == set(expected)
    assert hook.posts < len(senders)


async def test_marketing_choices_and_news_of_the_account_are_reported(hook, control):
    await control.user_preferences("shop", ANA, "stop")
    instance, stop, _ = await hook.next_event()
    assert (instance, stop) == ("shop", MarketingChoice(PHONE, USER, True, stop.at))

    await control.user_preferences("shop", ANA, "resume", addressing="user_id")
    resume = await hook.next()
    assert resume == MarketingChoice(None, USER, False, resume.at)

    await control.set_template_status(BUSINESS, "promotion", "PAUSED", hyphenated=True)
    instance, stopped, _ = await hook.next_event()
    assert (instance, stopped) == (None, TemplateStopped("promotion", "pt-BR", stopped.at))

    await control.account_update(BUSINESS, "ACCOUNT_RESTRICTION")
    assert await hook.next_event() == Event(None, ConnectionHint(), BUSINESS)


def test_each_event_names_its_business_account():
    ours, theirs = entry(messages=[message()]), entry(business="901", messages=[message(id="B")])
    assert [it.business_id for it in read(theirs, ours, theirs)] == ["901", BUSINESS, "901"]


def test_another_products_webhook_is_malformed():
    with pytest.raises(MalformedWebhook):
        EVENTS.read(b'{"object": "page", "entry": []}')


@pytest.mark.parametrize(
    ("kind", "content", "text", "type"),
    [
        ("text", {"body": "a\x00b\ud83d"}, "ab", "text"),
        ("button", {"text": "Parar", "payload": "7"}, "Parar", "button"),
        ("interactive", {"button_reply": {"id": "7", "title": "Sim"}}, "Sim", "button"),
        ("interactive", {"list_reply": {"id": "7", "title": "Sim"}}, "Sim", "button"),
        ("image", {"id": "1", "caption": "veja"}, "veja", "image"),
        ("contacts", [{"name": {}}], "", "contact"),
        ("unsupported", {}, "", "other"),
    ],
)
def test_a_reply_has_its_words_and_its_type(kind, content, text, type):
    [event] = read(entry(messages=[message(kind, content)]))
    assert event.report == Inbound("wamid.A", PHONE, None, text, NOON, type=type)


def test_what_is_no_reply_gives_no_report():
    kinds = [message(it, {"body": "STOP"}) for it in ("reaction", "edit", "revoke", "system")]
    others = [message(group_id="G"), message(**{"from": None})]
    assert read(entry(messages=kinds + others)) == [Event("shop", None, BUSINESS)] * 6


def test_each_status_has_its_receipt_also_with_a_long_id():
    wamid = "wamid." + "A" * 240
    names = ("sent", "delivered", "read", "played", "failed", "deleted")
    events = read(entry(statuses=[{"id": wamid, "status": it} for it in names]))
    receipts = [Receipt(wamid, it) for it in ("sent", "delivered", "read", "read", "error")]
    assert [it.report for it in events] == [*receipts, None]


def test_only_a_template_that_can_no_longer_be_sent_is_stopped():
    events = read(*map(template_update, ("DISABLED", "APPROVED", "FLAGGED", "REINSTATED")))
    assert [it.report for it in events] == [
        TemplateStopped("promotion", "pt-BR", NOON),
        *[None] * 3,
    ]


def places(value):
    for name, inner in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, name
        if isinstance(inner, dict | list):
            yield from places(inner)


def test_nonsense_in_any_place_spoils_no_other_update_and_is_never_stored():
    failed = {"id": "wamid.B", "status": "failed", "errors": [{"code": 131047}]}
    choice = {"wa_id": ANA, "category": "marketing_messages", "value": "stop", "timestamp": 1}
    statuses = [failed | {"biz_opaque_callback_data": "claim", "recipient_user_id": "BR.1"}]
    messages = [message(context={"id": "wamid.C"}, from_user_id="BR.1")]
    spoilt = [
        entry(messages=messages, statuses=statuses, user_preferences=[choice]),
        template_update("PAUSED"),
    ]
    good = entry(messages=[message(id="wamid.good")])
    for holder, name in list(places(spoilt)):
        original = holder[name]
        for nonsense in (None, True, 1e400, -1, "", "a\x00\ud83d", [], [[]], {}, {"low": []}):
            holder[name] = nonsense
            events = read(*spoilt, good)
            assert events[-1].report.gateway_id == "wamid.good"
            assert not any(it in repr(events) for it in ("\\x00", "\\ud83d"))
        holder[name] = original
