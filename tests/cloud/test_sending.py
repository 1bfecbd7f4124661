import asyncio
from collections import defaultdict
from itertools import pairwise

import pytest

from tests.queue.steps import arrivals, campaign, get, post, until
from tests.support.cloud import send_template, template
from tests.support.files import OGG, PDF, encoded
from tests.support.tenant import data, fresh_number, refusal
from tests.support.waiting import eventually


async def test_texts_files_voice_notes_and_quotes_arrive(tenant, gateway, cloud):
    account, number = await cloud.account(), await cloud.contact()
    await tenant.enqueue("Hello", number=number)
    document = {"media": encoded(PDF), "media_type": "document", "file_name": "a.pdf"}
    await post(tenant, "send-media", number=number, caption="Yours", **document)
    await post(tenant, "send-audio", number=number, audio=encoded(OGG))
    text, file, voice = await arrivals(gateway, account, 3)
    assert (text.text, file.text, file.media.file_name) == ("Hello", "Yours", "a.pdf")
    assert (file.media.size, voice.media.size) == (len(PDF), len(OGG))

    ticket = await tenant.ticket(account, number=number)
    await tenant.schedule(ticket, "First", signature=False)

    async def posted():
        return data(await tenant.api.get(f"/tickets/{ticket.id}/messages"))["results"]

    (first,) = await eventually(posted)
    await tenant.schedule(ticket, "Second", signature=False, parentId=first["_id"])
    quoted, quoting = (await arrivals(gateway, account, 5))[3:]
    assert (quoting.text, quoting.quoted_id) == ("Second", quoted.gateway_id)


async def test_receipts_are_recorded_and_the_job_shows_metas_id(tenant, gateway, cloud):
    account = await cloud.account()
    job = data(await send_template(tenant))
    (call,) = await arrivals(gateway, account, 1)
    await gateway.receipt(account.instance, call.gateway_id, "READ")

    async def is_read():
        found = await get(tenant, f"queue/{job['id']}")
        return found["read_at"] and found["delivered_at"] and found

    assert (await eventually(is_read))["gateway_message_id"] == call.gateway_id


