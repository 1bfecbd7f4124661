"""Nobody sees, changes or hears about another tenant's data or another author's messages."""

import asyncio
import json
import re
import uuid
from dataclasses import dataclass

import httpx
import pytest

from recado.runtime.auth import TENANT_PERMISSIONS
from tests.isolation.walk import ACCOUNT, NUMBER, TICKET
from tests.support.tenant import NOT_SUPERVISING, Tenant, data, fresh_number, in_seconds
from tests.support.waiting import eventually

SECRET = "confidential"
# The tenant ends in a suffix of the test's own. Joined by "/", ":user:" or nothing, or with one
# side escaped, each neighbour's two ids give the same text as these.
OWNER = ("{}/x", "a:user:b/c")
NEIGHBOURS = [
    ("{}/x:user:a", "b/c"),
    ("{}/x/a:user:b", "c"),
    ("{}", "x/a:user:b/c"),
    ("{}/xa", ":user:b/c"),
    ("{}%2Fx", "a:user:b/c"),
]
COLLEAGUES = ["a:user:b", "a:user:b%2Fc"]
# Estimates and hours move with the clock.
MOVING = re.compile(r'"(scheduled_at|expected_finish|hour)":"[^"]*"')


@dataclass
class Person:
    tenant: Tenant
    user: str
    api: httpx.AsyncClient
    instance: str


@pytest.fixture
def person(stack, make_tenant):
    name = uuid.uuid4().hex

    async def make(tenant_pattern, user, account=ACCOUNT, permissions=TENANT_PERMISSIONS):
        tenant = await make_tenant(stack, configured=False)
        tenant.id = tenant_pattern.format(name)
        tenant.api = tenant.client(user)
        await tenant.configure(timezone="UTC", defaultCountry="BR")
        bound = await tenant.account(account, owner=user)

        async def has_settled():
            (shown,) = data(await tenant.api.get("/whatsapp/accounts"))["results"]
            return (shown["connection"], shown["webhook"]) == ("open", "recado")

        await eventually(has_settled)
        return Person(tenant, user, tenant.client(user, permissions), bound.instance)

    return make


async def furnish(owner, gateway, text):
    """Gives a person one of everything, with ids of the caller's choice wherever that can be."""
    tenant, api, unknown = owner.tenant, owner.tenant.api, fresh_number()
    await gateway.not_on_whatsapp(unknown)
    await tenant.configure(optOutKeywords=[text], scheduledMessages={"minLeadTimeMinutes": 0})
    ticket = {"contactId": text, "accountId": ACCOUNT, "number": unknown}
    data(await api.put(f"/tickets/{TICKET}", json=ticket))
    data(await api.put(f"/whatsapp/opt-outs/{NUMBER}"))
    job = {"userId": owner.user, "number": unknown, "message": text, "reference": "job"}
    chat = {"userId": owner.user, "ticketId": TICKET, "body": text}
    later = in_seconds(3600)
    await tenant.command("EnqueueMessage", {**job, "id": "job", "send_at": later})
    await tenant.command("ScheduleMessage", {**chat, "id": "chat", "scheduledAt": later})
    await tenant.command("EnqueueMessage", {**job, "id": "failed-job"})
    for id, type in (("failed-chat", "chat"), ("note", "note")):
        soon = {"id": id, "messageType": type, "scheduledAt": in_seconds(2)}
        await tenant.command("ScheduleMessage", chat | soon)
    rows = {"name": text, "message": text, "recipients": [{"number": unknown}], "send_at": later}
    campaign = data(await api.post("/whatsapp/campaigns", json=rows))

    async def settled():
        mine = data(await api.get("/scheduled-messages/mine"))["results"]
        assert sorted(it["status"] for it in mine) == ["failed", "pending", "sent"]
        return data(await api.get("/whatsapp/queue/failed-job"))["status"] == "failed"

    async def notifications():
        results = data(await api.get("/notifications"))["results"]
        return [it for it in results if it["type"] == "whatsapp_disconnected"]

    await eventually(settled, timeout=60)
    await gateway.disconnect(owner.instance)
    [notification] = await eventually(notifications, timeout=60)
    return ["job", "chat", "failed-job", "failed-chat", campaign["id"], notification["id"], TICKET]


