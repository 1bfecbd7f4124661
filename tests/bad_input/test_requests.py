"""Malformed requests get the contract's error, and unusual ones that are allowed work."""

import asyncio
import json
import time
from urllib.parse import quote

import jwt
import pytest

from recado.runtime.auth import TENANT_PERMISSIONS
from tests.bad_input.damage import some_variants
from tests.support.tenant import data, fresh_number, in_seconds, refusal

INVALID = (400, "invalidRequest")
UNSTORABLE = ["a\x00b", "a\ud83db"]
ODD_IDS = ["a/b", "/", "a%2Fb", "100%", "%25", "😀/ü", "a b+c", "a?b#c", "a\nb", "a\n", "é" * 128]


def good_bodies(ticket, message):
    later = {"send_at": in_seconds(3600), "expires_at": in_seconds(7200), "kind": "marketing"}
    recurrence = {"every": "week", "interval": 1, "weekdays": ["mon"], "count": 3}
    recurrence |= {"until": in_seconds(86_400 * 30)}
    number = fresh_number()
    return {
        "POST /scheduled-messages/create": {
            "ticketId": ticket.id,
            "body": "Hi",
            "scheduledAt": in_seconds(3600),
            "parentId": "p",
            "expiresAt": in_seconds(7200),
            "recurrence": recurrence,
        },
        f"PATCH /scheduled-messages/update/{message['_id']}": {
            "body": "Hi",
            "scheduledAt": in_seconds(3600),
        },
        "POST /whatsapp/send-message": {"number": number, "message": "Hi", **later},
        "POST /whatsapp/send-media": {
            "number": number,
            "media": "aGk=",
            "media_type": "document",
            "caption": "Hi",
            "mime_type": "text/plain",
            "file_name": "a.txt",
        },
        "POST /whatsapp/campaigns": {
            "name": "n",
            "message": "Hi {{name}}",
            "country": "BR",
            **later,
            "recipients": [{"number": number, "name": "Ana"}],
        },
        "PUT /users/u": {"username": "u", "firstName": "Ana", "active": True},
        "PUT /tickets/t": {"contactId": "c", "accountId": "main", "number": number},
        "PATCH /whatsapp/settings": {
            "whatsapp_delay_min": 0,
            "whatsapp_delay_max": 1,
            "daily_cap": 5,
            "warm_up": [1],
            "send_window": {"days": ["mon"], "from": "09:00", "to": "18:00"},
        },
        "PATCH /settings": {
            "timezone": "America/Sao_Paulo",
            "defaultCountry": "BR",
            "optOutKeywords": ["X"],
            "scheduledMessages": {"maxHorizonDays": 90, "cancelledSystemMessage": "Gone"},
        },
    }


@pytest.fixture
async def bodies(tenant):
    await tenant.configure(scheduledMessages={"maxPendingPerTicket": 100})
    ticket = await tenant.ticket(await tenant.account(whatsapp_queue_enabled=False))
    return good_bodies(ticket, await tenant.schedule(ticket, after=3600))


def send(tenant, route, body):
    return tenant.api.request(*route.split(), content=body)


async def test_no_damage_to_a_good_body_is_a_server_error(tenant, bodies, thoroughness):
    faults = []
    for route, good in bodies.items():
        data(await send(tenant, route, json.dumps(good)))
        for body in some_variants(good, 40 * thoroughness):
            answer = await send(tenant, route, json.dumps(body))
            if answer.is_server_error:
                faults.append(f"{route} {json.dumps(body)[:400]}")
    assert not faults, "\n".join(faults)
    for path in ("/scheduled-messages/mine", "/whatsapp/queue", "/whatsapp/campaigns", "/tickets"):
        data(await tenant.api.get(path, params={"limit": 100}))


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"{",
        b"[]",
        b"null",
        b'"a"',
        b"\xff\xfe",
        b'{"a":NaN}',
        b'{"a":%b}' % (b"9" * 5000),
        b"[" * 500000,
        b'{"a":' * 100000 + b"1" + b"}" * 100000,
    ],
    ids=lambda body: repr(body[:10]),
)
async def test_a_body_that_is_no_json_object_or_is_too_deep_is_invalid(tenant, bodies, body):
    answers = {route: refusal(await send(tenant, route, body)) for route in bodies}
    assert answers == dict.fromkeys(bodies, INVALID)


@pytest.mark.parametrize("text", UNSTORABLE, ids=ascii)
async def test_a_nul_or_half_a_surrogate_in_any_text_field_is_invalid(tenant, bodies, text):
    for route, good in bodies.items():
        for field in (name for name, value in good.items() if isinstance(value, str)):
            answer = await send(tenant, route, json.dumps({**good, field: text}))
            assert refusal(answer) == INVALID, (route, field)


@pytest.mark.parametrize("escaped", ["a%00b", "a%ED%A0%BDb", "a%FFb", "x" * 129])
async def test_an_id_in_a_path_or_query_that_is_not_storable_text_is_invalid(tenant, escaped):
    await tenant.account()
    answers = {
        path: (await tenant.api.get(path.format(escaped))).status_code
        for path in (
            *("/tickets/{}", "/scheduled-messages/by-ticket/{}", "/whatsapp/queue/{}"),
            *("/whatsapp/queue?account_id={}", "/whatsapp/queue?campaign_id={}"),
        )
    }
    assert answers == dict.fromkeys(answers, 400)


