"""A tenant to try things on, put in through the REST API like any other."""

import hashlib
import os
from datetime import timedelta

import httpx

from recado.devstack.errors import StackError
from recado.devstack.stack import Stack

TENANT = "demo"
USER = "agent"
# This number is reserved for fiction, so even a real gateway delivers the demo to nobody.
NUMBER = "+12025550123"

_REQUESTS: tuple[tuple[str, str, object], ...] = (
    (
        "PATCH",
        "/settings",
        {
            "timezone": "America/Sao_Paulo",
            "defaultCountry": "BR",
            "scheduledMessages": {"minLeadTimeMinutes": 0},
        },
    ),
    ("PUT", f"/users/{USER}", {"username": USER, "firstName": "Demo", "lastName": "Agent"}),
    ("PUT", "/whatsapp/accounts/main", {"instance": "demo", "ownerUserId": USER}),
    ("PUT", "/tickets/1", {"contactId": "contact-1", "accountId": "main", "number": NUMBER}),
    ("PUT", "/tickets/2", {"contactId": "contact-2"}),
)


def demo_token(stack: Stack) -> str:
    return stack.token(TENANT, USER, name="Demo Agent", lifetime=timedelta(days=30))


async def seed_once(stack: Stack) -> None:
    """Seeds a database only once, so that a restart keeps what the user has changed or deleted."""
    given_database = os.environ.get("RECADO_DATABASE_URL", "")
    done = stack.directory / f"demo-{hashlib.sha256(given_database.encode()).hexdigest()[:8]}"
    if done.exists():
        return
    async with httpx.AsyncClient(
        base_url=f"{stack.api_url}/api/v1",
        headers={"Authorization": f"Bearer {demo_token(stack)}"},
        timeout=30,
        trust_env=False,
    ) as api:
        for method, path, body in _REQUESTS:
            try:
                answer = await api.request(method, path, json=body)
                fault = None if answer.is_success else answer.text
            except httpx.TransportError as error:
                fault = repr(error)
            if fault is not None:
                raise StackError(
                    f"The demo data was refused at {method} {path}: {fault} "
                    "Start with --no-demo to do without it."
                )
    done.touch()


def curl_line(api_url: str, token: str) -> str:
    """Schedules a chat 5 s after it is pasted, with BSD's `date` or GNU's."""
    soon = "$(date -u -v+5S +%FT%TZ 2>/dev/null || date -u -d '+5 seconds' +%FT%TZ)"
    fields = '"ticketId":"1","messageType":"chat","body":"Hello from recado"'
    return (
        f"curl -s {api_url}/api/v1/scheduled-messages/create"
        f" -H 'Authorization: Bearer {token}' -H 'Content-Type: application/json'"
        f""" -d '{{{fields},"scheduledAt":"'"{soon}"'"}}'"""
    )
