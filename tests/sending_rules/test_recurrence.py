import json
from calendar import monthrange
from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo

import pytest

from recado.contracts.calendar import WEEKDAYS
from tests.campaigns.queues import when
from tests.support.tenant import data, fresh_number, in_seconds, refusal
from tests.support.topics import command
from tests.support.waiting import eventually

DAILY = {"every": "day"}
DAY = timedelta(days=1)


async def next_job(queue, **first):
    await queue.job(await queue.tenant.enqueue(**first), status="sent")
    [waiting] = await queue.jobs(status="pending")
    return waiting


async def pending_scheduled(queue):
    return (await queue.get("/scheduled-messages/mine", status="pending"))["results"]


async def test_three_missed_days_yield_one_message_and_the_series_keeps_its_time(queue):
    first = when(in_seconds(-60)) - 3 * DAY
    waiting = await next_job(queue, send_at=first.isoformat(), recurrence=DAILY)
    assert when(waiting["scheduled_at"]) == first + 4 * DAY
    assert await queue.settled() == ["Hello"]


@pytest.mark.parametrize("zone", ["America/Santiago", "Europe/Madrid"])
@pytest.mark.parametrize("month", ["01", "07"])
async def test_nine_in_the_morning_stays_nine_whichever_season_it_began_in(queue, zone, month):
    await queue.tenant.configure(timezone=zone)
    waiting = await next_job(queue, send_at=f"2024-{month}-15T09:00", recurrence=DAILY)
    assert when(waiting["scheduled_at"]).astimezone(ZoneInfo(zone)).time() == time(9)


async def test_the_31st_means_the_last_day_of_each_month(queue):
    waiting = await next_job(queue, send_at="2024-01-31T09:00", recurrence={"every": "month"})
    at = when(waiting["scheduled_at"])
    assert (at.day, at.time()) == (monthrange(at.year, at.month)[1], time(12))
    assert timedelta(0) < at - datetime.now(UTC) <= 31 * DAY


async def test_a_weekly_series_goes_on_its_weekdays(queue):
    first = when(in_seconds(-60)).astimezone(ZoneInfo("America/Sao_Paulo"))
    weekly = {"every": "week", "weekdays": [WEEKDAYS[(first + n * DAY).weekday()] for n in (0, 3)]}
    waiting = await next_job(queue, send_at=first.isoformat(), recurrence=weekly)
    assert when(waiting["scheduled_at"]) == first + 3 * DAY


async def test_a_series_stops_at_its_count_or_its_until(queue):
    # The first time is just under a day ago, so the second falls due while the test runs.
    first = (when(in_seconds(4)) - DAY).isoformat()
    await queue.tenant.enqueue("twice", send_at=first, recurrence=DAILY | {"count": 2})
    await queue.tenant.enqueue("until", send_at=first, recurrence=DAILY | {"until": in_seconds(60)})
    await queue.tenant.enqueue("once", send_at=first, recurrence=DAILY | {"count": 1})
    await queue.stats(sent=5, total=5)
    assert await queue.texts(5) == ["twice", "until", "once", "twice", "until"]


async def test_cancelling_the_pending_occurrence_ends_the_series(queue):
    waiting = await next_job(queue, recurrence=DAILY)
    data(await queue.api.delete(f"/whatsapp/queue/{waiting['id']}"))
    await queue.stats(sent=1, cancelled=1, total=2)


async def test_an_occurrence_that_fails_or_expires_does_not_end_the_series(queue, gateway):
    await gateway.fault("reset", queue.instance)
    await queue.job(await queue.tenant.enqueue("failed", recurrence=DAILY), status="failed")
    await queue.pause()
    expiring = await queue.tenant.enqueue("expired", recurrence=DAILY, expires_at=in_seconds(1.5))
    await queue.job(expiring, cancel_reason="expired")
    waiting = await queue.jobs(status="paused")
    assert [job["message"] for job in waiting] == ["failed", "expired"]
    assert when(waiting[1]["scheduled_at"]) < when(waiting[1]["expires_at"])


async def test_retrying_a_failed_occurrence_does_not_fork_the_series(queue, gateway):
    await gateway.fault("reset", queue.instance)
    job = await queue.job(await queue.tenant.enqueue(recurrence=DAILY), status="failed")
    await queue.post(f"/whatsapp/queue/{job['id']}/retry")
    await queue.stats(sent=1, pending=1, total=2)


