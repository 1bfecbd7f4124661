import asyncio
from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest

from tests.scheduled.steps import HOUR, cancel, create, on_ticket, reread, seconds_of, update
from tests.support.inbox import includes
from tests.support.tenant import Ticket, data, in_seconds, refusal


async def test_the_record_has_every_field(tenant):
    user = {"username": "ana", "firstName": "Ana", "lastName": "Luz", "sendType": "user"}
    data(await tenant.api.put("/users/agent", json=user))
    ticket = await tenant.ticket(contactId="contact-1")
    due = (datetime.now(UTC) + timedelta(days=2)).replace(microsecond=0)

    answer = await create(tenant.api, ticket, scheduledAt=due.isoformat(), parentId="p1")

    assert answer.status_code == 201
    record = data(answer)
    expected = {
        "tenantId": tenant.id,
        "ticketId": ticket.id,
        "contactIdSnapshot": "contact-1",
        "authorUserId": "agent",
        "authorNameSnapshot": "Ana Luz",
        "authorSendType": "user",
        "messageType": "chat",
        "body": "Hello",
        "signature": True,
        "parentId": "p1",
        "timezoneSnapshot": "America/Sao_Paulo",
        "status": "pending",
        "unconfirmed": False,
        "attemptCount": 0,
        "queueJobId": record["_id"],
    } | dict.fromkeys(
        ["mediaId", "cancelReason", "claimedAt", "sentMessageId", "sentAt", "lastError"]
    )
    assert {name: record[name] for name in expected} == expected
    assert seconds_of(record["scheduledAt"]) == due.timestamp()
    assert seconds_of(record["createdAt"]) == seconds_of(record["updatedAt"])
    assert await reread(tenant.api, record) == record


async def test_the_author_is_named_by_the_directory_then_the_token_then_the_id(tenant):
    ticket = await tenant.ticket()
    data(await tenant.api.put("/users/listed", json={"username": "bia"}))
    clients = [
        tenant.client("listed", name="Ignored"),
        tenant.client("named", name="Caio"),
        tenant.client("bare"),
    ]
    names = [data(await create(it, ticket))["authorNameSnapshot"] for it in clients]
    assert names == ["bia", "Caio", "bare"]


async def test_refusals_come_in_their_order(tenant):
    """The request breaks every rule, and each step mends only the one that was reported."""
    rules = {"enabled": False, "allowNotes": False, "minLeadTimeMinutes": 5, "maxHorizonDays": 2}
    await tenant.configure(
        scheduledMessages=rules | {"maxPendingPerTicket": 0, "maxPendingPerAgent": 0}
    )
    ticket = Ticket("later", None)

    async def refused(time):
        return refusal(await create(tenant.api, ticket, messageType="note", scheduledAt=time))

    assert await refused("soon") == (403, "featureDisabled")
    await tenant.configure(scheduledMessages={"enabled": True})
    assert await refused("soon") == (400, "notesNotAllowed")
    await tenant.configure(scheduledMessages={"allowNotes": True})
    assert await refused("soon") == (400, "invalidDate")
    assert await refused(in_seconds(-1)) == (400, "dateInPast")
    assert await refused(in_seconds(290)) == (400, "leadTimeTooShort")
    assert await refused(in_seconds(49 * HOUR)) == (400, "beyondHorizon")
    assert await refused(in_seconds(HOUR)) == (404, "ticketNotFound")
    await tenant.ticket(id=ticket.id)
    assert await refused(in_seconds(HOUR)) == (400, "ticketLimitReached")
    await tenant.configure(scheduledMessages={"maxPendingPerTicket": 1})
    assert await refused(in_seconds(HOUR)) == (400, "agentLimitReached")
    await tenant.configure(scheduledMessages={"maxPendingPerAgent": 1})
    data(await create(tenant.api, ticket, messageType="note"))