@pytest.mark.parametrize("query", ["page=0", "page=1e3", f"page={10**30}", "limit=101", "status=x"])
async def test_a_bad_query_is_invalid_and_named(tenant, query):
    answer = await tenant.api.get(f"/scheduled-messages/mine?{query}")
    assert refusal(answer) == INVALID
    assert query.partition("=")[0] in answer.json()["detail"]


@pytest.mark.parametrize("header", ["Idempotency-Key", "traceparent", "Content-Type"])
async def test_bytes_that_are_not_text_in_a_header_do_no_harm(tenant, header):
    await tenant.account(whatsapp_queue_enabled=False)
    body = {"number": fresh_number(), "message": "Hi"}
    headers = {header: b"\xed\xa0\xbd\xff"}
    data(await tenant.api.post("/whatsapp/send-message", json=body, headers=headers))


async def test_a_nul_in_a_header_is_a_bad_request(stack):
    reader, writer = await asyncio.open_connection("127.0.0.1", stack.service("scheduler-api").port)
    writer.write(b"GET /api/v1/settings HTTP/1.1\r\nHost: a\r\nIdempotency-Key: a\x00b\r\n\r\n")
    assert b" 400 " in await reader.readline()
    writer.close()


@pytest.mark.parametrize("id", ODD_IDS, ids=lambda id: ascii(id[:8]))
async def test_an_id_may_hold_any_text(tenant, gateway, id):
    api, escaped = tenant.client(id), quote(id, safe="")
    instance = tenant.id
    binding = {"instance": instance, "ownerUserId": id}
    assert data(await api.put(f"/whatsapp/accounts/{escaped}", json=binding))["id"] == id
    assert data(await api.put(f"/users/{escaped}", json={"username": "ana"}))["id"] == id
    ticket = {"contactId": id, "accountId": id, "number": fresh_number()}
    assert data(await api.put(f"/tickets/{escaped}", json=ticket))["id"] == id
    socket = await tenant.listen(id)
    request = {"ticketId": id, "body": "Hi", "scheduledAt": in_seconds(3600)}
    message = data(await api.post("/scheduled-messages/create", json=request))
    listed = data(await api.get(f"/scheduled-messages/by-ticket/{escaped}"))["results"]
    assert [it["_id"] for it in listed] == [message["_id"]]

    job = await tenant.enqueue("Hello", client=api)
    await socket.wait_for("whatsapp_job_updated", id=job["id"], account_id=id, status="sent")
    assert [call.text for call in await gateway.received(instance)] == ["Hello"]
    assert data(await api.get("/whatsapp/queue/stats", params={"account_id": id}))["sent"] == 1
    data(await api.delete(f"/tickets/{escaped}"))
    await socket.wait_for("scheduled_message_cancelled", ticketId=id, reason="ticket_deleted")


def claims(**changes):
    good = {"sub": "agent", "tenantId": "t", "permissions": list(TENANT_PERMISSIONS)}
    return good | {"exp": int(time.time()) + 600} | changes


async def test_a_token_that_proves_nothing_is_unauthorized(stack, tenant):
    def signed(**changes):
        return jwt.encode(claims(**changes), stack.jwt_secret)

    async def ask(token):
        return await tenant.api.get("/settings", headers={"Authorization": b"Bearer " + token})

    data(await ask(signed().encode()))
    tokens = {
        "alg none": jwt.encode(claims(), None, algorithm="none"),
        "another key": jwt.encode(claims(), "k" * 64),
        "no signature": signed().rpartition(".")[0] + ".",
        "expired": signed(exp=int(time.time()) - 1),
        "not ascii": "😀.😀.😀",
        "deep header": jwt.utils.base64url_encode(b"[" * 10_000).decode() + ".e30.",
        **{f"exp {value}": signed(exp=value) for value in (None, "9999999999", float("inf"))},
        **{f"permissions {value}": signed(permissions=value) for value in ("MESSAGE_READ", [[]])},
        **{
            f"{claim} {value!a}": signed(**{claim: value})
            for claim in ("sub", "tenantId")
            for value in (*UNSTORABLE, "", "x" * 129, None, True, 1.5, ["a"])
        },
        **{f"name {value!a}": signed(name=value) for value in UNSTORABLE},
    }
    answers = {name: refusal(await ask(token.encode())) for name, token in tokens.items()}
    assert answers == dict.fromkeys(tokens, (401, "unauthorized"))


async def test_errors_carry_cors_headers_for_an_allowed_origin_only(make_stack, make_tenant):
    origin = "https://desk.example"
    others = ("dispatcher", "whatsapp-sender", "connection-monitor", "notifier")
    stack = await make_stack(
        replicas=dict.fromkeys(others, 0), environment={"RECADO_CORS_ORIGINS": origin}
    )
    tenant = await make_tenant(stack)
    for asking, allowed in ((origin, origin), ("https://other.example", None)):
        api, powerless = tenant.client(), tenant.client(permissions=[])
        api.headers["Origin"] = powerless.headers["Origin"] = asking
        answers = [
            await api.patch("/settings", content=b"{"),
            await api.get("/settings", headers={"Authorization": ""}),
            await powerless.get("/tickets"),
            await api.get("/nothing"),
            await api.delete("/settings"),
            await api.patch("/settings", content=bytes(2**20 + 1)),
        ]
        assert [refusal(answer)[0] for answer in answers] == [400, 401, 403, 404, 405, 413]
        assert {it.headers.get("access-control-allow-origin") for it in answers} == {allowed}