async def everything_seen_by(owner, routes, ids):
    reads = [target for it in routes if it.method == "GET" for target in it.variants(ids)]
    return {target: MOVING.sub("", (await owner.api.get(target)).text) for target in reads}


async def intrude(intruder, routes, ids, private):
    """Tries every route with every id, and returns the answers' statuses."""
    socket, statuses = await intruder.tenant.listen(intruder.user, after=0), {}
    for route in routes:
        for target in route.variants(ids):
            answer = await route.call(intruder.api, target, intruder.instance)
            assert not answer.is_server_error, (route, answer.text)
            is_well_formed = "invalidRequest" not in answer.text or "noTemplates" in answer.text
            assert is_well_formed, f"Add {route}'s fields to field_values."
            shown = [it for it in private if it in answer.text and it not in target]
            assert not shown, (route, answer.text)
            statuses[route, target] = answer.status_code
    assert socket.received
    assert not [it for it in private if it in json.dumps(socket.received)]
    return statuses


async def assert_undisturbed(owner, routes, ids, intrusion):
    before = await everything_seen_by(owner, routes, ids)
    assert sum(SECRET in text for text in before.values()) > 10
    socket = await owner.tenant.listen(owner.user)
    result = await intrusion()
    assert await everything_seen_by(owner, routes, ids) == before
    data(await owner.api.delete("/whatsapp/queue/job"))
    assert [await socket.wait_for("whatsapp_job_updated", id="job")] == socket.received
    return result


async def test_other_tenants_with_the_same_ids_see_and_change_nothing(person, gateway, routes):
    owner, twin = await person(*OWNER), await person("{}/y", OWNER[1])
    ids, _ = await asyncio.gather(furnish(owner, gateway, SECRET), furnish(twin, gateway, "own"))
    hook = {"url": f"{routes[0].receiver_url}/{SECRET}", "events": ["TenantErased"]}
    endpoint = data(await owner.api.post("/webhook-endpoints", json=hook))["id"]
    data(await owner.api.put("/users/someone", json={"username": SECRET}))
    upload = {"file": (f"{SECRET}.txt", SECRET.encode(), "text/plain")}
    file = data(await owner.api.post("/media", files=upload))["id"]
    private = [SECRET, owner.instance, *ids[4:6], endpoint, file]
    ids += [ACCOUNT, NUMBER, endpoint, file]
    intruders = [twin, *[await person(*neighbour) for neighbour in NEIGHBOURS]]
    await assert_undisturbed(
        owner,
        routes,
        ids,
        lambda: asyncio.gather(*(intrude(it, routes, ids, private) for it in intruders)),
    )


def of_authors(routes):
    """Settings and tickets belong to the tenant, and a message shows its ticket's contact."""
    demands = {it: "".join(it.permissions or it.any_permission) for it in routes}
    return [it for it in routes if demands[it].startswith("MESSAGE_") and it.path != "/users"]


