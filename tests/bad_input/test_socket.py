import asyncio
import json
import socket
import time

import jwt
from websockets.asyncio.client import connect
from websockets.exceptions import ConnectionClosed

from tests.bad_input.damage import AWKWARD
from tests.support.tenant import data
from tests.support.waiting import eventually

NOT_HELLOS = ["", "{", "[]", "{}", "[" * 16_000, b"\xff\xfe"] + [
    json.dumps({"token": value}) for value in AWKWARD if len(json.dumps(value)) < 16_000
]


async def close_code_after(url, *frames):
    async with connect(url, proxy=None) as client:
        for frame in frames:
            await client.send(frame)
        await asyncio.wait_for(client.wait_closed(), 30)
        return client.close_code


async def test_a_bad_first_frame_closes_the_socket_with_4401(stack, tenant):
    claims = {"sub": "a", "tenantId": "t", "permissions": ["MESSAGE_READ"], "exp": time.time() + 99}
    hellos = [
        {"token": jwt.encode(claims, None, algorithm="none")},
        {"token": tenant.token(permissions=["MESSAGE_CREATE"])},
        *({"token": tenant.token(), "after": after} for after in (-1, 2**63, 1.5, "1", [], True)),
    ]
    for frame in (*NOT_HELLOS, *map(json.dumps, hellos)):
        assert await close_code_after(stack.notifier_url, frame) == 4401, frame


async def test_a_frame_over_16_kib_closes_the_socket_also_when_it_comes_in_pieces(stack, tenant):
    hello = json.dumps({"token": tenant.token()})
    assert await close_code_after(stack.notifier_url, hello.ljust(16_385)) == 1009
    assert await close_code_after(stack.notifier_url, hello, [" " * 9000] * 2) == 1009
    async with connect(stack.notifier_url, proxy=None) as client:
        await client.send(hello.ljust(16_384))
        assert json.loads(await client.recv())["event"] == "ready"


async def test_later_frames_without_a_token_do_not_disturb_a_session(tenant):
    listener = await tenant.listen()
    for frame in NOT_HELLOS[:6]:
        await listener.socket.send(frame)
    await tenant.schedule(await tenant.ticket(), after=3600)
    await listener.wait_for("scheduled_message_created")


async def test_a_socket_that_never_reads_is_closed_and_catches_up_on_return(stack, tenant):
    notifier = stack.service("notifier")
    narrow = socket.socket()
    narrow.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    narrow.connect(("127.0.0.1", notifier.port))
    healthy = await tenant.listen()
    message = await tenant.schedule(await tenant.ticket(), after=3600)
    async with connect(stack.notifier_url, sock=narrow, ping_interval=None) as slow:
        await slow.send(json.dumps({"token": tenant.token()}))
        seqs = [json.loads(await slow.recv())["seq"]]
        slow.transport.pause_reading()
        # More than the kernel's buffers hold.
        for edit in range(40):
            body = {"body": f"{edit:02}" + "😀" * 60_000}
            data(await tenant.api.patch(f"/scheduled-messages/update/{message['_id']}", json=body))
        await eventually(lambda: len(healthy.received) == 41)
        # Nothing shows from outside when the notifier's 5 s of patience are over.
        await asyncio.sleep(7)
        slow.transport.resume_reading()
        try:
            async with asyncio.timeout(20):
                while True:
                    seqs.append(json.loads(await slow.recv())["seq"])
        except ConnectionClosed:
            assert slow.close_code == 1013

    assert seqs[-1] < 41
    returned = await tenant.listen(after=seqs[-1])
    await eventually(lambda: returned.received and returned.received[-1]["seq"] == 41)
    assert seqs + [frame["seq"] for frame in returned.received] == list(range(1, 42))
    assert [frame["seq"] for frame in healthy.received] == list(range(1, 42))
