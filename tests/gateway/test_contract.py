"""What every adapter promises. Each test runs on each adapter, against its simulator."""

import asyncio
import hashlib
import random
import time
from contextlib import AsyncExitStack
from datetime import UTC, datetime
from typing import get_args

import pytest
from aiohttp.test_utils import RawTestServer

from recado.contracts.gateways import GatewayInput, Provider
from recado.domain.gateway import (
    Accepted,
    FileGone,
    FileToSend,
    GatewayFailed,
    Inbound,
    NotCalled,
    Offline,
    Receipt,
    Unknown,
)
from recado.domain.templates.template import Template
from recado.gateways.events import MalformedWebhook, SignedEvents
from recado.gateways.interface import UPLOAD_STEP
from recado.gateways.providers import open_gateway
from tests.gateway.conftest import Hook
from tests.gateway.meta import ANA, BUSINESS, IMAGE, PHONE, SECRET, TOKEN, signed_hook
from tests.support.files import PDF
from tests.support.waiting import eventually

DOCUMENT = {"form": "document", "file_name": "bill.pdf", "mime_type": "application/pdf"}


@pytest.fixture(params=get_args(Provider))
async def gateway(request, simulator, control):
    if request.param == "cloud":
        await control.cloud_business(
            BUSINESS, access_token=TOKEN, app_secret=SECRET, numbers=["shop"]
        )
        await control.open_window("shop", ANA)
    fields = {
        "evolution": {"url": simulator.url, "key": simulator.key},
        "cloud": {
            "url": simulator.cloud_url,
            "accessToken": TOKEN,
            "appSecret": SECRET,
            "businessAccountId": BUSINESS,
        },
    }
    defined = GatewayInput.model_validate({"provider": request.param, **fields[request.param]})
    async with open_gateway(defined) as client:
        yield client


@pytest.fixture
async def hook(gateway, control):
    async with AsyncExitStack() as stack:
        if isinstance(gateway.events, SignedEvents):
            yield await stack.enter_async_context(signed_hook(gateway, control))
        else:
            hook = Hook()
            server = await stack.enter_async_context(RawTestServer(hook.handle))
            await gateway.webhook.turn_on("shop", None, str(server.make_url("/")), "secret")
            yield hook


async def test_a_text_reaches_its_contact_and_quotes_an_earlier_one(send, control):
    first = await send()
    second = await send(text="e mais 😀", quoted_id=first.gateway_id, quoted_text="olá")

    calls = await control.received("shop")
    assert [Accepted(it.gateway_id) for it in calls] == [first, second]
    assert [(it.jid, it.text) for it in calls] == [(PHONE, "olá"), (PHONE, "e mais 😀")]
    assert (calls[1].quoted_id, calls[1].quoted_from_me) == (first.gateway_id, True)


async def test_a_quote_of_another_gateways_message_is_left_out(send, control):
    is_cloud = (await send()).gateway_id.startswith("wamid.")
    await send(quoted_id="3EB0A1" if is_cloud else "wamid.HBg", quoted_text="oi")
    assert [it.quoted_id for it in await control.received()] == [None, None]


async def test_a_file_arrives_whole_and_is_read_in_parts(send, control):
    content, sizes = PDF + random.Random(1).randbytes(2 * UPLOAD_STEP), []

    async def read(start, size):
        sizes.append(size)
        return content[start : start + size]

    digest = hashlib.sha256(content).hexdigest()
    await send(upload=FileToSend(len(content), read, digest), **DOCUMENT)

    [call] = await control.received()
    assert (call.type, call.text) == ("document", "olá")
    assert (call.media.sha256, call.media.file_name) == (digest, "bill.pdf")
    assert max(sizes) <= UPLOAD_STEP


async def test_a_file_that_cannot_be_read_to_its_end_costs_no_attempt(send, control):
    async def read(start, size):
        if start > UPLOAD_STEP:
            raise FileGone
        return bytes(size)

    assert await send(upload=FileToSend(2**22, read, "digest"), **DOCUMENT) == NotCalled()
    assert await control.received() == []


async def test_nothing_begins_after_the_deadline(send, control):
    assert [await send(start_in=-1), await send(start_in=-1, **IMAGE)] == [NotCalled()] * 2
    assert await control.calls() == []


