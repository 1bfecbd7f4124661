"""A supervisor finds and cancels any author's messages, and anyone else finds their own."""

import json
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from tests.campaigns.queues import CAMPAIGNS
from tests.operations.support import recado
from tests.support.feed import Feed
from tests.support.tenant import data, fresh_number, in_seconds, refusal


async def found(queue, limit=100, **only):
    ids, cursor = [], {}
    while cursor is not None:
        page = await queue.get("/messages", limit=limit, **only, **cursor)
        ids += [it["id"] for it in page["results"]]
        cursor = page["meta"]["next"] and {"cursor": page["meta"]["next"]}
    return ids


async def test_each_filter_finds_its_messages_newest_first(queue, as_user):
    tenant, bia, later = queue.tenant, as_user("bia"), {"send_at": in_seconds(3600)}
    await tenant.account("bias", owner="bia")
    number = fresh_number()
    ticket, plain = await tenant.ticket(queue.account, number=number), await tenant.ticket()
    sent = (await queue.job(await tenant.enqueue(number=number), status="sent"))["id"]
    chat = (await tenant.schedule(ticket, after=3600, client=bia.api, reference="r"))["_id"]
    middle = datetime.now(UTC).isoformat()
    note = (await tenant.schedule(plain, after=3600, messageType="note"))["_id"]
    job = (await tenant.enqueue(client=bia.api, reference="r", **later))["id"]
    campaign = (await queue.campaign([number, fresh_number()], **later))["id"]
    rows = [f"{campaign}-2", f"{campaign}-1"]
    data(await queue.api.delete(f"/whatsapp/queue/{rows[0]}"))
    today = datetime.now(ZoneInfo("America/Sao_Paulo")).date()
    everything = [*rows, job, note, chat, sent]

    for only, expected in [
        ({}, everything),
        ({"number": f"({number[2:4]}) {number[4:]}"}, [rows[1], chat, sent]),
        ({"number": f"+{number[:4]}{number[5:]}", "status": "sent"}, [sent]),
        ({"ticket_id": ticket.id}, [chat]),
        ({"account_id": "main"}, [*rows, chat, sent]),
        ({"author_id": "bia"}, [job, chat]),
        ({"status": "pending"}, [rows[1], job, note, chat]),
        ({"status": "processing"}, []),
        ({"origin": "scheduled"}, [note, chat]),
        ({"campaign_id": campaign}, rows),
        ({"reference": "r"}, [job, chat]),
        ({"reference": "r", "number": number, "origin": "scheduled"}, [chat]),
        ({"from": middle}, [*rows, job, note]),
        ({"to": middle}, [chat, sent]),
        ({"from": today - timedelta(1), "to": today}, everything),
        ({"from": today + timedelta(1)}, []),
    ]:
        assert await found(queue, **only) == await found(queue, 1, **only) == expected, only
    assert await found(bia) == await found(bia, reference="r") == [job, chat]
    assert await found(bia, author_id="agent") == []
    assert refusal(await bia.api.get(f"/messages/{sent}")) == (404, "notFound")
    record = {"origin": "scheduled", "author_id": "bia", "number": number, "text": "Hello"}
    await queue.becomes(f"/messages/{chat}", ticket_id=ticket.id, status="pending", **record)


async def test_paging_is_not_disturbed_by_sends_and_new_messages(queue):
    await queue.pause()
    ids = [(await queue.tenant.enqueue())["id"] for _ in range(4)]
    first = await queue.get("/messages", limit=2)
    await queue.tenant.enqueue()
    await queue.resume()
    await queue.stats(sent=5)
    second = await queue.get("/messages", limit=2, cursor=first["meta"]["next"])
    assert [it["id"] for it in first["results"] + second["results"]] == ids[::-1]
    assert second["meta"] == {"next": None}


@pytest.mark.parametrize(
    ("query", "code"),
    [("cursor=1", "invalidRequest"), ("from=31/12", "invalidDate"), ("number=12", "invalidNumber")],
)
async def test_a_wrong_search_is_refused(tenant, query, code):
    assert refusal(await tenant.api.get(f"/messages?{query}")) == (400, code)


