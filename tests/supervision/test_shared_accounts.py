"""Several agents send on one account, and an account changes hands with all that it has."""

from tests.campaigns.queues import CAMPAIGNS
from tests.support.feed import Feed
from tests.support.tenant import data, fresh_number, in_seconds, refusal

ACCOUNT = "/whatsapp/accounts/main"


async def bind(queue, owner="agent", **fields):
    body = {"instance": queue.instance, "ownerUserId": owner, **fields}
    return data(await queue.api.put(ACCOUNT, json=body))


async def ids(queue, path="/whatsapp/queue", **query):
    page = await queue.get(path, **query)
    assert page["meta"].get("total") in (None, len(page["results"]))
    return {it["id"] for it in page["results"]}


async def test_members_send_at_one_pace_and_each_sees_their_own(queue, as_user):
    tenant, owner, bia = queue.tenant, as_user("agent"), as_user("bia")
    assert (await bind(queue, memberUserIds=["bia", "agent", "bia"]))["memberUserIds"] == ["bia"]
    assert (await bind(queue))["memberUserIds"] == ["bia"]
    socket = await tenant.listen("bia")
    await queue.pause()
    await socket.wait_for("whatsapp_queue_paused", account_id="main")
    mine, theirs = await tenant.enqueue("owner's"), await tenant.enqueue("bia's", client=bia.api)
    command = {"userId": "bia", "id": "command", "number": fresh_number(), "message": "command"}
    await tenant.command("EnqueueMessage", command)
    await socket.wait_for("whatsapp_job_updated", id="command")

    assert await ids(owner) == await ids(owner, "/messages") == {mine["id"]}
    assert await ids(bia) == {theirs["id"], "command"}
    assert [it["id"] for it in (await bia.get("/whatsapp/accounts"))["results"]] == ["main"]
    for viewer, job in ((owner, theirs), (bia, mine)):
        assert refusal(await viewer.api.get(f"/whatsapp/queue/{job['id']}"))[0] == 404
        assert refusal(await viewer.api.delete(f"/whatsapp/queue/{job['id']}"))[0] == 404
    for method, path in (("POST", "queue/pause"), ("POST", "queue/resume"), ("PATCH", "settings")):
        answer = await bia.api.request(method, f"/whatsapp/{path}", json={})
        assert (answer.status_code, answer.json()["reason"]) == (403, "ownerOnly")
    assert await owner.post("/whatsapp/queue/clear") == {"cleared": 1}
    await queue.resume()
    await bia.stats(sent=2, total=2)
    assert await queue.texts() == ["bia's", "command"]
    assert mine["id"] not in str(socket.received)


async def test_one_members_paused_campaign_is_not_in_anothers_counts(queue, as_user):
    await bind(queue, memberUserIds=["bia"])
    bia, later = as_user("bia"), {"send_at": in_seconds(3600)}
    await queue.campaign(5, **later)
    theirs = await bia.campaign(2, **later)
    await bia.act(theirs, "pause")

    await queue.stats(pending=5, paused=0)
    await bia.stats(pending=0, paused=2)
    assert await ids(queue, status="paused") == set()
    assert await ids(bia, CAMPAIGNS) == {theirs["id"]}


async def test_a_member_who_is_taken_off_loses_their_waiting_jobs(queue, as_user):
    await bind(queue, memberUserIds=["bia", "caio"])
    bia, caio, later = as_user("bia"), as_user("caio"), {"send_at": in_seconds(3600)}
    jobs = [await queue.tenant.enqueue(client=it.api, **later) for it in (bia, caio, queue)]
    binding = {"id": "main", "instance": queue.instance, "ownerUserId": "agent"}

    await queue.tenant.command("UpsertAccount", binding | {"memberUserIds": ["caio"]})

    await bia.job(jobs[0], status="cancelled", cancel_reason="account_removed")
    assert await ids(queue, "/messages", status="pending") == {jobs[1]["id"], jobs[2]["id"]}
    assert refusal(await bia.api.get("/whatsapp/queue")) == (404, "accountNotFound")
    data(await queue.api.delete(ACCOUNT))
    assert await ids(queue, "/messages", status="pending") == set()


