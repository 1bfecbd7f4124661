import json
import time

import jwt

from recado.runtime.auth import TENANT_PERMISSIONS
from tests.scheduled.steps import HOUR, create
from tests.support.tenant import data, in_seconds, refusal

ROUTES = {
    "MESSAGE_CREATE": """POST /scheduled-messages/create, POST /scheduled-messages/retry/x,
        POST /whatsapp/send-message, POST /whatsapp/send-media, POST /whatsapp/send-audio,
        POST /whatsapp/campaigns, POST /whatsapp/queue/x/retry""",
    "MESSAGE_READ": """GET /scheduled-messages/mine, GET /scheduled-messages/by-ticket/x,
        GET /whatsapp/queue, GET /whatsapp/queue/x, GET /whatsapp/queue/stats,
        GET /whatsapp/settings, GET /whatsapp/accounts, GET /notifications""",
    "MESSAGE_UPDATE": """PATCH /scheduled-messages/update/x, POST /whatsapp/queue/pause,
        POST /whatsapp/queue/resume, PATCH /whatsapp/settings""",
    "MESSAGE_DELETE": """PATCH /scheduled-messages/cancel/x, POST /whatsapp/queue/clear,
        DELETE /whatsapp/queue/x""",
    "TENANT_ADMIN": """PATCH /settings, PUT /users/x, PUT /tickets/x, GET /tickets/x,
        DELETE /tickets/x, GET /tickets, GET /tickets/x/messages""",
    "PLATFORM_ADMIN": "PUT /whatsapp/accounts/x, DELETE /whatsapp/accounts/x",
}


def bearer(tenant, *, secret=None, **changes):
    claims = {"sub": "agent", "tenantId": tenant.id, "permissions": list(TENANT_PERMISSIONS)}
    claims |= {"exp": time.time() + HOUR, **changes}
    claims = {name: value for name, value in claims.items() if value is not None}
    return {"Authorization": f"Bearer {jwt.encode(claims, secret or tenant.stack.jwt_secret)}"}


async def test_each_route_needs_its_permission_and_no_other(tenant):
    for permission, routes in ROUTES.items():
        only = tenant.client(permissions=[permission])
        others = tenant.client(permissions=set(TENANT_PERMISSIONS) - {permission})
        for method, path in map(str.split, routes.split(",")):
            assert refusal(await others.request(method, path)) == (403, "forbidden"), path
            assert (await only.request(method, path)).status_code in (200, 400, 404), path


async def test_a_token_that_proves_nothing_is_unauthorized(tenant):
    data(await tenant.api.get("/settings", headers=bearer(tenant)))
    for headers in [
        {"Authorization": ""},
        {"Authorization": "Bearer nonsense"},
        bearer(tenant, secret="another secret of thirty-two letters"),
        bearer(tenant, exp=time.time() - 1),
        *(bearer(tenant, **{claim: None}) for claim in ("exp", "sub", "tenantId")),
    ]:
        assert refusal(await tenant.api.get("/settings", headers=headers)) == (401, "unauthorized")


async def test_contacts_never_schedule(tenant):
    contact = tenant.client()
    contact.headers.update(bearer(tenant, sendType="contact"))
    assert refusal(await create(contact, await tenant.ticket())) == (403, "forbidden")


async def test_an_integer_id_is_read_as_its_digits(tenant):
    ticket, author = await tenant.ticket(id="42"), tenant.client()
    author.headers.update(bearer(tenant, sub=7))
    record = data(await create(author, ticket, ticketId=42, parentId=9))
    assert [record[it] for it in ("ticketId", "authorUserId", "parentId")] == ["42", "7", "9"]


async def test_a_request_that_cannot_be_read_gets_a_code_and_a_sentence(tenant):
    ticket = await tenant.ticket()
    request = {"ticketId": ticket.id, "messageType": "chat", "scheduledAt": in_seconds(HOUR)}
    for path, content, status, code, reason in [
        ("create", "{", 400, "invalidRequest", "notJson"),
        ("create", "", 400, "invalidRequest", "required"),
        ("create", "[]", 400, "invalidRequest", "wrongType"),
        ("create", json.dumps(request | {"body": "\ud83d"}), 400, "invalidRequest", "notJson"),
        (
            "create",
            json.dumps(request | {"body": "x" * 10_000_000}),
            413,
            "tooLarge",
            "requestTooLarge",
        ),
        ("nowhere", "{}", 404, "notFound", None),
    ]:
        answer = await tenant.api.post(f"/scheduled-messages/{path}", content=content)
        error = answer.json()
        assert error.pop("detail").endswith(".")
        assert (error.pop("reason", None), "params" in error) == (reason, reason is not None)
        error.pop("params", None)
        assert (answer.status_code, error) == (status, {"statusCode": status, "message": code})
    longest = "👋" * 65_536
    assert data(await create(tenant.api, ticket, body=longest))["body"] == longest


async def test_no_origin_is_allowed_by_default(tenant):
    answer = await tenant.api.get("/settings", headers={"Origin": "https://desk.example"})
    assert "access-control-allow-origin" not in answer.headers
