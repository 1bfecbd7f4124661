"""Every server here is on loopback, which stands for a private network unless it is listed."""

import asyncio
import gzip
import socket

import pytest
from aiohttp import web
from aiohttp.abc import AbstractResolver

from recado.outbound.client import CallFailed, GuardedClient


class ToLoopback(AbstractResolver):
    async def resolve(self, host, port=0, family=socket.AF_INET):
        found = {"host": "127.0.0.1", "port": port, "family": socket.AF_INET}
        return [found | {"hostname": host, "proto": 0, "flags": socket.AI_NUMERICHOST}]

    async def close(self):
        pass


@pytest.fixture
async def fetch(listed):
    hosts = [listed.address, f"files.internal:{listed.port}"]
    async with GuardedClient(hosts, resolver=ToLoopback()) as client:

        async def fetch(url, *, most=1000, seconds=20, redirects=3):
            async with client.request("GET", url, seconds=seconds, redirects=redirects) as answer:
                return answer.status, b"".join([piece async for piece in answer.pieces(most)])

        yield fetch


async def test_a_listed_host_is_reached_through_redirects_with_its_url_unchanged(fetch, listed):
    signed = "/a%2Fb%20c.pdf?sig=x%2By%3D&empty="
    listed.url(signed, b"file")
    by_name = f"http://files.internal:{listed.port}/relative"
    listed.redirect("/relative", signed)

    assert await fetch(listed.redirect("/first", by_name)) == (200, b"file")


@pytest.mark.parametrize("host", ["127.0.0.1", "2130706433", "localhost", "files.example.com"])
async def test_a_private_address_is_not_dialled_directly_or_by_redirect(
    fetch, listed, unlisted, host
):
    private = f"http://{host}:{unlisted.port}/secret"
    for url in (private, listed.redirect("/away", private)):
        with pytest.raises(CallFailed, match="not public"):
            await fetch(url)
    assert not unlisted.hits


async def test_a_redirect_to_another_scheme_or_in_a_circle_gives_no_file(fetch, listed):
    with pytest.raises(CallFailed, match="well-formed"):
        await fetch(listed.redirect("/scheme", "file:///no-such-file"))
    assert await fetch(listed.redirect("/circle", "/circle")) == (302, b"")
    assert listed.hits["/circle"] == 4


async def endless(request, pause=0):
    response = web.StreamResponse()
    await response.prepare(request)
    while request.transport:
        await response.write(b"x")
        await asyncio.sleep(pause)
    return response


async def packed(_):
    return web.Response(body=gzip.compress(bytes(100_000)), headers={"Content-Encoding": "gzip"})


@pytest.mark.parametrize("route", [bytes(1001), endless, packed], ids=["plain", "endless", "gzip"])
async def test_the_size_is_bounded(fetch, listed, route):
    with pytest.raises(CallFailed, match="over 1,000 bytes"):
        await fetch(listed.url("/large", route))


async def test_the_time_is_bounded_for_a_host_that_trickles(fetch, listed):
    with pytest.raises(CallFailed, match="took over"):
        await fetch(listed.url("/trickle", lambda request: endless(request, 0.05)), seconds=0.3)


async def test_a_file_that_is_cut_short_is_not_taken_for_whole(fetch, listed):
    async def cut(request):
        response = web.StreamResponse(headers={"Content-Length": "100"})
        await response.prepare(request)
        await response.write(b"half")
        request.transport.close()
        return response

    with pytest.raises(CallFailed, match="cut short"):
        await fetch(listed.url("/cut", cut))