@pytest.mark.parametrize("is_member", [False, True], ids=["a colleague", "a member"])
async def test_a_colleague_cannot_tell_anothers_ids_from_unknown_ones(
    person, gateway, routes, is_member
):
    permissions = set(NOT_SUPERVISING) - {"PLATFORM_ADMIN"}
    owner = await person(*OWNER, permissions=permissions)
    colleagues = [await person(OWNER[0], it, f"of-{len(it)}", permissions) for it in COLLEAGUES]
    ids, routes = await furnish(owner, gateway, SECRET), of_authors(routes)
    private = [f'"{field}":"{SECRET}"' for field in ("body", "message", "name", "text")]
    private += [*ids[4:6], '"failed-job"', '"failed-chat"']
    if is_member:
        binding = {"instance": owner.instance, "ownerUserId": owner.user}
        binding["memberUserIds"] = COLLEAGUES
        data(await owner.tenant.api.put(f"/whatsapp/accounts/{ACCOUNT}", json=binding))
    else:
        private.append(owner.instance)

    def intrusion():
        tried = [*ids, owner.user, "unknown"]
        return asyncio.gather(*(intrude(it, routes, tried, private) for it in colleagues))

    for statuses in await assert_undisturbed(owner, routes, ids, intrusion):
        for (route, target), status in statuses.items():
            if "{" in route.path:
                unknown = route.variants(["unknown"])["?" in target]
                assert status == statuses[route, unknown], (route, target)
            elif f"account_id={ACCOUNT}" in target and route.path.startswith("/whatsapp"):
                assert is_member or status == 404, route


async def test_a_supervisor_reads_all_and_changes_only_what_is_listed(person, gateway, routes):
    owner, supervisor = await person(*OWNER), await person(OWNER[0], "boss", "own")
    ids = await furnish(owner, gateway, SECRET)
    # Opt-outs and notifications are the tenant's and the caller's, whoever asks.
    routes = [it for it in of_authors(routes) if not re.search("opt-outs|notif", it.path)]

    statuses = await intrude(supervisor, routes, ids, [])

    reached = {
        str(route)
        for (route, target), status in statuses.items()
        if status < 300 and ("{" in route.path or f"account_id={ACCOUNT}" in target)
    }
    assert {it for it in reached if not it.startswith("GET")} == {
        *("POST /messages/{id}/cancel", "POST /whatsapp/queue/pause", "PATCH /whatsapp/settings"),
        *(f"POST /whatsapp/campaigns/{{id}}/{it}" for it in ("pause", "resume", "cancel")),
    }
    reads = ("/messages/{id}/history", "/whatsapp/queue", "/whatsapp/campaigns/{id}/results.csv")
    assert reached >= {f"GET {path}" for path in reads}


async def test_commands_cannot_reach_anothers_messages_or_queue(person, gateway, routes):
    owner = await person(*OWNER, permissions=NOT_SUPERVISING)
    ids = await furnish(owner, gateway, SECRET)
    intruders = [await person(*NEIGHBOURS[0], "own"), await person(OWNER[0], COLLEAGUES[0], "own")]
    job = {"number": NUMBER, "message": "Hi"}
    attempts = [
        ("EditMessage", {"id": "chat", "body": "Hi"}, "notPending"),
        ("CancelMessage", {"id": "chat"}, "notPending"),
        ("CancelMessage", {"id": "job"}, "notPending"),
        ("EnqueueMessage", {"account_id": ACCOUNT, **job}, "accountNotFound"),
        ("PauseQueue", {"account_id": ACCOUNT}, "accountNotFound"),
        ("ResumeQueue", {"account_id": ACCOUNT}, "accountNotFound"),
        ("UpdateSettings", {"account_id": ACCOUNT, "daily_cap": 1}, "accountNotFound"),
    ]

    async def intrusion():
        for it in intruders:
            socket = await it.tenant.listen(it.user)
            for type, fields, code in attempts:
                id = await it.tenant.command(type, {"userId": it.user, **fields})
                await socket.wait_for("command_rejected", commandId=id, message=code)

    await assert_undisturbed(owner, routes, ids, intrusion)


async def test_an_idempotency_key_is_its_users_alone(person):
    people = [await person(*it) for it in (OWNER, *NEIGHBOURS)]
    people += [await person(OWNER[0], user, account=f"of-{len(user)}") for user in COLLEAGUES]
    body = {"number": NUMBER, "message": "Hi", "send_at": in_seconds(3600)}
    answers = [
        await it.api.post("/whatsapp/send-message", json=body, headers={"Idempotency-Key": "k"})
        for it in people
    ]
    assert len({data(answer)["id"] for answer in answers}) == len(people)
