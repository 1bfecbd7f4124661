"""A database of the first release opens whole, and what waited in it leaves once."""

import csv
import json
import random
from collections import Counter
from contextlib import aclosing
from datetime import datetime
from hashlib import sha256
from io import StringIO
from urllib.parse import quote
from zoneinfo import ZoneInfo

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from recado.devstack.gateway.control import GatewayControl
from recado.domain.policy import SendPolicy
from recado.store import files
from recado.store.database import Database
from recado.store.migrate import migrate
from tests.campaigns.queues import Queue
from tests.support.feed import whole_feed
from tests.support.inbox import includes
from tests.support.tenant import Account, data
from tests.support.topics import EventReader, read_topic
from tests.support.waiting import eventually
from tests.upgrade.loading import MEDIA_HOST, NORTH, RECORDED, load_format_1

BY_URL = b"%PDF-1.7 by URL"
# The claim and the bulk cancels of these tenants go on as soon as the services start.
MOVING = {"in-flight", "clearing"}
ABSENT = "(absent)"


@pytest.fixture
async def upgraded(database_url, make_stack):
    async def serve(_):
        return web.Response(body=BY_URL)

    async with RawTestServer(serve) as server:
        host = f"127.0.0.1:{server.port}"
        await load_format_1(database_url, media_host=host)
        yield await make_stack(
            environment={"RECADO_DATABASE_URL": database_url, "RECADO_MEDIA_HOSTS": host}
        )


async def cli(stack, *arguments):
    done = await stack.cli(*arguments)
    assert done.returncode == 0, done.stdout + done.stderr


def differences(old, new, where=""):
    """Where `new` does not say what `old` said. It may have more fields."""
    if isinstance(old, dict) and isinstance(new, dict):
        for name, value in old.items():
            yield from differences(value, new.get(name, ABSENT), f"{where}.{name}")
    elif isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        for n, pair in enumerate(zip(old, new, strict=True)):
            yield from differences(*pair, f"{where}[{n}]")
    elif old != new:
        yield f"{where}: was {old!r}, is {new!r}"


def still_true(old):
    """A recorded answer without what the present time or the changelog has changed."""
    if isinstance(old, list):
        return [still_true(item) for item in old]
    if not isinstance(old, dict):
        return old
    old = {name: still_true(value) for name, value in old.items()}
    # The default words have grown.
    if old.get("optOutKeywords") == ["STOP", "SAIR", "PARAR", "BAJA"]:
        old["optOutKeywords"] += ["PARE", "CANCELAR", "DESCADASTRAR", "UNSUBSCRIBE"]
    # This notification has new words, which no database keeps.
    if old.get("type") == "whatsapp_disconnected" and "message" in old:
        old["message"] = "Nothing can leave until the phone is back."
    # A message behind a dead sender's claim now says why it waits.
    if old.get("id") == "behind the claim" and "blocked_by" in old:
        old["blocked_by"] = "unknown_outcome"
    # These are estimates that count from the present.
    old.pop("expected_finish", None)
    if old.get("status") in ("pending", "paused"):
        old.pop("scheduled_at", None)
    return old


def csv_rows(text):
    """The separator now follows the tenant's country."""
    text = text.removeprefix("\ufeff")
    return list(csv.DictReader(StringIO(text, newline=""), delimiter=text[len("row")]))


async def changed_reads(stack, make_tenant, *, without=()):
    clients, changed = {}, []
    media_host = stack.environment.get("RECADO_MEDIA_HOSTS", MEDIA_HOST)
    for read in RECORDED["reads"]:
        tenant, user, path, old = read["tenant"], read["user"], read["path"], read["answer"]
        if tenant in without:
            continue
        if (tenant, user) not in clients:
            owner = await make_tenant(stack, id=tenant, configured=False)
            clients[tenant, user] = owner.client(user)
        answer = await clients[tenant, user].get(path)
        assert answer.status_code == read["status"], (tenant, path, answer.text)
        if path.endswith(".csv"):
            old, new = csv_rows(old), csv_rows(answer.text)
        elif path.endswith("/activity"):
            # It covers the last 24 hours, so only the hours that both answers have can agree.
            old = {it["hour"]: it for it in old["data"]["results"]}
            new = {it["hour"]: it for it in data(answer)["results"]}
            old = {hour: old[hour] for hour in old.keys() & new.keys()}
        else:
            new = json.loads(answer.text.replace(media_host, MEDIA_HOST))
        changed += differences(still_true(old), new, f"{tenant}, {user}, {path} ")
    return changed


