import asyncio
import time

import httpx
import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from recado.devstack.gateway.control import GatewayControl
from recado.devstack.gateway.server import SimulatedGateway
from recado.domain.gateway import Outgoing
from recado.gateways.evolution.client import Evolution
from recado.gateways.evolution.webhooks import Events
from tests.support.files import file_of


@pytest.fixture
async def simulator():
    async with SimulatedGateway(key="key") as running:
        yield running


@pytest.fixture
async def control(simulator):
    async with GatewayControl(simulator.url) as client:
        yield client


@pytest.fixture
async def gateway(simulator):
    async with Evolution(simulator.url, simulator.key) as client:
        yield client


@pytest.fixture
async def http(simulator):
    headers = {"apikey": simulator.key}
    async with httpx.AsyncClient(
        base_url=simulator.url, headers=headers, trust_env=False
    ) as client:
        yield client


@pytest.fixture
def send(gateway):
    async def send(
        *,
        instance="shop",
        upload=None,
        start_in=30,
        timeout=30,
        wait_turn=None,
        via=gateway,
        **fields,
    ):
        usual = {"address": "5511987654321@s.whatsapp.net", "form": "text", "text": "olá"}
        outgoing, start_by = Outgoing(**usual | fields), time.monotonic() + start_in
        return await via.send(
            instance,
            outgoing,
            upload=file_of(upload) if isinstance(upload, bytes) else upload,
            start_by=start_by,
            timeout=timeout,
            wait_turn=wait_turn,
        )

    return send


class Hook:
    """Reads the webhooks of "shop", answering with `statuses` and then 200."""

    def __init__(self):
        self.reports = asyncio.Queue()
        self.statuses = []

    async def handle(self, request):
        if request.headers.get("x-recado-secret") != "secret":
            return web.Response(status=401)
        if report := Events().read(await request.read())[1]:
            self.reports.put_nowait(report)
        return web.Response(status=self.statuses.pop(0) if self.statuses else 200)

    async def next(self):
        return await asyncio.wait_for(self.reports.get(), 10)


@pytest.fixture
async def hook(gateway):
    hook = Hook()
    async with RawTestServer(hook.handle) as server:
        await gateway.webhook.turn_on("shop", None, str(server.make_url("/")), "secret")
        yield hook
