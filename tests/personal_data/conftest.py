"""One private stack for this folder: it prunes all the time, and its tests dump its database."""

import asyncio

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer as LocalServer

from tests.campaigns.fixtures import queue
from tests.support.stacks import quick_stack

__all__ = ["queue"]


class MediaHost:
    def __init__(self):
        self._files = []
        app = web.Application()
        app.router.add_get("/{number}", self._serve)
        self.server = LocalServer(app)

    def slow(self, content):
        """A URL, an event that says that it was asked for, and one that lets it answer."""
        self._files.append((content, asyncio.Event(), asyncio.Event()))
        return str(self.server.make_url(f"/{len(self._files) - 1}")), *self._files[-1][1:]

    async def _serve(self, request):
        content, asked, answer = self._files[int(request.match_info["number"])]
        asked.set()
        await answer.wait()
        return web.Response(body=content)


@pytest.fixture(scope="package")
async def media_host():
    host = MediaHost()
    async with host.server:
        yield host


@pytest.fixture(scope="package")
async def stack(infrastructure, tmp_path_factory, media_host):
    environment = {
        "RECADO_MEDIA_HOSTS": f"{media_host.server.host}:{media_host.server.port}",
        "RECADO_PRUNE_SECONDS": "0.3",
        "RECADO_SEND_TIMEOUT_SECONDS": "10",
        "RECADO_STALE_CLAIM_SECONDS": "20",
    }
    directory = tmp_path_factory.mktemp("personal-data")
    async with quick_stack(directory, infrastructure, environment=environment) as it:
        yield it