async def test_every_read_answers_as_before(database_url, make_stack, make_tenant):
    await load_format_1(database_url)
    # Without these services nothing moves, not even the claim and the bulk cancels.
    stack = await make_stack(
        environment={
            "RECADO_DATABASE_URL": database_url,
            # Nothing calls it, but without one each account's webhook would read as off.
            "RECADO_WEBHOOK_URL": "http://monitor.invalid/webhooks/evolution",
        },
        replicas={"dispatcher": 0, "whatsapp-sender": 0, "connection-monitor": 0},
    )
    changed = await changed_reads(stack, make_tenant)
    assert not changed, "\n".join(changed)

    north = await make_tenant(stack, id=NORTH, configured=False)
    socket = await north.listen(after=0)
    await eventually(lambda: len(socket.received) >= len(RECORDED["frames"]))
    assert not list(differences(RECORDED["frames"], socket.received))

    for repeat in RECORDED["repeats"]:
        tenant = await make_tenant(stack, id=repeat["tenant"], configured=False)
        request = dict(repeat["request"])
        if "files" in request:
            request["files"] = {name: tuple(file) for name, file in request["files"].items()}
        answer = await tenant.client(repeat["user"]).post(
            repeat["path"], headers={"Idempotency-Key": repeat["key"]}, **request
        )
        assert answer.status_code == repeat["status"], answer.text
        assert not list(differences(repeat["answer"], answer.json(), repeat["key"]))
    changed = await changed_reads(stack, make_tenant)
    assert not changed, "The repeats did something:\n" + "\n".join(changed)

    # The feed begins with the settings, by whose zone the earlier sends are counted.
    events = await whole_feed(north)
    zone = ZoneInfo(events[0]["data"]["settings"]["timezone"])
    sent = data(await north.api.get("/messages?status=sent&limit=100"))["results"]
    days = Counter(
        (str(datetime.fromisoformat(it["sent_at"]).astimezone(zone).date()), it["account_id"])
        for it in sent
        if it["account_id"]
    )
    usage = data(await north.api.get("/usage?from=2020-01-01"))["results"]
    assert days
    assert {(it["day"], it["account_id"]): it["sent"] for it in usage if it["sent"]} == days
    assert {it["subject"] for it in events if it["type"] == "MessageSent"} >= {
        it["id"] for it in sent
    }
    await cli(stack, "replay", "--check")


async def test_work_goes_on_where_the_release_left_it(upgraded, make_tenant):
    async with GatewayControl(upgraded.gateway_url) as gateway:

        async def queue_of(tenant_id, account_id, instance, owner="agent"):
            tenant = await make_tenant(upgraded, id=tenant_id, configured=False)
            tenant.api = tenant.client(owner)
            return Queue(tenant, Account(account_id, instance, owner), gateway)

        in_flight = await queue_of("in-flight", "main", "in-flight")
        clearing = await queue_of("clearing", "c/1", "clearing")
        removed = await queue_of("clearing", "c/2", "clearing-2", "dora")
        desk = await queue_of(NORTH, "desk/1", "desk")
        held_account = await queue_of(NORTH, "desk/2", "desk-2", "carla")
        held_tenant = await queue_of("held", "main", "held")
        jobs = await queue_of("jobs", "main", "jobs")
        campaigns = await queue_of("campaigns", "main", "campaigns")

        await the_outbox_is_published(upgraded)
        await the_claim_ends_unconfirmed(in_flight)
        await the_bulk_cancels_finish(clearing, removed)
        changed = await changed_reads(upgraded, make_tenant, without=MOVING)
        assert not changed, "\n".join(changed)

        await the_opt_outs_hold(desk)
        await the_desk_sends_what_waited(desk)
        await the_jobs_that_waited_leave(jobs)
        await the_campaigns_go_on(campaigns)
        await the_operators_holds_stand(upgraded, held_account, held_tenant)

        # The waits above gave a second call for any of them its chance.
        calls = Counter(call.text for call in await gateway.calls() if call.text != "probe")
        assert set(calls.values()) == {1}, calls
        assert "in flight" not in calls
        assert not await gateway.calls(removed.instance)
    await cli(upgraded, "replay", "--check")


