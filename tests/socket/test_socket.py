import asyncio
import json
import socket as sockets
from contextlib import AsyncExitStack
from datetime import timedelta

import pytest
from websockets.asyncio.client import connect
from websockets.exceptions import ConnectionClosed

from tests.scheduled.steps import schedule_now
from tests.socket.replicas import extra_replica
from tests.support.sockets import listen
from tests.support.tenant import data
from tests.support.waiting import eventually

HOUR = 3600


@pytest.fixture
async def add_replica(stack, tmp_path):
    async with AsyncExitStack() as cleanup:
        yield lambda service, **variables: cleanup.enter_async_context(
            extra_replica(stack, service, tmp_path, **variables)
        )


async def read_to_the_close(socket):
    """The frames that are left, and the close code."""
    frames = []
    try:
        async with asyncio.timeout(30):
            while True:
                frames.append(json.loads(await socket.recv()))
    except ConnectionClosed as closed:
        return frames, closed.rcvd.code


async def edit(tenant, record, body):
    path = f"/scheduled-messages/update/{record['_id']}"
    return data(await tenant.api.patch(path, json={"body": body}))


def seqs(listener):
    return [frame["seq"] for frame in listener.received]


async def test_the_author_hears_each_step_and_nobody_else_hears_any(stack, tenant, make_tenant):
    ticket, other = await tenant.ticket(await tenant.account()), await make_tenant(stack)
    author, colleague, namesake = (
        await tenant.listen(),
        await tenant.listen("bia"),
        await other.listen(),
    )
    assert author.ready == {"event": "ready", "room": "user:agent", "seq": 0}

    dropped = await tenant.schedule(ticket, after=HOUR)
    edited = await edit(tenant, dropped, "Changed")
    data(await tenant.api.patch(f"/scheduled-messages/cancel/{dropped['_id']}"))
    kept = await schedule_now(tenant.api, ticket)
    await author.wait_for("scheduled_message_sent")

    posted = data(await tenant.api.get(f"/tickets/{ticket.id}"))["lastMessage"]
    steps = [
        ("created", {"item": dropped}),
        ("updated", {"item": edited}),
        ("cancelled", {"id": dropped["_id"], "ticketId": ticket.id, "reason": "agent"}),
        ("created", {"item": kept}),
        ("sent", {"id": kept["_id"], "ticketId": ticket.id, "messageId": posted["_id"]}),
    ]
    assert author.received == [
        {"event": f"scheduled_message_{step}", "seq": seq, "data": body}
        for seq, (step, body) in enumerate(steps, 1)
    ]
    # Frames come in order, so a room whose first frame is its own got nothing before it.
    theirs = await tenant.schedule(ticket, after=HOUR, client=tenant.client("bia"))
    elsewhere = await other.schedule(await other.ticket(), after=HOUR)
    for listener, record in [(colleague, theirs), (namesake, elsewhere)]:
        await listener.wait_for("scheduled_message_created", item=record)
        assert seqs(listener) == [1]


async def test_missed_frames_come_first_in_order_and_once_from_any_replica(tenant, add_replica):
    second = await add_replica("notifier")
    witness, record = (
        await tenant.listen(),
        await tenant.schedule(await tenant.ticket(), after=HOUR),
    )

    async def edit_often(count):
        for n in range(count):
            await edit(tenant, record, str(n))

    await edit_often(39)
    writers = asyncio.gather(*(edit_often(15) for _ in range(4)))
    async with listen(f"ws://{second.address}/ws", tenant.token(), after=3) as returning:
        latecomer = await tenant.listen()
        await writers
        await eventually(lambda: 100 in seqs(returning) and 100 in seqs(witness))
        assert returning.ready["seq"] >= 40
        assert seqs(witness) == list(range(1, 101))
        assert returning.received == witness.received[3:]
        await eventually(lambda: latecomer.received == witness.received[latecomer.ready["seq"] :])

        assert await second.terminate() == 0
        await eventually(lambda: returning.socket.close_code == 1001)


async def test_a_catch_up_that_is_no_longer_possible_says_resync(tenant, add_replica):
    record = await tenant.schedule(await tenant.ticket(), after=HOUR)
    for body in "ab":
        await edit(tenant, record, body)
    await add_replica("dispatcher", RECADO_FRAME_RETENTION_HOURS="0")

    async def first_frame_after(seq):
        listener = await tenant.listen(after=seq)
        return listener, await listener.first(bool, "frame", 20)

    async def pruned():
        listener, frame = await first_frame_after(0)
        return frame["event"] == "resync" and listener

    listeners = [await eventually(pruned), (await first_frame_after(99))[0]]
    await edit(tenant, record, "c")
    for listener in listeners:
        await listener.wait_for("scheduled_message_updated", item={"body": "c"})
        assert listener.received[0] == {"event": "resync", "seq": 3}
        assert seqs(listener) == [3, 4]


async def test_a_socket_without_a_good_token_is_closed_with_4401(stack, tenant):
    async def closed_after(*frames):
        async with connect(stack.notifier_url, proxy=None) as socket:
            for frame in frames:
                await socket.send(json.dumps(frame))
            return (await read_to_the_close(socket))[1]

    codes = await asyncio.gather(
        closed_after(),
        closed_after("hello"),
        closed_after({"token": "nonsense"}),
        closed_after({"token": tenant.token(lifetime=timedelta(seconds=-1))}),
        closed_after({"token": tenant.token(permissions=["MESSAGE_CREATE"])}),
        closed_after({"token": tenant.token()}, {"token": "nonsense"}),
        closed_after({"token": tenant.token()}, {"token": tenant.token("colleague")}),
        closed_after({"token": tenant.token(lifetime=timedelta(seconds=2))}),
    )

    assert codes == [4401] * 8
    assert await closed_after({"token": tenant.token(), "more": "x" * 16 * 1024}) == 1009


async def test_a_new_token_extends_the_socket(stack, tenant):
    ticket, brief = await tenant.ticket(), tenant.token(lifetime=timedelta(seconds=3))
    async with (
        listen(stack.notifier_url, brief) as renewed,
        listen(stack.notifier_url, brief) as idle,
    ):
        await renewed.socket.send(json.dumps({"token": tenant.token()}))
        await eventually(lambda: idle.socket.close_code == 4401)

        await tenant.schedule(ticket, after=HOUR)

        await renewed.wait_for("scheduled_message_created")
        assert seqs(renewed) == [1]


async def test_a_client_that_cannot_keep_up_is_closed_with_1013_and_catches_up(stack, tenant):
    record, count = await tenant.schedule(await tenant.ticket(), after=HOUR), 40
    witness, narrow = await tenant.listen(), sockets.socket()
    narrow.setsockopt(sockets.SOL_SOCKET, sockets.SO_RCVBUF, 65_536)
    narrow.connect(("127.0.0.1", stack.service("notifier").port))
    async with connect(stack.notifier_url, sock=narrow, proxy=None, max_queue=1) as slow:
        await slow.send(json.dumps({"token": tenant.token()}))
        ready = json.loads(await slow.recv())
        for _ in range(count):
            await edit(tenant, record, "👋" * 65_536)
        await eventually(lambda: count + 1 in seqs(witness))
        await asyncio.sleep(5.5)  # The server waits 5 s for a client that reads nothing.
        frames, code = await read_to_the_close(slow)

    assert code == 1013
    last = [ready, *frames][-1]["seq"]
    returned = await tenant.listen(after=last)
    await eventually(lambda: seqs(returned) == list(range(last + 1, count + 2)))