async def test_a_wrong_field_is_named(tenant):
    ticket = await tenant.ticket()
    for field, value in [
        ("body", " \n"),
        ("body", "a\x00b"),
        ("body", "x" * 65_537),
        ("body", 7),
        ("scheduledAt", 1_900_000_000),
        ("messageType", "fax"),
        ("signature", "no"),
        ("ticketId", "x" * 129),
        ("ticketId", ""),
    ]:
        answer = await create(tenant.api, ticket, **{field: value})
        assert refusal(answer) == (400, "invalidRequest")
        assert field in answer.json()["detail"]
    assert await on_ticket(tenant.api, ticket.id) == []


async def test_a_time_without_an_offset_is_in_the_tenants_zone(stack, make_tenant):
    tenant = await make_tenant(stack, configured=False)
    ticket = await tenant.ticket()

    def at(time):
        return create(tenant.api, ticket, scheduledAt=time)

    assert data(await create(tenant.api, ticket))["timezoneSnapshot"] == "UTC"
    assert refusal(await at("2060-07-01T09:00")) == (400, "timezoneRequired")
    await tenant.configure(timezone="Europe/Lisbon", scheduledMessages={"maxHorizonDays": 36_500})
    assert data(await at("2060-07-01T09:00"))["scheduledAt"] == "2060-07-01T08:00:00Z"
    skipped, repeated, date_alone = "2060-03-28T01:30", "2060-10-31T01:30", "2060-07-01"
    answers = [await at(time) for time in (skipped, repeated, date_alone)]
    assert {refusal(answer) for answer in answers} == {(400, "invalidDate")}
    assert len({answer.json()["detail"] for answer in answers}) == 3


@pytest.mark.parametrize("limit", ["ticket", "agent"])
async def test_30_concurrent_creations_against_a_limit_of_10_leave_10(tenant, limit):
    if limit == "ticket":
        ticket = await tenant.ticket()
        requests = [(client, ticket) for client in map(tenant.client, "abc")] * 10
    else:
        await tenant.configure(scheduledMessages={"maxPendingPerAgent": 10})
        requests = [(tenant.api, await tenant.ticket()) for _ in range(5)] * 6

    answers = await asyncio.gather(*(create(*request) for request in requests))

    codes = Counter(answer.json().get("message") for answer in answers)
    assert codes == {None: 10, f"{limit}LimitReached": 20}
    stored = [await on_ticket(client, ticket.id) for client, ticket in set(requests)]
    assert sum(map(len, stored)) == 10


async def test_the_limits_count_neither_jobs_nor_cancelled_messages(tenant):
    await tenant.configure(scheduledMessages={"maxPendingPerAgent": 1, "maxPendingPerTicket": 1})
    ticket = await tenant.ticket(await tenant.account())
    await tenant.enqueue(number=ticket.number, send_at=in_seconds(HOUR))
    data(await cancel(tenant.api, data(await create(tenant.api, ticket))))
    assert (await create(tenant.api, ticket)).status_code == 201


async def test_mine_is_paged_by_time_and_filtered_by_status(tenant):
    tickets = [await tenant.ticket(), await tenant.ticket()]
    for hours in (7, 3, 12, 1, 9, 5, 11, 2, 8, 4, 10, 6):
        record = await tenant.schedule(tickets[hours % 2], str(hours), after=hours * HOUR)
        if hours in (2, 5):
            data(await cancel(tenant.api, record))
    await tenant.schedule(tickets[0], "99", after=HOUR, client=tenant.client("colleague"))

    async def mine(**query):
        page = data(await tenant.api.get("/scheduled-messages/mine", params=query))
        return [int(record["body"]) for record in page["results"]], page["meta"]

    assert await mine() == (list(range(1, 11)), {"total": 12, "page": 1, "limit": 10})
    assert await mine(page=3, limit=5) == ([11, 12], {"total": 12, "page": 3, "limit": 5})
    assert await mine(page=9) == ([], {"total": 12, "page": 9, "limit": 10})
    assert await mine(status="cancelled") == ([2, 5], {"total": 2, "page": 1, "limit": 10})
    even = await on_ticket(tenant.api, tickets[0].id)
    assert [int(record["body"]) for record in even] == [2, 4, 6, 8, 10, 12]
    for query in ("page=0", "limit=0", "limit=101", "status=paused"):
        answer = await tenant.api.get(f"/scheduled-messages/mine?{query}")
        assert refusal(answer) == (400, "invalidRequest")