async def the_outbox_is_published(stack):
    for tenant in sorted({event["tenantid"] for event in RECORDED["outbox"]}):
        waited = [event for event in RECORDED["outbox"] if event["tenantid"] == tenant]
        async with read_topic(stack, "events") as consumer:
            await consumer.seek_to_beginning()
            async with aclosing(EventReader(consumer, tenant)) as events:
                for old in waited:
                    new = await events.wait_for(old["type"], id=old["id"])
                    assert not list(differences(old, new))
        # What the release had already published does not come again.
        earlier = {it["id"] for it in events.received if it["time"] <= waited[-1]["time"]}
        assert earlier == {event["id"] for event in waited}


async def the_claim_ends_unconfirmed(queue):
    await queue.job({"id": "in flight"}, status="failed", unconfirmed=True, attempts=1)
    await queue.received(1)
    assert await queue.settled() == ["behind the claim"]


async def the_bulk_cancels_finish(queue, removed):
    await queue.stats(pending=0, processing=0, sent=1, cancelled=9)
    assert {job["cancel_reason"] for job in await queue.jobs(status="cancelled")} == {"agent"}
    for n in range(1, 5):
        chat = {"_id": f"orphan {n}"}
        await removed.scheduled(chat, status="cancelled", cancelReason="account_removed")
    assert await queue.settled() == ["after the clear"]


async def the_opt_outs_hold(queue):
    for number, reason in {
        "+14155550101": "opted_out",
        "+14155550102": None,  # This one was lifted.
        "+14155550103": "opted_out",
        "100000000000003@lid": "opted_out",
    }.items():
        offer = await queue.tenant.enqueue(
            number=number, kind="marketing", send_at="2090-01-01T09:00"
        )
        assert offer["cancel_reason"] == reason, number


async def resumed(queue, texts):
    """The calls by their text, once exactly those texts have left."""
    assert not await queue.gateway.calls(queue.instance)
    await queue.resume()
    await queue.received(len(texts))
    assert sorted(await queue.settled()) == sorted(texts)
    return {call.text: call for call in await queue.received()}


async def the_desk_sends_what_waited(queue):
    path = f"/tickets/{quote('t/1', safe='')}/messages"
    before = (await queue.get(path, limit=100))["results"]
    [parent] = [it for it in before if "Olá" in it["body"]]

    calls = await resumed(queue, ["chat/waiting quote", "job/upload"])

    assert calls["chat/waiting quote"].quoted_id == parent["gatewayMessageId"]
    assert calls["job/upload"].media.sha256 == sha256(b"\x89PNG\r\n\x1a\n\x00\xff").hexdigest()
    after = (await queue.get(path, limit=100))["results"]
    assert [it["body"] for it in after if it not in before] == ["chat/waiting quote"]


async def the_jobs_that_waited_leave(queue):
    calls = await resumed(queue, ["backing off", "retried", "waiting url", "keyed upload"])

    assert calls["waiting url"].media.sha256 == sha256(BY_URL).hexdigest()
    assert calls["keyed upload"].media.sha256 == sha256(b"%PDF-1.7 keyed").hexdigest()
    await queue.job({"id": "backing off"}, status="sent", attempts=2)


async def the_campaigns_go_on(queue):
    texts = ["Hi João, you owe R$ 20.", "Hi Zoë, you owe 100%."]
    texts += ["File Eva", "File Twin", "File Ivo"]
    calls = await resumed(queue, texts)

    assert calls["File Ivo"].media.sha256 == sha256(b"%PDF-1.7 offer").hexdigest()
    named = {it["name"]: it for it in (await queue.get("/whatsapp/campaigns"))["results"]}
    assert includes(named["Partly sent"], {"status": "finished", "sent": 3, "read": 1})
    assert includes(named["Paused"], {"status": "paused", "sent": 0})
    await queue.act(named["Paused"], "resume")
    await queue.progress(named["Paused"], status="finished", sent=2)
    assert (await queue.settled())[len(texts) :] == ["Paused 1", "Paused 2"]


