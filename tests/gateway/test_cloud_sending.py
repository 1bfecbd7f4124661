import asyncio
import json
import time

import pytest
from aiohttp import web

from recado.devstack.gateway import server
from recado.devstack.gateway.addresses import user_id_of
from recado.devstack.gateway.cloud.businesses import Businesses
from recado.domain.gateway import (
    Accepted,
    FileToSend,
    NotCalled,
    Offline,
    Refused,
    Throttled,
    TryLater,
    Unknown,
)
from recado.gateways.cloud import uploads
from recado.gateways.cloud.answers import Reply, read_send
from recado.gateways.cloud.updates import receipt
from recado.gateways.interface import UPLOAD_STEP
from tests.gateway.meta import (
    ANA,
    BUSINESS,
    IMAGE,
    OPUS,
    PNG,
    TOKEN,
    accepted,
    cloud_at,
    cloud_served_by,
    graph_error,
    signed_hook,
)
from tests.support.files import PDF, m4a
from tests.support.waiting import eventually

HOLDS = {
    Throttled("account"): (4, 80007, 80008, 130429, 131016, 131057, 133004),
    Throttled("contact"): (131056,),
    Offline("key_refused"): (0, 3, 10, 190, 200, 299, 131005),
    Offline("instance_not_found"): (33,),
    Offline("disconnected"): (131045, 133010),
    Offline("not_set_up"): (131037, 131042),
    Offline("restricted"): (368, 131031, 131048, 131064),
}
REFUSALS = {
    "window_closed": (131047,),
    "not_on_whatsapp": (131026,),
    "marketing_limit": (131049, 130472),
    "opted_out": (131050,),
    "unsupported": (130497, 131021, 131030, 131062),
    "media_unavailable": (131053,),
    "template_mismatch": (132000, 132005, 132012),
    "template_unavailable": (132001, 132015, 132016, 131063),
    "refused": (100, 131008, 131009, 131051, 132007, 135000, 999999),
}


@pytest.fixture
def businesses(monkeypatch):
    kept = Businesses()
    monkeypatch.setattr(server, "Businesses", lambda: kept)
    return kept


@pytest.fixture
def simulator(businesses, simulator):
    return simulator


@pytest.fixture
def media(businesses, gateway):
    """The files that the simulator has been given, which its control API does not list."""
    return businesses.accounts[BUSINESS].media


@pytest.fixture
async def gateway(simulator, control):
    async with cloud_at(simulator, control) as client:
        yield client


def in_an_answer(code, status=400, **more):
    return read_send(Reply(status, graph_error(code, **more).body), timeout_at=9)


def in_a_status(code):
    errors = json.loads(graph_error(code).body)["error"]
    return receipt({"id": "wamid.A", "status": "failed", "errors": [errors]}).failure


def test_an_error_means_the_same_in_an_answer_and_in_a_later_status():
    for hold, codes in HOLDS.items():
        for code in codes:
            assert in_an_answer(code) == in_an_answer(code, 500) == in_a_status(code) == hold, code
    for failure, codes in REFUSALS.items():
        for code in codes:
            refused = in_an_answer(code)
            assert (refused, refused.code) == (in_a_status(code), failure), code
            assert str(code) in refused.error
            assert not any(it in refused.error for it in (ANA, TOKEN))


@pytest.mark.parametrize("code", [1, 2, 131000])
def test_metas_own_fault_is_unknown_in_an_answer_but_final_in_a_status(code):
    assert isinstance(in_an_answer(code), Unknown)
    assert in_a_status(code).code == "gateway_error"


def test_answers_that_the_code_alone_does_not_explain():
    no_proof = "API calls from the server require an appsecret_proof argument"
    assert in_an_answer(100, message=no_proof) == Offline("key_refused")
    assert in_an_answer(100, error_subcode=33) == Offline("instance_not_found")
    assert isinstance(in_an_answer(999999, 500), Unknown)
    assert read_send(Reply(429, b"<html>"), 9) == Throttled("account")
    assert isinstance(read_send(Reply(413, b"<html>"), 9), Refused)
    assert isinstance(read_send(Reply(307, b""), 9), Unknown)
    assert isinstance(read_send(Reply(200, b'{"messages": []}'), 9), Unknown)


async def test_metas_limits_throttle_the_contact_or_the_account(send, control):
    await control.configure(pair_burst=1)
    assert isinstance(await send(), Accepted)
    assert await send() == Throttled("contact")
    await control.fault("cloud_error", code=130429)
    assert await send(instance="other") == Throttled("account")


async def test_a_status_names_the_claim_of_a_send_whose_answer_was_lost(gateway, send, control):
    async with signed_hook(gateway, control) as hook:
        await control.fault("reset", sent=True)
        assert isinstance(await send(claim_id="claim-1"), Unknown)
        status = await hook.next()
    [call] = await control.received()
    assert (status.gateway_id, status.status) == (call.gateway_id, "sent")
    assert status.claim_id == "claim-1"


async def test_a_closed_window_comes_in_a_status_or_in_the_answer(gateway, send, control):
    await control.close_window("shop", ANA)
    async with signed_hook(gateway, control) as hook:
        assert isinstance(await send(), Accepted)
        status = await hook.next()
    await control.configure(window_error="answer")
    assert (status.status, status.failure.code) == ("error", "window_closed")
    assert await send() == status.failure


async def test_a_foreign_number_keeps_its_country_and_a_user_id_needs_no_number(send, control):
    await control.open_window("shop", "351912345678")
    await send(address="351912345678@s.whatsapp.net")
    await send(address=f"{user_id_of(ANA)}@user")
    abroad, by_id = await control.received()
    assert abroad.jid == "351912345678@s.whatsapp.net"
    assert (by_id.user_id, by_id.jid) == (user_id_of(ANA), f"{ANA}@s.whatsapp.net")


