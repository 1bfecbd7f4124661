import re
import time

import jwt

from recado.runtime.auth import ALL_PERMISSIONS
from tests.support.tenant import refusal

# The rule as callers are told it, apart from the code. The first match decides.
DEMANDED = {
    r"GET /settings": "",
    r"\w+ /contacts/.*": "TENANT_ADMIN MESSAGE_SUPERVISE",
    r"\w+ /(settings|users|tickets)\b.*": "TENANT_ADMIN",
    r"(PUT|DELETE) /whatsapp/accounts/.*|GET .*/webhook": "PLATFORM_ADMIN",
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
        permissions, target = demanded_by(route).split(), route.variants(["unknown"])[0]
        assert list(route.permissions) == permissions, route
        for permission in permissions:
            without = tenant.client(permissions=set(ALL_PERMISSIONS) - {permission})
            assert refusal(await route.call(without, target)) == (403, "forbidden"), route
        only = tenant.client(permissions=permissions)
        answer = await route.call(only, target, tenant.id)
        assert answer.status_code in (200, 201, 400, 404), (route, answer.text)


async def test_no_route_answers_without_a_token_or_to_a_contact(stack, tenant, routes):
    claims = {"sub": "c", "tenantId": tenant.id, "permissions": ALL_PERMISSIONS}
    token = jwt.encode(claims | {"sendType": "contact", "exp": time.time() + 600}, stack.jwt_secret)
    for header, expected in (("", (401, "unauthorized")), (f"Bearer {token}", (403, "forbidden"))):
        for route in routes:
            target = route.variants(["unknown"])[0]
            answer = await route.call(tenant.api, target, headers={"Authorization": header})
            assert refusal(answer) == expected, route
