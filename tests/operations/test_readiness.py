import asyncio
from urllib.parse import urlsplit

from recado.devstack.service import SERVICES
from tests.operations.support import sql
from tests.support.tenant import refusal
from tests.support.waiting import eventually


async def test_without_postgres_the_services_with_callers_stay_ready_and_answer(
    stack, tenant, infrastructure
):
    name, admin = urlsplit(stack.database_url).path[1:], infrastructure.database_url

    async def ready():
        answers = await asyncio.gather(*(stack.service(it).is_ready() for it in SERVICES))
        return {service for service, answer in zip(SERVICES, answers, strict=True) if answer}

    async def all_are_ready():
        return await ready() == set(SERVICES)

    await sql(admin, f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
    try:
        end_sessions = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = $1"

        async def no_session_is_left():
            return not await sql(admin, end_sessions, name)

        await eventually(no_session_is_left)
        assert await ready() == {"scheduler-api", "connection-monitor", "notifier"}
        assert refusal(await tenant.api.get("/whatsapp/accounts")) == (503, "unavailable")
    finally:
        await sql(admin, f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
    await eventually(all_are_ready)
