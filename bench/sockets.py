"""Many sockets on one notifier, each in a room of its own."""

import asyncio
import json
import resource
import time
from datetime import datetime

import psutil
from websockets.asyncio.client import ClientConnection, connect

from bench import lists
from bench.figures import Sheet, percentile
from bench.intake import open_ticket
from bench.rig import Account, Rig, each, until

SOCKETS = 10_000
EVENTS_PER_SECOND = 1000
SECONDS = 10
BEATS_PER_SECOND = 100


async def run(rig: Rig, sheet: Sheet, rounds: int) -> None:
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(hard, 2 * SOCKETS), hard))
    (account,) = await rig.accounts(1)
    await open_ticket(rig, account)
    users = [Account(account.tenant, account.id, f"agent-{n}") for n in range(SOCKETS)]
    notifier = psutil.Process(rig.pids["notifier"])
    before = notifier.memory_info().rss
    frames: list[tuple[float, str | bytes]] = []
    sockets: list[ClientConnection] = []
    readers = []

    async def read(socket: ClientConnection) -> None:
        async for frame in socket:
            frames.append((time.time(), frame))

    async def join(user: Account) -> None:
        socket = await connect(rig.stack.notifier_url, ping_interval=None, proxy=None)
        await socket.send(json.dumps({"token": rig.token(user.tenant, user.owner)}))
        await socket.recv()
        sockets.append(socket)
        readers.append(asyncio.create_task(read(socket)))

    async def all_arrived() -> bool:
        return len(frames) >= EVENTS_PER_SECOND * SECONDS

    await each(users, join, 50)
    chat = {"ticketId": "1", "body": "Hello", "scheduledAt": lists.in_days(30)}
    for _ in range(rounds):
        frames.clear()
        commands = [rig.command(user, "ScheduleMessage", **chat) for user in users]
        began, size = time.monotonic(), EVENTS_PER_SECOND // BEATS_PER_SECOND
        for beat in range(SECONDS * BEATS_PER_SECOND):
            await asyncio.sleep(began + beat / BEATS_PER_SECOND - time.monotonic())
            await rig.publish(commands[beat * size : (beat + 1) * size])
        await until(all_arrived, 30)
        # createdAt is the start of the transaction, so this includes the commit.
        delays = [
            1000
            * (
                at
                - datetime.fromisoformat(json.loads(frame)["data"]["item"]["createdAt"]).timestamp()
            )
            for at, frame in frames
        ]
        sheet.add(
            "10,000 sockets, 1,000 events a second: commit to frame, p99 ms",
            [percentile(delays, 99)],
        )
    sheet.add("Memory for each socket, KB", [(notifier.memory_info().rss - before) / SOCKETS / 1e3])
    await each(sockets, lambda socket: socket.close(), 100)
    await asyncio.gather(*readers)