async def test_a_call_that_may_have_sent_is_unknown_and_is_made_once(send, control):
    await send()  # A reused connection is where HTTP clients like to retry.
    kinds = ["reset", "proxy", "empty", "database_error", "timed_out"]
    for kind in kinds:
        await control.fault(kind, sent=True)
        outcome = await send()
        assert isinstance(outcome, Unknown), kind
        assert (outcome.may_land_until is not None) == (kind in ("reset", "proxy")), kind
    assert [it.fault for it in await control.calls()] == [None, *kinds]


async def test_a_send_ends_within_its_timeout(send, control):
    await control.fault("hang")
    began = time.monotonic()
    assert isinstance(await send(timeout=0.2), Unknown)
    assert time.monotonic() - began < 5


@pytest.mark.parametrize(
    ("state", "settings", "cause"),
    [
        ("close", {}, "disconnected"),
        ("unknown", {}, "instance_not_found"),
        ("open", {"refuse_key": True}, "key_refused"),
        ("open", {"down": "not_found"}, "not_a_gateway"),
    ],
)
async def test_a_send_and_a_check_agree_on_why_nothing_can_go(
    gateway, send, control, state, settings, cause
):
    assert await gateway.connection("shop") == "open"
    await control.set_state("shop", state)
    await control.configure(**settings)

    assert await gateway.connection("shop") == cause
    assert [await send(), await send(**IMAGE)] == [Offline(cause)] * 2
    assert await control.received() == []


async def test_a_closed_port_holds_the_queue_and_fails_the_examination(gateway, send, control):
    await control.outage(60)
    assert [await send(), await send(**IMAGE)] == [Offline("gateway_unreachable")] * 2
    assert await gateway.connection("shop") == "gateway_unreachable"
    assert [it.level for it in await gateway.examine()] == ["FAIL"]


async def test_a_proxy_that_refuses_one_text_does_not_hold_the_queue(send, control):
    await control.fault("proxy", status=403)
    assert (await send()).code == "gateway_error"


async def test_a_text_that_cannot_be_encoded_is_refused(send, control):
    assert (await send(text="\ud83d")).code == "refused"
    assert await control.calls() == []


async def test_a_reply_and_a_receipt_are_reported(send, control, hook):
    now = datetime.now(UTC).replace(microsecond=0)
    reply_id = await control.inbound("shop", ANA, "oi", at=now, quoted_id="3A1")
    reply = await hook.next()
    assert reply == Inbound(reply_id, PHONE, reply.lid, "oi", now, quoted_id="3A1")

    sent = await send()
    await hook.next()  # Each gateway first says that the message has left.
    await control.receipt("shop", sent.gateway_id, "READ", by_lid=True)
    assert await hook.next() == Receipt(sent.gateway_id, "read", reply.lid)


def test_a_body_that_is_not_the_gateways_is_malformed(gateway):
    for body in (b"", b"[]", b"{}", b"\xff", b"[" * 100_000):
        with pytest.raises(MalformedWebhook):
            gateway.events.read(body)


async def test_it_does_just_what_its_abilities_say(gateway, send):
    async def works(question):
        try:
            await question
        except GatewayFailed:
            return False
        return True

    abilities = gateway.abilities
    assert await works(gateway.templates.listed(0)) == abilities.templates
    assert await works(gateway.pairing.codes("shop", None)) == abilities.pairing
    assert await works(gateway.history.about("shop", "1234567@lid")) == abilities.history
    outcome = await send(form="template", template=Template("follow_up", "pt_BR"))
    assert isinstance(outcome, Accepted) if abilities.templates else outcome.code == "unsupported"


async def test_an_examination_tells_good_credentials_from_bad_and_shows_neither(
    gateway, control, hook
):
    good = await gateway.examine()
    await control.configure(refuse_key=True)
    bad = await gateway.examine()

    assert {it.level for it in good} == {"ok"}
    assert [it.level for it in bad] == ["FAIL"]
    assert not any(it in str(good + bad) for it in (TOKEN, SECRET))
    assert await control.calls() == []


async def test_a_hung_call_holds_up_no_other(send, control):
    await control.fault("hang", text="hangs")
    hung = asyncio.create_task(send(text="hangs"))
    await eventually(control.calls)
    assert isinstance(await send(), Accepted)
    assert hung.cancel()
    await asyncio.wait([hung])
