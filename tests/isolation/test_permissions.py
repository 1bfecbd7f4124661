import re
import time

import jwt

from recado.runtime.auth import TENANT_PERMISSIONS
from tests.support.tenant import refusal

# The rule as callers are told it, apart from the code. The first match decides.
DEMANDED = {
    r"GET /settings": "",
    r"\w+ /gateways.*": "GATEWAY_ADMIN",
    r"GET /whatsapp/templates": "MESSAGE_READ|MESSAGE_CREATE",
    r"POST /whatsapp/accounts/{id}/pair": "MESSAGE_UPDATE|PLATFORM_ADMIN",
    r"\w+ /(contacts/.*|events|webhook-endpoints.*)": "TENANT_ADMIN MESSAGE_SUPERVISE",
    r"POST /media": "MESSAGE_CREATE|MESSAGE_UPDATE",
    r"GET /media/.*": "MESSAGE_READ|MESSAGE_SUPERVISE|TENANT_ADMIN",
    r"GET /usage|POST /messages/.*": "MESSAGE_SUPERVISE",
    r"GET /messages.*": "MESSAGE_READ|MESSAGE_SUPERVISE",
    r"GET /users": "MESSAGE_SUPERVISE|TENANT_ADMIN",
    r"GET /whatsapp/accounts": "MESSAGE_READ|MESSAGE_SUPERVISE|PLATFORM_ADMIN",
    r"\w+ /(settings|users|tickets)\b.*": "TENANT_ADMIN",
    r"(PUT|POST|DELETE) /whatsapp/accounts/.*|GET .*/webhook": "PLATFORM_ADMIN",
    r"GET (/answers|.*/check-ticket)/.*": "MESSAGE_CREATE",
    r"GET .*|POST /notifications/.*": "MESSAGE_READ",
    r"POST .*/(create|send-\w+|campaigns|retry|retry/{id})": "MESSAGE_CREATE",
    r"DELETE .*|POST .*/clear|PATCH .*/cancel/{id}": "MESSAGE_DELETE",
    r".*": "MESSAGE_UPDATE",
}


def demanded_by(route):
    return next(it for pattern, it in DEMANDED.items() if re.fullmatch(pattern, str(route)))


async def test_each_route_demands_its_permission_and_no_other(tenant, routes):
    for route in routes:
        demanded, target = demanded_by(route), route.variants(["unknown"])[0]
        assert (" ".join(route.permissions) or "|".join(route.any_permission)) == demanded, route
        for choices in (it.split("|") for it in demanded.split()):
            without = tenant.client(permissions=set(TENANT_PERMISSIONS) - set(choices))
            assert refusal(await route.call(without, target)) == (403, "forbidden"), route
        for enough in demanded.split("|"):
            if str(route) == "GET /whatsapp/accounts" and enough != "MESSAGE_READ":
                target = f"{route.path}?all=true"
            answer = await route.call(tenant.client(permissions=enough.split()), target, tenant.id)
            assert answer.status_code in (200, 201, 400, 404), (route, answer.text)


async def test_no_route_answers_without_a_token_or_to_a_contact(stack, tenant, routes):
    claims = {"sub": "c", "tenantId": tenant.id, "permissions": TENANT_PERMISSIONS}
    token = jwt.encode(claims | {"sendType": "contact", "exp": time.time() + 600}, stack.jwt_secret)
    for header, expected in (("", (401, "unauthorized")), (f"Bearer {token}", (403, "forbidden"))):
        for route in routes:
            target = route.variants(["unknown"])[0]
            answer = await route.call(tenant.api, target, headers={"Authorization": header})
            assert refusal(answer) == expected, route
