import asyncio
from datetime import timedelta
from hashlib import sha256

import pytest

from recado.contracts.campaigns import CampaignOptions
from recado.domain.campaigns.recipients import Recipient
from recado.domain.context import Cause
from recado.domain.policy import SendPolicy
from recado.domain.refusal import Refusal
from recado.sheets.checked_rows import CheckedRows
from recado.sheets.list_cells import ListCells
from recado.store.database import Database
from recado.usecases.campaigns.intake import Intake
from recado.usecases.gateways.templates import TemplateLists
from recado.usecases.media.intake import Attachment
from recado.usecases.plumbing.core import Core
from tests.campaigns.queues import CAMPAIGNS, when
from tests.support.tenant import NOT_SUPERVISING, data, fresh_number, in_seconds, refusal

FILE = "phone,name\n11999990001,Ana\n11999990002,Bia\nnone,Caio\n11999990004,Dora\n"
PICTURE = b"\x89PNG\r\n\x1a\n" + bytes(range(256))


async def test_a_json_campaign_is_marketing_and_leaves_in_the_order_of_its_rows(queue):
    report = await queue.campaign([fresh_number(), "12", fresh_number()])
    [rejected] = report["rejected"]
    assert (report["accepted"], rejected["row"], rejected["number"]) == (2, 2, "12")
    await queue.progress(report, status="finished", sent=2, total=2, expected_finish=None)
    assert await queue.texts(2) == ["Offer 1", "Offer 3"]
    jobs = await queue.jobs(campaign_id=report["id"])
    assert [job["kind"] for job in jobs] == ["marketing"] * 2


async def test_a_dry_run_stores_nothing_and_gives_the_real_report(queue):
    await queue.pace(10)
    start = in_seconds(3600)
    answer = await queue.upload(FILE, "Hi {{name}}", dry_run="true", send_at=start)
    dry = data(answer)
    assert (answer.status_code, dry["id"]) == (200, None)
    assert [it["message"] for it in dry["samples"]] == ["Hi Ana", "Hi Bia", "Hi Dora"]
    assert when(dry["expected_finish"]) == when(start) + timedelta(seconds=20)
    assert (await queue.stats())["total"] == (await queue.get(CAMPAIGNS))["meta"]["total"] == 0

    answer = await queue.upload(FILE, "Hi {{name}}", send_at=start)
    assert answer.status_code == 201
    assert data(answer) | {"id": None, "dry_run": True} == dry
    await queue.progress(data(answer), status="scheduled", expected_finish=dry["expected_finish"])
    times = [when(job["scheduled_at"]) - when(start) for job in await queue.jobs()]
    assert [it.total_seconds() for it in times] == [0, 10, 20]


async def test_repeats_of_an_upload_make_one_campaign_even_at_the_same_time(queue):
    answers = await asyncio.gather(*(queue.upload(FILE, key="k") for _ in range(4)))
    answers.append(await queue.upload(FILE, key="k"))
    assert {(it.status_code, it.text) for it in answers} == {(201, answers[0].text)}
    other_file = await queue.upload(FILE + "11999990005,Eli\n", key="k")
    assert refusal(other_file) == (409, "idempotencyConflict")
    await queue.stats(sent=3, total=3)
    assert len(await queue.jobs()) == len(await queue.settled()) == 3


async def test_a_dry_run_does_not_use_up_its_idempotency_key(queue):
    data(await queue.upload(FILE, key="k", dry_run="true"))
    await queue.progress(data(await queue.upload(FILE, key="k")), sent=3)


async def test_an_attached_picture_goes_to_everyone_with_their_own_caption(queue):
    data(await queue.upload(FILE, "Hi {{name}}", media=("offer.png", PICTURE, "image/png")))
    calls = await queue.received(3)
    assert [call.text for call in calls] == ["Hi Ana", "Hi Bia", "Hi Dora"]
    assert {(call.type, call.media.sha256) for call in calls} == {
        ("image", sha256(PICTURE).hexdigest())
    }


async def test_a_document_keeps_its_name_and_needs_no_caption(queue):
    data(await queue.upload(FILE, "", media=("preços.pdf", b"%PDF-1.7", "application/pdf")))
    assert {call.media.file_name for call in await queue.received(3)} == {"preços.pdf"}