async def the_operators_holds_stand(stack, account, tenant):
    for queue in (account, tenant):
        # An owner's resume works the holds out again, so it would drop one that had lost its cause.
        await queue.resume()
        assert (await queue.get("/whatsapp/queue/stats"))["pause_reason"] == "operator"
        assert not await queue.gateway.calls(queue.instance)
    await tenant.scheduled({"_id": "held note"}, status="pending")

    await cli(stack, "release", "--tenant", NORTH, "--account", "desk/2")
    await cli(stack, "release", "--tenant", "held")

    assert await account.settled() == ["job/held"]
    assert await tenant.settled() == ["held job"]
    # A note that is long overdue is looked at only every 30 s, which makes this the slow step.
    await tenant.scheduled({"_id": "held note"}, status="sent")
    assert [it["body"] for it in (await tenant.get("/tickets/1/messages"))["results"]] == [
        "held note"
    ]


async def test_format_1_is_upgraded(upgraded, make_tenant):
    tenant = await make_tenant(upgraded, id="acme", configured=False)
    own_words = await make_tenant(upgraded, id="own-words", configured=False)
    socket = await tenant.listen(after=0)
    async with GatewayControl(upgraded.gateway_url) as gateway:
        queue = Queue(tenant, Account("main", "shop", "agent"), gateway)

        failed = {job["id"]: job["error_code"] for job in await queue.jobs(status="failed")}
        assert failed == {
            "unknown-number": "not_on_whatsapp",
            "gateway-error": "gateway_error",
            "unconfirmed": "unknown_outcome",
            "error-receipt": "refused",
        }
        history = (await queue.get("/whatsapp/queue/gateway-error/history"))["results"]
        assert history[0]["data"]["body"] == 'Text with "error":"The message is odd","retryAt"'
        assert (await queue.get("/whatsapp/queue/read"))["delivered_at"]
        assert (await queue.get("/notifications"))["meta"]["total"] == 2
        await socket.wait_for("command_rejected", commandId="refused", message="invalidRequest")
        again = {"userId": "agent", "number": "+12025550112", "message": "applied twice"}
        await tenant.command("EnqueueMessage", again, id="refused", source="billing")

        assert "UNSUBSCRIBE" in (await queue.get("/settings"))["optOutKeywords"]
        assert data(await own_words.api.get("/settings"))["optOutKeywords"] == ["BASTA"]
        assert (await queue.api.patch("/settings", json={"timezone": None})).status_code == 400

        # Both Ivorian contacts were stored under a form that is no longer their key.
        offer = await tenant.enqueue(number="+225 07 07 00 00 01", kind="marketing")
        assert offer["cancel_reason"] == "opted_out"
        await queue.api.put("/whatsapp/opt-outs/+22507000002")
        offer = await tenant.enqueue(number="100000000000002@lid", kind="marketing")
        assert offer["cancel_reason"] == "opted_out"

        await queue.resume()
        await queue.received(5)
        waited = ["campaign follow-up", "chat follow-up", "follow-up", "upload", "waiting"]
        assert sorted(await queue.settled()) == waited

    await cli(upgraded, "replay", "--check")


async def test_a_large_upload_is_kept_whole_and_counts_toward_its_tenant(database_url):
    content = random.Random(1).randbytes(1_000_001)
    await migrate(database_url, "1")
    async with Database(database_url, name="test", needs_tables=False) as database:
        await database.fetch("INSERT INTO upload (key, content) VALUES ('acme/file', $1)", content)
    await migrate(database_url)
    async with Database(database_url, name="test") as database:
        assert (
            await files.Files(database, SendPolicy().quotas).read(
                "acme", "file", 0, 2 * len(content)
            )
            == content
        )
        total = await database.value("SELECT bytes FROM media_total WHERE tenant = 'acme'")
        assert total == len(content)
