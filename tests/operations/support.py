import json

import aiohttp
import asyncpg
from prometheus_client.parser import text_string_to_metric_families

from tests.support.tenant import data
from tests.support.waiting import eventually

PATIENCE = 60


async def samples(replica):
    async with aiohttp.request("GET", f"{replica.url}/metrics") as answer:
        families = text_string_to_metric_families(await answer.text())
    return [sample for family in families for sample in family.samples]


async def gauges(stack):
    """The dispatcher's, by their name without the prefix, or a paused count by its reason."""
    return {
        sample.labels.get("reason", sample.name.removeprefix("recado_")): sample.value
        for sample in await samples(stack.service("dispatcher"))
    }


async def recado(stack, *arguments, status=0, **variables):
    """The output of a command that must end with that status."""
    done = await stack.cli(*arguments, environment=variables)
    assert done.returncode == status, done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    return done.stdout + done.stderr


async def status_of(stack):
    return json.loads(await recado(stack, "status", "--json"))


async def sql(url, statement, *arguments):
    connection = await asyncpg.connect(url)
    try:
        return await connection.fetch(statement, *arguments)
    finally:
        await connection.close()


async def job_becomes(tenant, job_id, status):
    async def reached():
        answer = await tenant.api.get(f"/whatsapp/queue/{job_id}")
        assert data(answer)["status"] == status
        return data(answer)

    return await eventually(reached, timeout=PATIENCE, interval=0.1)
