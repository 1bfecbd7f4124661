"""Requests generated from the served OpenAPI document, valid and invalid."""

import asyncio
from random import Random

import requests
import schemathesis
from hypothesis import HealthCheck, Phase, assume, given, seed, settings
from schemathesis import GenerationMode, checks
from schemathesis.core.failures import FailureGroup

from tests.support.cloud import OPERATOR, template
from tests.support.files import OGG, encoded
from tests.support.tenant import data, fresh_number, in_seconds

CHECKS = [
    checks.not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_headers_conformance,
    checks.response_schema_conformance,
]


async def real_values(tenant, cloud, path):
    """Generated ids, numbers and times are nearly all refused, so some give way to these."""
    await tenant.configure(
        timezone="UTC", scheduledMessages={"enabled": True, "maxPendingPerTicket": 1000}
    )
    ticket, later = await tenant.ticket(await tenant.account()), in_seconds(3600)
    number, id = f"+{fresh_number()}", ticket.id
    if path.startswith("/api/v1/scheduled-messages"):
        id = (await tenant.schedule(ticket, after=3600))["_id"]
    elif "/queue/" in path:
        id = (await tenant.enqueue(send_at=later))["id"]
    elif "/campaigns/" in path:
        rows = {"name": "n", "message": "Hi", "recipients": [{"number": number}], "send_at": later}
        id = data(await tenant.api.post("/whatsapp/campaigns", json=rows))["id"]
    elif "/accounts/" in path:
        id = (await tenant.account("other", owner="colleague")).id
    elif "/gateways" in path:
        id = data(await cloud.put())["id"]
    elif path.endswith("/send-template"):
        await cloud.account()
    elif "/opt-outs" in path:
        data(await tenant.api.put(f"/whatsapp/opt-outs/{number}"))
    return {
        "id": id,
        "ticketId": ticket.id,
        "account_id": "main",
        "accountId": "main",
        "number": number,
        "recipients": [{"number": number}],
        "template": template() if path.endswith("/send-template") else None,
        "country": "BR",
        "scheduledAt": later,
        "send_at": later,
        "expiresAt": None,
        "expires_at": None,
        "media": "aGk=",
        "audio": encoded(OGG),
        "timezone": "UTC",
        "defaultCountry": "BR",
    }


def exercise(operation, session, real, examples, simulator):
    """Returns the statuses that it got, and what was wrong with the answers."""
    statuses, faults, chance = set(), [], Random(0)

    @seed(0)
    @settings(
        max_examples=examples,
        deadline=None,
        database=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(operation.as_strategy() | operation.as_strategy(GenerationMode.NEGATIVE))
    def attempt(case):
        assume("://" not in repr(case.body))  # recado would look the host up.
        if chance.random() < 0.85:
            for part in (case.path_parameters, case.query, case.body):
                if isinstance(part, dict):
                    part.update({name: real[name] for name in part.keys() & real.keys()})
        if "/gateways" in operation.path and isinstance(case.body, dict):
            case.body["url"] = simulator  # No stored gateway may have the default address.
        response = case.call(session=session, timeout=30)
        statuses.add(response.status_code)
        try:
            case.validate_response(response, checks=CHECKS)
        except FailureGroup as failures:
            faults.append(f"{operation.label}: {failures.message[:1500]}")

    attempt()
    return statuses, faults[:2]


async def test_generated_requests_get_documented_answers_and_no_5xx(
    stack, tenant, cloud, thoroughness
):
    schema = schemathesis.openapi.from_url(f"{stack.api_url}/openapi.json")
    schema.config.generation.update(with_security_parameters=False)
    faults, never_succeeded = [], []
    operations = [it.ok() for it in schema.include(path_regex="^/api/").get_all_operations()]
    with requests.Session() as session:
        session.trust_env = False
        session.headers["Authorization"] = f"Bearer {tenant.token(permissions=OPERATOR)}"
        for operation in operations:
            real = await real_values(tenant, cloud, operation.path)
            examples = (20 if operation.body else 6) * thoroughness
            statuses, found = await asyncio.to_thread(
                exercise, operation, session, real, examples, cloud.url
            )
            faults += found
            never_succeeded += [operation.label] * (min(statuses) >= 300)
    assert not faults, "\n".join(faults)
    assert len(never_succeeded) < len(operations) / 4, never_succeeded