@pytest.mark.parametrize("message_type", ["chat", "note"])
async def test_a_late_read_command_sends_once_and_schedules_the_next(queue, message_type):
    tenant = queue.tenant
    socket, ticket = await tenant.listen(), await tenant.ticket(queue.account)
    first = when(in_seconds(-60)) - 3 * DAY
    fields = {"userId": "agent", "id": "first", "ticketId": ticket.id, "body": "Hello"}
    fields |= {"messageType": message_type, "scheduledAt": first.isoformat(), "recurrence": DAILY}
    late = json.dumps(command(tenant.id, "ScheduleMessage", fields)).encode()
    await tenant.publish(late, timestamp_ms=int(first.timestamp() - 60) * 1000)
    await socket.wait_for("scheduled_message_sent", id="first")
    [waiting] = await pending_scheduled(queue)
    assert (when(waiting["scheduledAt"]), waiting["seriesId"]) == (first + 4 * DAY, "first")
    await socket.wait_for("scheduled_message_created", item={"_id": waiting["_id"]})
    assert (await queue.get(f"/tickets/{ticket.id}/messages"))["meta"]["total"] == 1

    await tenant.command("CancelMessage", {"userId": "agent", "id": waiting["_id"]})
    await queue.scheduled(waiting, status="cancelled")
    assert await pending_scheduled(queue) == []


async def test_moving_the_first_occurrence_moves_the_series(queue):
    ticket = await queue.tenant.ticket()
    note = await queue.tenant.schedule(ticket, after=3600, recurrence=DAILY)
    moved = {"scheduledAt": in_seconds(1.5), "body": "Edited"}
    data(await queue.api.patch(f"/scheduled-messages/update/{note['_id']}", json=moved))
    await queue.scheduled(note, status="sent")
    [waiting] = await pending_scheduled(queue)
    assert waiting["body"] == "Edited"
    assert when(waiting["scheduledAt"]) == when(moved["scheduledAt"]) + DAY


@pytest.mark.parametrize("slip", [{"times": 3}, {"weekday": "mon"}, {"days": ["mon"]}], ids=str)
async def test_a_rule_with_an_unknown_field_is_refused_not_repeated_for_ever(queue, slip):
    job = {"number": fresh_number(), "message": "Hello", "recurrence": {"every": "week"} | slip}
    answer = await queue.api.post("/whatsapp/send-message", json=job)
    assert refusal(answer) == (400, "invalidRequest")


async def test_an_expiry_at_the_end_of_time_does_not_stop_the_account(queue):
    rule = {"every": "year", "interval": 1000}
    waiting = await next_job(queue, recurrence=rule, expires_at="9000-12-31T00:00Z")
    assert when(waiting["expires_at"]).year == 9999


async def test_a_series_read_after_its_first_expiry_keeps_its_lifetime(queue):
    published = datetime.now(UTC).replace(microsecond=0) - timedelta(minutes=15)
    expiry = published + timedelta(minutes=10)
    fields = {"userId": "agent", "number": fresh_number(), "message": "Hi", "recurrence": DAILY}
    late = command(queue.tenant.id, "EnqueueMessage", fields | {"expires_at": expiry.isoformat()})
    stamp = int(published.timestamp() * 1000)
    await queue.tenant.publish(json.dumps(late).encode(), timestamp_ms=stamp)

    await queue.stats(cancelled=1, pending=1)
    [waiting] = await queue.jobs(status="pending")
    assert when(waiting["scheduled_at"]) == published + DAY
    assert when(waiting["expires_at"]) == expiry + DAY


async def test_a_campaigns_retry_does_not_make_up_for_failed_occurrences(queue, gateway):
    number = fresh_number()
    await gateway.not_on_whatsapp(number)
    campaign = await queue.campaign([number], recurrence=DAILY)
    await queue.progress(campaign, failed=1, pending=1)
    assert (await queue.act(campaign, "retry"))["retried"] == 0


async def test_a_series_is_ended_through_an_occurrence_that_has_left(queue):
    number = fresh_number()
    first = await queue.tenant.enqueue(number=number, recurrence=DAILY)
    await queue.job(first, status="sent")
    other = await queue.tenant.enqueue(number=number, recurrence=DAILY, send_at=in_seconds(3600))
    path = f"/whatsapp/queue/{first['id']}"
    assert refusal(await queue.api.delete(path)) == (404, "notPending")
    colleague = queue.tenant.client("colleague")
    assert refusal(await colleague.delete(f"{path}?series=true")) == (404, "notPending")

    assert data(await queue.api.delete(f"{path}?series=true"))["status"] == "sent"

    assert [it["id"] for it in await queue.jobs(status="pending")] == [other["id"]]
    [ended] = await queue.jobs(status="cancelled")
    assert (ended["series_id"], ended["cancel_reason"]) == (first["id"], "agent")


async def test_a_series_that_is_ended_during_a_send_makes_no_next_occurrence(queue):
    await queue.gateway.fault("slow", queue.instance, seconds=1.5)
    ticket = await queue.tenant.ticket(queue.account)
    chat = await queue.tenant.schedule(ticket, after=1, recurrence=DAILY)
    await queue.scheduled(chat, status="processing")

    await queue.tenant.command(
        "CancelMessage", {"userId": "agent", "id": chat["_id"], "series": True}
    )

    await queue.scheduled(chat, status="sent")

    async def has_ended():
        return not await pending_scheduled(queue)

    await eventually(has_ended)
