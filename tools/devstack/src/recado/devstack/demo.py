"""A tenant to try things on, put in through the REST API like any other."""

import hashlib
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import timedelta
from pathlib import Path

from recado.client import Client, RecadoError
from recado.contracts import directory
from recado.devstack.errors import StackError
from recado.devstack.stack import Stack

TENANT = "demo"
USER = "agent"
# This number is reserved for fiction, so even a real gateway delivers the demo to nobody.
NUMBER = "+12025550123"


def demo_token(stack: Stack) -> str:
    return stack.token(TENANT, USER, name="Demo Agent", lifetime=timedelta(days=30))


def marker(stack: Stack, name: str) -> Path:
    """Each database is seeded once, so that a restart keeps what the user has changed."""
    given_database = os.environ.get("RECADO_DATABASE_URL", "")
    return stack.directory / f"{name}-{hashlib.sha256(given_database.encode()).hexdigest()[:8]}"


@asynccontextmanager
async def client(stack: Stack, token: str) -> AsyncIterator[Client]:
    try:
        async with Client(stack.api_url, token, trust_env=False) as recado:
            yield recado
    except RecadoError as error:
        raise StackError(f"The demo data was refused: {error} Try --no-demo.") from None


async def seed_once(stack: Stack) -> None:
    if not (done := marker(stack, "demo")).exists():
        async with client(stack, demo_token(stack)) as recado:
            await _seed(recado)
        done.touch()


async def _seed(recado: Client) -> None:
    rules = directory.SchedulingSettings(min_lead_time_minutes=0)
    await recado.change_settings(
        directory.TenantSettings(
            timezone="America/Sao_Paulo", default_country="BR", scheduled_messages=rules
        )
    )
    await recado.put_user(
        USER, directory.UserInput(username=USER, first_name="Demo", last_name="Agent")
    )
    await recado.put_account("main", directory.AccountInput(instance="demo", owner_user_id=USER))
    on_whatsapp = directory.TicketInput(contact_id="contact-1", account_id="main", number=NUMBER)
    await recado.put_ticket("1", on_whatsapp)
    await recado.put_ticket("2", directory.TicketInput(contact_id="contact-2"))


def curl_line(api_url: str, token: str) -> str:
    """Schedules a chat 5 s after it is pasted, with BSD's `date` or GNU's."""
    soon = "$(date -u -v+5S +%FT%TZ 2>/dev/null || date -u -d '+5 seconds' +%FT%TZ)"
    fields = '"ticketId":"1","messageType":"chat","body":"Hello from recado"'
    return (
        f"curl -s {api_url}/api/v1/scheduled-messages/create"
        f" -H 'Authorization: Bearer {token}' -H 'Content-Type: application/json'"
        f""" -d '{{{fields},"scheduledAt":"'"{soon}"'"}}'"""
    )