async def test_what_the_cloud_api_cannot_take_is_refused_without_a_call(media, send, control):
    for fields, code in (
        ({"address": "120363000000000001@g.us"}, "unsupported"),
        ({"address": "100001234567890@lid"}, "unsupported"),
        ({"text": "x" * 4097}, "unsupported"),
        ({**IMAGE, "text": "x" * 1025}, "unsupported"),
        ({"form": "image", "upload": PNG + bytes(5 * 2**20)}, "media_unavailable"),
        ({"form": "image", "upload": b"GIF89a", "mime_type": "image/png"}, "media_unavailable"),
        ({"form": "audio", "upload": b"RIFF\0\0\0\0WAVEfmt "}, "media_unavailable"),
    ):
        assert (await send(**fields)).code == code
    assert (await control.calls(), media) == ([], {})
    assert isinstance(await send(text="😀" * 4096), Accepted)


async def test_a_file_goes_under_the_type_that_meta_knows_it_by(send, control):
    recording = m4a(index_first=False)
    files = [
        ("image", PNG, "image/jpeg", "image/png", False),
        ("audio", OPUS, "audio/ogg; codecs=opus", "audio/ogg", True),
        ("audio", recording, "audio/x-m4a", "audio/mp4", False),
        ("audio", recording.replace(b"M4A ", b"mp42"), None, "audio/mp4", False),
        ("video", recording.replace(b"M4A ", b"mp42"), None, "video/mp4", False),
        ("document", PDF, "application/octet-stream", "application/pdf", False),
        ("document", PDF, "no\r\ntype", "application/pdf", False),
        ("document", b"a,b\n", "text/csv", "text/plain", False),
    ]
    for form, content, declared, *_ in files:
        await send(form=form, text="", upload=content, mime_type=declared, file_name="a")
    received = [(it.media.mime_type, it.media.is_voice_note) for it in await control.received()]
    assert received == [it[3:] for it in files]


async def test_a_document_that_meta_does_not_take_fails_for_its_file(send):
    outcome = await send(form="document", upload=b"PK\3\4", mime_type="application/zip")
    assert outcome.code == "media_unavailable"


async def test_messages_that_share_a_file_share_one_upload_for_each_number(media, send):
    outcomes = await asyncio.gather(*(send(**IMAGE) for _ in range(10)))
    assert {type(it) for it in outcomes} == {Accepted}
    assert len(media) == 1
    await send(instance="other", **IMAGE)
    assert len(media) == 2


async def test_only_so_many_uploads_are_kept_and_only_so_long(media, send, monkeypatch):
    monkeypatch.setattr(uploads, "_MOST_KEPT", 2)
    for last in b"abacab":
        await send(form="image", upload=PNG + bytes([last]))
    assert len(media) == 4  # Only "b" had been pushed out.

    monkeypatch.setattr(uploads, "_KEEP_SECONDS", 0)
    await send(**IMAGE)
    await send(**IMAGE)
    assert len(media) == 6


async def test_an_upload_that_meta_has_lost_is_made_again_by_the_next_attempt(media, send):
    await send(**IMAGE)
    media.clear()
    assert isinstance(await send(**IMAGE), TryLater)
    assert isinstance(await send(**IMAGE), Accepted)


async def test_a_refusal_after_a_new_upload_is_final(send, control):
    await control.fault("cloud_error", code=100)
    assert isinstance(await send(**IMAGE), Refused)


async def test_an_upload_that_outlasts_its_claim_serves_the_next(media, send, control):
    async def read(start, size):
        await eventually(lambda: time.monotonic() > too_late, interval=0.01)
        return PNG[start : start + size]

    slow, too_late = FileToSend(len(PNG), read, "digest"), time.monotonic() + 0.3
    assert await send(form="image", upload=slow, start_in=0.2) == NotCalled()
    assert (await control.calls(), len(media)) == ([], 1)
    assert isinstance(await send(form="image", upload=slow), Accepted)
    assert len(media) == 1


async def test_a_stalled_upload_reads_little_ahead_and_has_sent_nothing(send):
    reads, done = [], asyncio.Event()

    async def read(start, size):
        reads.append(start)
        return bytes(size)

    async def never_read(request):
        await done.wait()
        return web.Response()

    file = FileToSend(256 * UPLOAD_STEP, read, "digest")
    async with cloud_served_by(never_read) as client:
        outcome = await send(via=client, form="document", upload=file, timeout=0.5)
        done.set()
    assert isinstance(outcome, TryLater)
    assert 1 < len(reads) < 64  # The sockets' own buffers take a few megabytes.


async def test_the_turn_is_awaited_after_the_upload_and_before_the_call(media, send, control):
    seen = []

    async def wait_turn():
        seen.append((len(media), await control.calls()))

    assert isinstance(await send(wait_turn=wait_turn, **IMAGE), Accepted)
    assert seen == [(1, [])]


async def test_a_turn_that_comes_too_late_or_never_makes_no_call(send, control):
    assert await send(wait_turn=lambda: asyncio.sleep(0.1), start_in=0.05) == NotCalled()
    assert await send(wait_turn=asyncio.Event().wait, timeout=0.05) == NotCalled()
    assert await control.calls() == []


async def test_400_calls_can_be_in_flight(send):
    all_there = asyncio.Barrier(400)

    async def answer_together(request):
        await all_there.wait()
        return accepted()

    async with cloud_served_by(answer_together) as client:
        outcomes = await asyncio.gather(*(send(via=client) for _ in range(400)))
    assert set(outcomes) == {Accepted("wamid.A")}
