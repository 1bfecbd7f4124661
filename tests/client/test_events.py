import asyncio
from datetime import timedelta

import pytest

from recado.client import Client, Refused, Resync, Unavailable
from tests.client.wire import wire_to
from tests.support.waiting import eventually


@pytest.fixture
async def wire(stack):
    async with wire_to(stack.service("notifier")) as it:
        yield it


@pytest.fixture
def client(stack, wire):
    return lambda token, **options: Client(
        stack.api_url, token, socket_url=f"ws://{wire.address}/ws", **options
    )


@pytest.fixture
async def schedule(tenant):
    ticket = await tenant.ticket()
    return lambda body: tenant.schedule(ticket, body, after=3600)


async def bodies(events, count):
    async with asyncio.timeout(60):
        return [(await anext(events)).data.item.body for _ in range(count)]


async def test_frames_missed_in_an_outage_come_in_order_and_once(tenant, client, wire, schedule):
    await schedule("before the stream")
    async with client(tenant.token(), attempts=1) as recado, recado.events() as events:
        reading = asyncio.create_task(bodies(events, 4))
        # Before any frame too, when only `ready` has said where the stream stands.
        for missed in ("12", "34"):
            wire.is_down, connections = True, wire.connections
            wire.cut()
            for body in missed:
                await schedule(body)
            await eventually(lambda before=connections: wire.connections >= before + 2)
            wire.is_down = False
            await eventually(lambda last=int(missed[-1]): events.seq == last + 1)
        assert await reading == ["1", "2", "3", "4"]


async def test_a_new_stream_resumes_after_a_saved_seq(tenant, client, schedule):
    for body in "123":
        await schedule(body)
    async with client(tenant.token()) as recado, recado.events(after=1) as events:
        assert await bodies(events, 2) == ["2", "3"]


async def test_a_resync_is_surfaced_and_the_stream_goes_on(tenant, client, schedule):
    async with client(tenant.token()) as recado, recado.events(after=99) as events:
        assert await anext(events) == Resync(0)
        await schedule("next")
        assert await bodies(events, 1) == ["next"]


async def test_the_token_is_renewed_on_the_open_socket(tenant, client, wire, schedule):
    issued = []

    async def token():
        issued.append(tenant.token(lifetime=timedelta(seconds=3)))
        return issued[-1]

    async with client(token) as recado, recado.events() as events:
        await eventually(lambda: len(issued) > 3)  # By then the first has expired.
        await schedule("later")
        assert await bodies(events, 1) == ["later"]
    assert wire.connections == 1


async def test_a_token_that_stays_bad_is_raised_and_not_tried_for_ever(tenant, client):
    async def token():
        return tenant.token(permissions=[])

    for source in (token, await token()):
        async with client(source) as recado:
            with pytest.raises(Refused, match="MESSAGE_READ"):
                await recado.events().__aenter__()


async def test_a_socket_that_never_opens_is_raised(tenant, client, wire):
    wire.is_down = True
    async with client(tenant.token(), attempts=2) as recado:
        with pytest.raises(Unavailable):
            await recado.events().__aenter__()
    assert wire.connections == 2
