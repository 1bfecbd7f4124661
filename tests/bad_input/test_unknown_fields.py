"""No field or query parameter is dropped unseen, except by a request that stops a message."""

import pytest

from tests.campaigns.fixtures import queue
from tests.support.tenant import data, fresh_number, in_seconds

__all__ = ["queue"]

TEXT = {"number": "+12025550101", "message": "Hi"}
CAMPAIGN = {"name": "Sale", "message": "Hi", "recipients": [{"number": "+12025550101"}]}
CHAT = {"ticketId": "1", "body": "Hi", "scheduledAt": "2040-01-01T09:00:00Z"}


def cause(answer):
    error = answer.json()
    assert (answer.status_code, error["message"]) == (400, "invalidRequest"), answer.text
    assert error["params"]["field"].rpartition(".")[2] in error["detail"]
    return error["reason"], error["params"]["field"]


@pytest.mark.parametrize(
    ("route", "body", "field"),
    [
        ("POST /whatsapp/send-message", TEXT, "dry_run"),
        ("POST /whatsapp/send-message", TEXT, "template"),
        ("POST /whatsapp/send-message", TEXT, "sendAt"),
        ("POST /whatsapp/send-audio", {"number": "+12025550101", "audio": "AAAA"}, "caption"),
        ("POST /whatsapp/campaigns", CAMPAIGN, "send_at_time"),
        ("POST /scheduled-messages/create", CHAT, "media"),
        ("PATCH /scheduled-messages/update/1", {"body": "Hi"}, "signature"),
        ("PUT /whatsapp/accounts/x", {"instance": "x", "ownerUserId": "agent"}, "dailyCap"),
        ("POST /whatsapp/queue/resume", {}, "at"),
        ("POST /whatsapp/queue/1/retry", {}, "number"),
        ("POST /whatsapp/campaigns/1/retry", {}, "rows"),
    ],
)
async def test_an_unknown_field_is_refused_by_name_in_the_body_and_the_query(
    queue, route, body, field
):
    method, path = route.split()

    in_body = await queue.api.request(method, path, json=body | {field: "1"})
    in_query = await queue.api.request(method, path, json=body, params={field: "1"})

    assert cause(in_body) == cause(in_query) == ("unknownField", field)
    await queue.stats(total=0)


async def test_a_list_refuses_unknown_and_repeated_filters_but_not_a_cache_buster(queue):
    async def listing(query):
        return await queue.api.get(f"/whatsapp/queue?{query}")

    assert cause(await listing("state=sent")) == ("unknownField", "state")
    assert cause(await listing("status=sent&status=failed")) == ("repeatedField", "status")
    assert data(await listing("_=1&_=2&_ts=3"))["results"] == []


async def test_the_hosts_own_records_may_have_more_fields(tenant):
    user = await tenant.api.put("/users/ana", json={"username": "ana", "email": "a@example.com"})
    ticket = await tenant.api.put("/tickets/1", json={"contactId": "1", "tags": []})

    assert (data(user)["username"], data(ticket)["contactId"]) == ("ana", "1")


async def test_what_stops_a_message_is_refused_only_for_a_near_miss(queue):
    later = {"send_at": in_seconds(600)}
    job, campaign = await queue.tenant.enqueue(**later), await queue.campaign(1, **later)
    chat = await queue.tenant.schedule(await queue.tenant.ticket(), after=600)
    await queue.tenant.enqueue(**later)
    extra = {"json": {"why": "paid"}, "params": {"source": "billing"}}

    for near_miss in ({"json": {"accountId": "main"}}, {"params": {"accountId": "main"}}):
        answer = await queue.api.post("/whatsapp/queue/clear", **near_miss)
        assert cause(answer) == ("unknownField", "accountId")
        assert answer.json()["params"]["meant"] == "account_id"
    for route, field, value in [
        (f"DELETE /whatsapp/queue/{job['id']}", "status", "cancelled"),
        (f"PATCH /scheduled-messages/cancel/{chat['_id']}", "status", "cancelled"),
        (f"POST /whatsapp/campaigns/{campaign['id']}/pause", "status", "paused"),
        (f"POST /whatsapp/campaigns/{campaign['id']}/cancel", "status", "cancelled"),
        ("POST /whatsapp/queue/pause", "queue_paused", True),
        ("POST /whatsapp/queue/clear", "cleared", 1),
        (f"PUT /whatsapp/opt-outs/{fresh_number()}", "source", "manual"),
    ]:
        assert data(await queue.api.request(*route.split(), **extra))[field] == value


async def test_the_account_may_be_named_in_the_body(tenant):
    await tenant.account("main")
    await tenant.account("other")
    api, other = tenant.api, {"account_id": "other"}

    paused = data(await api.post("/whatsapp/queue/pause", json=other))
    job = await tenant.enqueue(**other)
    campaign = data(await api.post("/whatsapp/campaigns", json=CAMPAIGN | other))
    form = {"data": {"name": "Sale", "message": "Hey", **other}, "files": {"file": b"+12025550101"}}
    assert data(await api.post("/whatsapp/campaigns", **form))["accepted"] == 1
    data(await api.patch("/whatsapp/settings", json={"daily_cap": 7, **other}))

    assert (paused["queue_paused"], job["account_id"], job["status"]) == (True, "other", "paused")
    assert data(await api.get(f"/whatsapp/campaigns/{campaign['id']}"))["account_id"] == "other"
    assert data(await api.get("/whatsapp/settings", params=other))["daily_cap"] == 7
    for path, body in [("send-message", TEXT), ("campaigns", CAMPAIGN), ("queue/clear", {})]:
        both = await api.post(f"/whatsapp/{path}?account_id=main", json=body | other)
        assert cause(both) == ("conflictingValues", "account_id")
    assert data(await api.get("/whatsapp/queue/stats?account_id=main"))["total"] == 0


async def test_commands_follow_the_same_rules(queue):
    tenant, socket = queue.tenant, await queue.tenant.listen()
    job = await tenant.enqueue(send_at=in_seconds(600))

    await tenant.command("EnqueueMessage", {"userId": "agent", "media": "AAAA", **TEXT})
    await tenant.command("CancelMessage", {"userId": "agent", "id": job["id"], "why": "paid"})

    await queue.job(job, status="cancelled")
    await socket.wait_for("command_rejected", reason="unknownField", params={"field": "media"})
    await queue.stats(total=1)


async def test_a_refusal_carries_its_figures_and_keeps_them_under_a_key(queue):
    too_low = await queue.api.patch("/whatsapp/settings", json={"daily_cap": 0})
    assert too_low.json()["params"] == {"field": "daily_cap", "least": 1}

    request = {"json": TEXT | {"send_at": "2040-01-01"}, "headers": {"Idempotency-Key": "k"}}
    first = await queue.api.post("/whatsapp/send-message", **request)
    again = await queue.api.post("/whatsapp/send-message", **request)

    assert (first.json()["reason"], first.json()["params"]) == ("dateAlone", {"field": "send_at"})
    assert again.json() == first.json()
