from collections import Counter

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer


class FileHost:
    """A loopback server. `routes` has each path's bytes, or a handler."""

    def __init__(self):
        self.routes, self.hits = {}, Counter()

    async def handle(self, request):
        self.hits[request.raw_path] += 1
        route = self.routes.get(request.raw_path)
        if callable(route):
            return await route(request)
        return web.Response(body=route) if route is not None else web.Response(status=404)

    def url(self, path, route=None):
        self.routes[path] = route
        return f"http://{self.address}{path}"

    def redirect(self, path, location):
        async def redirect(_):
            return web.Response(status=302, headers={"Location": location})

        return self.url(path, redirect)


async def serve():
    host = FileHost()
    async with RawTestServer(host.handle) as server:
        host.address, host.port = f"127.0.0.1:{server.port}", server.port
        yield host


listed = pytest.fixture(scope="module", name="listed")(serve)
unlisted = pytest.fixture(scope="module", name="unlisted")(serve)
hung = pytest.fixture(scope="module", name="hung")(serve)