async def test_calls_overlap_within_the_rate_and_never_for_one_contact(tenant, gateway, cloud):
    account = await cloud.account(messages_per_second=25)
    await gateway.fault("slow", account.instance, times=None, seconds=0.3)
    numbers = [await cloud.contact() for _ in range(20)]
    rows = [{"number": numbers[n // 2 % 20], "n": str(n)} for n in range(80)]
    await post(tenant, "campaigns", name="Sale", message="{{n}}", recipients=rows)
    calls = sorted(await arrivals(gateway, account, 80), key=lambda it: it.began_at)

    assert len(calls) == 80
    assert any(later.began_at < it.ended_at for it, later in pairwise(calls))
    # The simulator stamps a call when it reads it, which a busy machine can delay.
    assert min(b.began_at - a.began_at for a, b in zip(calls, calls[25:], strict=False)) > 0.8
    by_contact = defaultdict(list)
    for call in calls:
        by_contact[call.number].append(call)
    for its in by_contact.values():
        assert all(int(a.text) < int(b.text) and a.ended_at <= b.began_at for a, b in pairwise(its))


async def test_calls_under_way_count_towards_the_daily_cap(tenant, gateway, cloud):
    account = await cloud.account(daily_cap=3)
    await gateway.fault("slow", account.instance, times=None, seconds=0.5)
    id = (await campaign(tenant, 20, message=None, template=template("follow_up")))["id"]
    await until(tenant, f"campaigns/{id}", sent=3, processing=0, blocked_by="cap")
    assert len(await gateway.calls(account.instance)) == 3


async def test_a_gap_means_one_call_at_a_time(tenant, gateway, cloud):
    account = await cloud.account(whatsapp_delay_min=0.1, whatsapp_delay_max=0.1)
    await gateway.fault("slow", account.instance, times=None, seconds=0.2)
    await asyncio.gather(*(send_template(tenant) for _ in range(4)))
    calls = await arrivals(gateway, account, 4)
    assert all(later.began_at - it.ended_at >= 0.09 for it, later in pairwise(calls))


async def test_after_a_pause_only_the_calls_under_way_finish(tenant, gateway, cloud):
    account = await cloud.account(messages_per_second=10)
    await gateway.fault("slow", account.instance, times=None, seconds=1)
    await campaign(tenant, 100, message=None, template=template("follow_up"))
    await arrivals(gateway, account, 5)
    paused = await post(tenant, "queue/pause")
    assert 1 < paused["processing"] <= 50
    done = await until(tenant, "queue/stats", processing=0, failed=0)
    assert paused["sent"] < done["sent"] <= 100 - paused["paused"]
    assert len(await gateway.calls(account.instance)) == done["sent"]


@pytest.mark.parametrize("fault", ["hang", "reset", "proxy"])
async def test_the_claims_id_in_a_status_settles_a_call_with_no_answer(
    tenant, gateway, cloud, fault
):
    account = await cloud.account()
    await gateway.fault(fault, account.instance, sent=True)
    job = data(await send_template(tenant))
    await until(tenant, f"queue/{job['id']}", status="sent", unconfirmed=False, attempts=1)
    assert len(await gateway.calls(account.instance)) == 1


async def test_a_call_with_no_answer_and_no_status_is_never_repeated(tenant, gateway, cloud):
    account = await cloud.account()
    await gateway.fault("reset", account.instance)
    lost = data(await send_template(tenant))
    await until(tenant, f"queue/{lost['id']}", status="failed", unconfirmed=True)
    other = data(await send_template(tenant))
    await until(tenant, f"queue/{other['id']}", status="sent")
    assert len(await gateway.calls(account.instance)) == 2


@pytest.mark.parametrize("later", [False, True], ids=["answer", "status"])
class TestErrors:
    @pytest.mark.parametrize(
        ("code", "error"), [(131026, "not_on_whatsapp"), (131049, "marketing_limit")]
    )
    async def test_a_final_one_fails_the_job(self, tenant, gateway, cloud, later, code, error):
        account = await cloud.account()
        await gateway.fault("cloud_error", account.instance, code=code, later=later)
        job = data(await send_template(tenant))
        await until(tenant, f"queue/{job['id']}", status="failed", error_code=error, attempts=1)
        await until(tenant, "queue/stats", sent=0, failed=1, queue_paused=False)

    @pytest.mark.parametrize(("code", "wait"), [(130429, 2), (131056, 1)])
    async def test_a_limit_is_waited_out_and_uses_no_attempt(
        self, tenant, gateway, cloud, later, code, wait
    ):
        account = await cloud.account()
        await gateway.fault("cloud_error", account.instance, code=code, later=later)
        job = data(await send_template(tenant))
        await arrivals(gateway, account, 1)
        await until(tenant, f"queue/{job['id']}", status="sent", attempts=1)
        refused, sent = await gateway.calls(account.instance)
        assert sent.began_at - refused.began_at >= wait

    async def test_a_restriction_holds_the_queue_and_keeps_the_job(
        self, tenant, gateway, cloud, later
    ):
        account, events = await cloud.account(), await tenant.events()
        await gateway.fault("cloud_error", account.instance, code=131031, later=later)
        job = data(await send_template(tenant))
        await events.wait_for("ConnectionLost", data={"cause": "restricted"})
        await until(tenant, f"queue/{job['id']}", status="paused", attempts=0)
        await post(tenant, "queue/resume")
        await until(tenant, f"queue/{job['id']}", status="sent")
        assert len(await gateway.received(account.instance)) == 1

    async def test_stopped_marketing_is_an_opt_out(self, tenant, gateway, cloud, later):
        account, number = await cloud.account(), fresh_number()
        await gateway.fault("cloud_error", account.instance, code=131050, later=later)
        job = data(await send_template(tenant, number=number))
        await until(tenant, f"queue/{job['id']}", status="failed", error_code="opted_out")
        (listed,) = (await get(tenant, "opt-outs"))["results"]
        assert (listed["number"], listed["source"]) == (number, "whatsapp")


async def test_what_the_cloud_api_cannot_take_is_refused_at_intake(tenant, cloud):
    await cloud.account()
    picture = {"media": "https://example.com/a.png", "media_type": "image"}
    for path, body, field, most in (
        ("send-message", {"message": "x" * 4097}, "message", 4096),
        ("send-media", {"caption": "x" * 1025, **picture}, "caption", 1024),
    ):
        answer = await tenant.api.post(f"/whatsapp/{path}", json={"number": fresh_number(), **body})
        assert refusal(answer) == (400, "invalidRequest")
        assert answer.json()["params"] == {"field": field, "most": most}
    rows = [{"number": fresh_number(), "x": "x" * size} for size in (4096, 4097)]
    report = await post(tenant, "campaigns", name="n", message="{{x}}", recipients=rows)
    assert [(it["row"], it["reason"]) for it in report["rejected"]] == [(2, "textTooLong")]
