"""Runs the simulated gateway in this process."""

import asyncio
from contextlib import AsyncExitStack
from pathlib import Path
from typing import Self

import aiohttp
from aiohttp import web

from recado.devstack.gateway.cloud.api import CloudApi
from recado.devstack.gateway.cloud.businesses import Businesses
from recado.devstack.gateway.cloud.contacts import Contacts
from recado.devstack.gateway.cloud.manager import Manager
from recado.devstack.gateway.cloud.sends import CloudSends
from recado.devstack.gateway.cloud.webhooks import CloudWebhooks
from recado.devstack.gateway.control_api import ControlApi
from recado.devstack.gateway.evolution_api import EvolutionApi
from recado.devstack.gateway.model import Outage
from recado.devstack.gateway.pairing import Pairing
from recado.devstack.gateway.sends import Sends
from recado.devstack.gateway.webhooks import Webhooks
from recado.devstack.gateway.whatsapp import WhatsApp
from recado.devstack.gateway.wire import MAX_BODY_BYTES
from recado.devstack.gateway.world import World

_NODE_KEEP_ALIVE_SECONDS = 5
_PAGE_FILES = {"/": "index.html", "/page.js": "page.js", "/page.css": "page.css"}
_PAGE_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


class SimulatedGateway:
    """An async context manager. Port 0 takes a free one; `url` says which."""

    def __init__(self, *, key: str, port: int = 0, host: str = "127.0.0.1") -> None:
        self.key = key
        self._host = host
        self._port = port
        self._world = World(key)
        self._outage_lock = asyncio.Lock()

    @property
    def url(self) -> str:
        return f"http://{self._host}:{self._port}"

    @property
    def cloud_url(self) -> str:
        return f"{self.url}/cloud/v25.0"

    async def __aenter__(self) -> Self:
        async with AsyncExitStack() as stack:
            session = await stack.enter_async_context(
                aiohttp.ClientSession(
                    connector=aiohttp.TCPConnector(keepalive_timeout=2),
                    timeout=aiohttp.ClientTimeout(sock_connect=30, sock_read=30),
                )
            )
            self._runner = web.AppRunner(
                self._application(session),
                access_log=None,
                handler_cancellation=False,  # A send goes on after its caller hangs up.
                keepalive_timeout=_NODE_KEEP_ALIVE_SECONDS,
                shutdown_timeout=0.1,
            )
            await self._runner.setup()
            stack.push_async_callback(self._runner.cleanup)
            stack.push_async_callback(self._cancel_tasks)
            await self._listen()
            self._stack = stack.pop_all()
        return self

    async def __aexit__(self, *exc_info: object) -> None:
        await self._stack.aclose()

    def _application(self, session: aiohttp.ClientSession) -> web.Application:
        world = self._world
        webhooks = Webhooks(world, session)
        whatsapp = WhatsApp(world, webhooks)
        pairing = Pairing(world, whatsapp)
        evolution = EvolutionApi(world, whatsapp, Sends(world, whatsapp, webhooks), pairing)
        businesses = Businesses()
        cloud_webhooks = CloudWebhooks(world, session)
        contacts = Contacts(world, businesses, cloud_webhooks)
        manager = Manager(world, businesses, cloud_webhooks)
        cloud = CloudApi(world, businesses, CloudSends(world, contacts), cloud_webhooks)
        control = ControlApi(
            world, whatsapp, pairing, contacts, manager, lambda it: world.spawn(self._go_away(it))
        )
        app = web.Application(client_max_size=MAX_BODY_BYTES)
        app.add_routes(web.get(path, _page_file) for path in _PAGE_FILES)
        app.add_routes(control.routes())
        app.add_routes(cloud.routes())
        app.add_routes(evolution.routes())
        return app

    async def _listen(self) -> None:
        self._site = web.TCPSite(self._runner, self._host, self._port, backlog=4096)
        await self._site.start()
        self._port = self._runner.addresses[0][1]
        self._world.url = self.url

    async def _go_away(self, outage: Outage) -> None:
        async with self._outage_lock:
            await self._site.stop()
            assert self._runner.server
            for connection in self._runner.server.connections:
                if connection.transport:
                    connection.transport.close()
            await asyncio.sleep(outage.seconds)
            await self._listen()

    async def _cancel_tasks(self) -> None:
        for task in self._world.tasks:
            task.cancel()
        await asyncio.gather(*self._world.tasks, return_exceptions=True)


async def _page_file(request: web.Request) -> web.FileResponse:
    path = Path(__file__).parent / "page" / _PAGE_FILES[request.path]
    return web.FileResponse(path, headers=_PAGE_HEADERS)
