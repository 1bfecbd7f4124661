from datetime import timedelta

from tests.campaigns.queues import when
from tests.support.files import OGG, PDF, encoded
from tests.support.tenant import data, fresh_number, in_seconds, refusal


def edit(queue, job, **changes):
    return queue.api.patch(f"/whatsapp/queue/{job['id']}", json=changes)


async def test_a_waiting_job_takes_a_new_text_time_and_expiry(queue):
    job = await queue.tenant.enqueue("old", send_at=in_seconds(3600), expires_at=in_seconds(4000))
    assert refusal(await edit(queue, job, send_at=in_seconds(5000))) == (400, "invalidDate")
    assert (await edit(queue, job)).json()["reason"] == "nothingToChange"
    edited = data(await edit(queue, job, send_at=(later := in_seconds(5000)), expires_at=None))
    assert (when(edited["scheduled_at"]), edited["expires_at"]) == (when(later), None)
    stranger = queue.tenant.client("stranger")
    assert refusal(await stranger.patch(f"/whatsapp/queue/{job['id']}", json={"message": "x"})) == (
        404,
        "notPending",
    )

    command = {"userId": "agent", "id": job["id"], "message": "new", "send_at": in_seconds(-5)}
    await queue.tenant.command("EditMessage", command)
    assert await queue.texts(1) == ["new"]
    assert refusal(await edit(queue, job, message="too late")) == (404, "notPending")


async def test_a_row_of_a_campaign_changes_alone_and_a_due_job_keeps_its_place(queue):
    await queue.pause()
    await queue.campaign(3)
    first, second, _ = await queue.jobs()
    data(await edit(queue, first, message="{{n}} for you", send_at=in_seconds(-5)))
    data(await edit(queue, second, send_at=in_seconds(1)))
    await queue.resume()
    assert await queue.texts(3) == ["{{n}} for you", "Offer 3", "Offer 2"]


async def test_an_edit_that_is_applied_late_still_puts_a_job_behind_earlier_ones(queue):
    await queue.pause()
    first, second = await queue.tenant.enqueue("first"), await queue.tenant.enqueue("second")
    asked_for = when(second["created_at"]) + timedelta(milliseconds=1)
    data(await edit(queue, first, send_at=asked_for.isoformat()))
    await queue.resume()
    assert await queue.texts(2) == ["second", "first"]


async def test_a_caption_can_change_and_audio_has_no_text(queue):
    await queue.pause()
    to = {"number": fresh_number()}
    file = await queue.post("/whatsapp/send-media", media=encoded(PDF), media_type="document", **to)
    voice = await queue.post("/whatsapp/send-audio", audio=encoded(OGG), **to)
    data(await edit(queue, file, message="Your invoice"))
    assert (await edit(queue, voice, message="Hi")).json()["reason"] == "hasNoText"
    await queue.resume()
    call = (await queue.received(2))[0]
    assert (call.text, call.media.size) == ("Your invoice", len(PDF))


async def test_a_series_is_not_moved_to_a_time_that_has_passed(queue):
    job = await queue.tenant.enqueue(send_at=in_seconds(3600), recurrence={"every": "day"})
    assert refusal(await edit(queue, job, send_at=in_seconds(-60))) == (400, "dateInPast")