async def test_a_supervisor_cancels_and_the_author_is_told(queue, as_user):
    tenant, boss = queue.tenant, as_user("boss", ["MESSAGE_SUPERVISE"])
    socket, feed = await tenant.listen(), Feed(tenant)
    job = await tenant.enqueue(send_at=in_seconds(3600))
    note = await tenant.schedule(await tenant.ticket(), after=3600, messageType="note")
    assert refusal(await as_user("agent").api.post(f"/messages/{job['id']}/cancel"))[0] == 403

    for id in await found(boss, author_id="agent", status="pending"):
        assert (await boss.post(f"/messages/{id}/cancel"))["cancel_reason"] == "supervisor"
        await feed.has("MessageCancelled", id=id, reason="supervisor", cancelledBy="boss")
        told = {"type": "message_cancelled", "message_id": id, "cancelled_by": "boss"}
        await socket.wait_for("notification", item=told)

    await socket.wait_for("scheduled_message_cancelled", id=note["_id"], reason="supervisor")
    await socket.wait_for("whatsapp_job_updated", id=job["id"], status="cancelled")
    assert refusal(await boss.api.post(f"/messages/{job['id']}/cancel")) == (404, "notPending")


async def test_a_supervisor_reads_pauses_and_sets_any_account_but_sends_on_none(queue):
    boss, main = queue.tenant.client("boss"), {"params": {"account_id": "main"}}
    socket = await queue.tenant.listen()
    campaign = await queue.campaign(2, send_at=in_seconds(3600))

    assert data(await boss.post("/whatsapp/queue/pause", **main))["paused"] == 2
    assert data(await boss.patch("/whatsapp/settings", json={"daily_cap": 9}, **main))["daily_cap"]
    assert data(await boss.get("/whatsapp/queue", **main))["meta"]["total"] == 2
    assert data(await boss.get(CAMPAIGNS, **main))["results"][0]["id"] == campaign["id"]
    assert not data(await boss.post("/whatsapp/queue/resume", **main))["queue_paused"]
    body = {"number": fresh_number(), "message": "Hi"}
    for path in ("/whatsapp/send-message", "/whatsapp/queue/clear"):
        assert refusal(await boss.post(path, json=body, **main)) == (404, "accountNotFound")
    data(await boss.post(f"{CAMPAIGNS}/{campaign['id']}/cancel"))

    assert {it["cancel_reason"] for it in await queue.results(campaign)} == {"supervisor"}
    await Feed(queue.tenant).has("CampaignCancelled", cancelledBy="boss")
    await socket.wait_for("notification", item={"campaign_id": campaign["id"]})


async def test_users_and_accounts_are_listed_in_pages(queue, as_user):
    for name in ("caio", "ana", "bia"):
        data(await queue.api.put(f"/users/{name}", json={"username": name.title()}))
        await queue.tenant.account(name, owner=name)
    data(await queue.api.delete("/whatsapp/accounts/ana"))

    for path, query, admin, second in (
        ("/users", {}, "TENANT_ADMIN", "caio"),
        ("/whatsapp/accounts", {"all": "true"}, "PLATFORM_ADMIN", "main"),
    ):
        for permission in (admin, "MESSAGE_SUPERVISE"):
            page = await as_user("boss", [permission]).get(path, page=2, limit=2, **query)
            assert ([it["id"] for it in page["results"]], page["meta"]["total"]) == ([second], 3)
        assert refusal(await as_user("bia", ["MESSAGE_READ"]).api.get(path, params=query))[0] == 403


async def test_the_operator_looks_across_tenants(stack, queue, make_tenant):
    other, number = await make_tenant(stack), fresh_number()
    await other.account("theirs")
    waiting = await other.enqueue(number=number, send_at=in_seconds(3600), reference="a\x1b[2J")
    data(await other.api.put(f"/whatsapp/opt-outs/{number}"))
    sent = await queue.job(await queue.tenant.enqueue(number=number), status="sent")

    everywhere = json.loads(await recado(stack, "find", number[2:], "--json"))
    shown = await recado(stack, "find", f"+{number}")
    accounts = json.loads(await recado(stack, "accounts", "--json"))
    usage = await recado(stack, "usage", "--tenant", queue.tenant.id, "--from", "2020-01-01")

    expected = {(other.id, waiting["id"]), (queue.tenant.id, sent["id"])}
    assert {(it["tenant"], it["id"]) for it in everywhere["messages"]} == expected
    assert everywhere["opted_out_in"] == [other.id]
    assert sent["id"] in shown
    assert "\x1b" not in shown
    waits = {(it["tenant"], it["id"]): it["waiting"] for it in accounts}
    assert (waits[other.id, "theirs"], waits[queue.tenant.id, "main"]) == (1, 0)
    assert usage.splitlines()[1].split()[2:] == ["main", "1", "0", "0", "0", "0"]
