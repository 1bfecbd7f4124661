"""One private stack for this folder: its tests count across tenants, and stop services."""

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer as LocalServer

from tests.support.stacks import quick_stack


@pytest.fixture(scope="package")
def exports():
    """The bodies that the services have posted to the OTLP receiver."""
    return []


@pytest.fixture(scope="package")
async def stack(infrastructure, tmp_path_factory, exports):
    async def collect(request):
        exports.append(await request.read())
        return web.Response()

    app = web.Application()
    app.router.add_post("/v1/traces", collect)
    async with LocalServer(app) as collector:
        environment = {
            "RECADO_OTLP_ENDPOINT": str(collector.make_url("")),
            "OTEL_BSP_SCHEDULE_DELAY": "200",
            "RECADO_PRUNE_SECONDS": "0.5",
            "RECADO_SEND_TIMEOUT_SECONDS": "10",
            "RECADO_STALE_CLAIM_SECONDS": "20",
        }
        directory = tmp_path_factory.mktemp("operations")
        async with quick_stack(directory, infrastructure, environment=environment) as it:
            yield it