async def test_an_owners_requests_keep_their_account_when_they_join_another(queue, as_user):
    await queue.tenant.account("bias", owner="bia")
    await bind(queue, memberUserIds=["bia"])
    client = as_user("bia").api
    assert (await queue.tenant.enqueue(client=client))["account_id"] == "bias"
    assert (await queue.tenant.enqueue(client=client, account_id="main"))["account_id"] == "main"


async def test_a_transfer_keeps_the_queue_the_campaigns_and_the_history(queue, as_user):
    tenant, old, new = queue.tenant, as_user("agent"), as_user("bia")
    sent = await queue.job(await tenant.enqueue("sent"), status="sent")
    await queue.set(daily_cap=100)
    await queue.pause()
    series = await tenant.enqueue("series", recurrence={"every": "day"})
    dropped, campaign = await tenant.enqueue("dropped"), await queue.campaign(1)
    chat = await tenant.schedule(await tenant.ticket(queue.account), after=3600)
    jobs = {sent["id"], series["id"], dropped["id"], f"{campaign['id']}-1"}
    old_socket, socket = await tenant.listen(), await tenant.listen("bia")

    record = await queue.post(f"{ACCOUNT}/transfer", ownerUserId="bia")

    assert (record["ownerUserId"], record["pauseReason"]) == ("bia", "manual")
    await Feed(tenant).has("AccountTransferred", userId="bia", previousOwnerUserId="agent")
    await old_socket.wait_for("whatsapp_queue_changed", reason="transferred")
    assert await ids(new) == await ids(new, "/messages") == jobs
    assert await ids(new, CAMPAIGNS) == {campaign["id"]}
    assert await ids(old, "/messages") == {chat["_id"]}
    for path in (f"/whatsapp/queue/{sent['id']}/history", f"{CAMPAIGNS}/{campaign['id']}"):
        assert await new.get(path)
        assert refusal(await old.api.get(path)) == (404, "notFound")
    assert (await new.get("/whatsapp/settings"))["daily_cap"] == 100
    assert (await new.get(f"/messages/{sent['id']}"))["author_id"] == "agent"

    data(await new.api.delete(f"/whatsapp/queue/{dropped['id']}"))
    await new.resume()
    await socket.wait_for("whatsapp_job_updated", id=series["id"], status="sent")
    await new.stats(sent=3, pending=1, cancelled=1)
    assert await queue.texts() == ["sent", "series", "Offer 1"]
    assert series["id"] not in str(old_socket.received)
    assert {it["author_id"] for it in (await new.get("/messages"))["results"]} == {"agent"}

    data(await queue.api.delete(ACCOUNT))
    assert (jobs < await ids(new, "/messages"), await ids(old, "/messages")) == (
        True,
        {chat["_id"]},
    )
    await bind(queue, "bia")
    assert jobs < await ids(new)


async def test_a_former_owner_who_returns_has_their_own_jobs_back(queue, as_user):
    job = await queue.tenant.enqueue(send_at=in_seconds(3600))
    for owner in ("bia", "caio"):
        await queue.post(f"{ACCOUNT}/transfer", ownerUserId=owner)
    assert await ids(as_user("caio")) == {job["id"]}

    await bind(queue, "caio", memberUserIds=["agent"])

    assert (await ids(as_user("caio")), await ids(as_user("agent"))) == (set(), {job["id"]})


async def test_binding_to_another_owner_still_cancels_what_was_handed_on(queue, as_user):
    job = await queue.tenant.enqueue(send_at=in_seconds(3600))
    await queue.post(f"{ACCOUNT}/transfer", ownerUserId="bia")
    await bind(queue, "caio")
    await queue.job(job, status="cancelled", cancel_reason="account_removed")
    assert await ids(as_user("caio")) == set()