async def test_an_edit_changes_only_what_it_names_and_checks_the_time_again(tenant):
    await tenant.configure(scheduledMessages={"minLeadTimeMinutes": 5})
    record = data(await create(tenant.api, await tenant.ticket(), signature=False))

    edited = data(await update(tenant.api, record, body="New"))

    assert edited == record | {"body": "New", "updatedAt": edited["updatedAt"]}
    assert seconds_of(edited["updatedAt"]) > seconds_of(record["updatedAt"])
    for seconds, code in [(-5, "dateInPast"), (60, "leadTimeTooShort"), (8e6, "beyondHorizon")]:
        answer = await update(tenant.api, record, body="Lost", scheduledAt=in_seconds(seconds))
        assert refusal(answer) == (400, code)
    assert await reread(tenant.api, record) == edited


async def test_only_ones_own_pending_message_can_be_edited_or_cancelled(tenant):
    ticket = await tenant.ticket(await tenant.account())
    pending, cancelled = [data(await create(tenant.api, ticket)) for _ in range(2)]
    job = await tenant.enqueue(send_at=in_seconds(HOUR))
    answer = data(await cancel(tenant.api, cancelled))
    assert includes(answer, {"status": "cancelled", "cancelReason": "agent", "body": "Hello"})

    for client, record in [
        (tenant.api, cancelled),
        (tenant.api, {"_id": "unknown"}),
        (tenant.api, {"_id": job["id"]}),
        (tenant.client("colleague"), pending),
    ]:
        assert refusal(await update(client, record, body="New")) == (404, "notPending")
        assert refusal(await cancel(client, record)) == (404, "notPending")
    assert await on_ticket(tenant.api, ticket.id) == [pending, answer]


async def test_an_idempotency_key_creates_once_for_each_user(tenant):
    ticket, time = await tenant.ticket(), in_seconds(HOUR)
    author, colleague = tenant.client(), tenant.client("colleague")
    author.headers["Idempotency-Key"] = colleague.headers["Idempotency-Key"] = "key-1"

    answers = await asyncio.gather(*(create(author, ticket, scheduledAt=time) for _ in range(8)))

    [(status, first)] = {(answer.status_code, answer.text) for answer in answers}
    assert status == 201
    [record] = await on_ticket(author, ticket.id)
    data(await cancel(tenant.api, record))
    assert (await create(author, ticket, scheduledAt=time)).text == first
    other_body = await create(author, ticket, scheduledAt=time, body="Other")
    assert refusal(other_body) == (409, "idempotencyConflict")
    assert data(await create(colleague, ticket, scheduledAt=time))["_id"] != record["_id"]


async def test_an_author_can_check_a_ticket_before_writing(tenant):
    await tenant.configure(scheduledMessages={"maxPendingPerTicket": 1})
    full = await tenant.ticket(await tenant.account())
    resolved, deleted = await tenant.ticket(status="resolved"), await tenant.ticket()
    data(await tenant.api.delete(f"/tickets/{deleted.id}"))
    await tenant.schedule(full, after=3600)
    author = tenant.client("colleague", ["MESSAGE_CREATE"])

    async def check(id):
        return data(await author.get(f"/scheduled-messages/check-ticket/{id}"))

    assert await check(full.id) == {"status": "open", "onWhatsapp": True, "full": True}
    assert await check(resolved.id) == {"status": "resolved", "onWhatsapp": False, "full": False}
    assert await check(deleted.id) == await check("unknown")
    assert (await check("unknown"))["status"] is None
    assert (await create(author, full)).json()["params"] == {"most": 1}