@pytest.mark.parametrize(
    ("fields", "code"),
    [
        ({"send_at": "2030-01-05"}, "invalidDate"),
        ({"expires_at": "2020-01-05T09:00"}, "invalidDate"),
        ({"kind": "spam"}, "invalidRequest"),
        ({"country": "Brasil"}, "invalidRequest"),
        ({"dry_run": "maybe"}, "invalidRequest"),
        ({"dryRun": "true"}, "invalidRequest"),
        ({"number_column": "Celular"}, "invalidRequest"),
    ],
)
async def test_a_bad_option_refuses_the_whole_campaign(queue, fields, code):
    assert refusal(await queue.upload(FILE, **fields)) == (400, code)
    assert (await queue.stats())["total"] == 0


async def test_a_list_with_no_good_row_makes_no_campaign(queue):
    report = await queue.campaign(["12", "34"])
    assert (report["id"], report["accepted"], len(report["rejected"])) == (None, 0, 2)
    assert (await queue.get(CAMPAIGNS))["results"] == []


async def test_a_campaign_is_one_frame_on_the_socket_not_one_for_each_row(queue):
    socket = await queue.tenant.listen()
    await queue.campaign(20, send_at=in_seconds(3600))
    last = await queue.tenant.enqueue()
    await socket.wait_for("whatsapp_job_updated", id=last["id"])
    assert len(socket.named("whatsapp_queue_changed")) == 1
    assert {it["data"]["id"] for it in socket.named("whatsapp_job_updated")} == {last["id"]}


async def test_nobody_else_sees_or_changes_a_campaign(queue, stack, make_tenant):
    campaign = await queue.campaign(2, send_at=in_seconds(3600))
    stranger = await make_tenant(stack)
    await stranger.account()
    await queue.tenant.account("other", owner="colleague")
    path = f"{CAMPAIGNS}/{campaign['id']}"
    for client in (stranger.api, queue.tenant.client("colleague", NOT_SUPERVISING)):
        assert data(await client.get(CAMPAIGNS))["results"] == []
        answers = [await client.get(path), await client.get(f"{path}/results.csv")]
        for action in ("pause", "resume", "cancel", "retry"):
            answers.append(await client.post(f"{path}/{action}"))
        assert set(map(refusal, answers)) == {(404, "notFound")}
    await queue.progress(campaign, status="scheduled", pending=2)


async def test_a_nul_in_a_recipients_value_is_refused(queue):
    recipients = [{"number": fresh_number(), "name": "a\x00b"}]
    body = {"name": "Offers", "message": "Hi {{name}}", "recipients": recipients}
    assert refusal(await queue.api.post(CAMPAIGNS, json=body)) == (400, "invalidRequest")
    await queue.stats(total=0)


async def test_a_series_is_refused_if_the_zone_goes_while_its_rows_are_read(queue, stack, tmp_path):
    async def read(*_):
        rows = CheckedRows(tmp_path / "rows", ListCells(tmp_path / "cells"))
        rows.write([Recipient(1, "5511999990001@s.whatsapp.net", "Hello")])
        return rows

    options = CampaignOptions(name="Bills", message="Hello", recurrence={"every": "month"})
    async with Database(stack.database_url, name="test", pool_size=1) as database:
        core = Core(database, SendPolicy())
        intake = Intake(core, queue.tenant.id, "agent", options, Attachment(), Cause())
        await intake.check(None, read, TemplateLists(core, gateways=None))
        await queue.tenant.configure(timezone=None)
        with pytest.raises(Refusal, match="timezoneRequired"):
            await intake.store(None)
    assert await queue.jobs() == (await queue.get(CAMPAIGNS))["results"] == []


async def test_thousands_of_rejected_rows_come_whole_again_for_a_repeat(queue):
    file = "phone\n11999990001\n" + "".join(f"{n}\n" for n in range(3000))
    first = data(await queue.upload(file, key="many"))
    assert [it["row"] for it in first["rejected"]] == list(range(3, 3003))
    assert data(await queue.upload(file, key="many")) == first
    assert await queue.get("/answers/many") == {"data": first, "error": None}
