"""Every other feature through each interface that has it, with few messages waiting and many."""

import base64
import io
import json
import os
import time
from collections.abc import Awaitable, Callable, Sequence

from websockets.asyncio.client import connect

from bench import lists
from bench.figures import figure, table
from bench.intake import open_ticket
from bench.rig import Account, Rig, number, timed, until

SIZES = (10, 100_000)
Note = Callable[[str, Awaitable[object]], Awaitable[None]]


async def run(rig: Rig) -> None:
    async def measure(size: int, note: Note) -> None:
        (account,) = await rig.accounts(1, gap=10)
        bound_at = time.time()
        await _jobs(rig, account, size, note)
        await _history(rig, account, bound_at, size, note)
        await _file_by_url(rig, size * 600, note)
        await _chats(rig, account, size, note)

    await by_size(rig, SIZES, measure)


async def by_size(
    rig: Rig, sizes: Sequence[int], measure: Callable[[int, Note], Awaitable[None]]
) -> None:
    """Prints a table of what `measure` notes, with a column for each size."""
    rows: dict[str, list[str]] = {}

    async def note(title: str, work: Awaitable[object]) -> None:
        rows.setdefault(title, []).append(figure(1000 * await timed(work)))
        print(f"{title}: {rows[title][-1]} ms", flush=True)
        await rig.at_rest()

    for size in sizes:
        await measure(size, note)
    table(
        ["Milliseconds", *(f"{size:,} waiting" for size in sizes)],
        [[k, *v] for k, v in rows.items()],
    )


async def _jobs(rig: Rig, account: Account, size: int, note: Note) -> None:
    def rest(line: str, body: object = None) -> Awaitable[bytes]:
        return rig.raw(account, line, json=body)

    async def cli(*arguments: str) -> None:
        variables = {
            "RECADO_API_URL": rig.stack.api_url,
            "RECADO_TOKEN": rig.token(account.tenant, account.owner),
        }
        (await rig.stack.cli(*arguments, environment=variables)).check_returncode()

    later = lists.in_days(1)
    sheet = rig.stack.directory / "list.csv"
    sheet.write_bytes(lists.as_csv(size))
    await note(
        "`recado campaign --dry-run` of as many rows",
        cli("campaign", str(sheet), "--message", lists.MESSAGE, "--dry-run"),
    )
    campaign = await lists.start_campaign(rig, account, lists.as_json(size, send_at=later), size)
    await rig.at_rest()
    path = f"/whatsapp/campaigns/{campaign}"
    text = {"number": number(1), "message": "Hello", "send_at": later}
    await note("REST: add a job", rest("POST /whatsapp/send-message", text))
    await note("REST: delete a job", rest(f"DELETE /whatsapp/queue/{campaign}-2"))
    await note("REST: pause the queue", rest("POST /whatsapp/queue/pause"))
    await note("REST: resume the queue", rest("POST /whatsapp/queue/resume"))
    await note("Kafka: PauseQueue", rig.apply([rig.command(account, "PauseQueue")]))
    await note("Kafka: ResumeQueue", rig.apply([rig.command(account, "ResumeQueue")]))
    await note("REST: pause a campaign", rest(f"POST {path}/pause"))
    await note("REST: resume a campaign", rest(f"POST {path}/resume"))
    await note("REST: set a daily cap", rest("PATCH /whatsapp/settings", {"daily_cap": 200}))
    await note(
        "REST: the last job's time under that cap", rest(f"GET /whatsapp/queue/{campaign}-{size}")
    )
    for title, search in (("few numbers have", "0003"), ("all have", number(1)[:4])):
        await note(
            f"REST: search for digits that {title}", rest(f"GET /whatsapp/queue?search={search}")
        )
    await note("REST: results.csv", rest(f"GET {path}/results.csv"))
    await note("REST: opt a number out", rest(f"PUT /whatsapp/opt-outs/{number(3)}"))
    stop = _incoming(number(4), "SAIR", time.time())
    await note("Webhook: an opt-out word", _webhook(rig, account, "messages.upsert", stop))
    content = base64.b64encode(os.urandom(size * 600)).decode()
    file = {"number": number(1), "media": content, "media_type": "document", "send_at": later}
    media = json.dumps(file).encode()
    await note(
        "REST: upload 6 KB and 60 MB",
        rig.raw(account, "POST /whatsapp/send-media", data=io.BytesIO(media)),
    )
    uploaded = await rig.call(account, "GET /whatsapp/queue?kind=individual")
    job = next(it["id"] for it in uploaded["results"] if it["media_size"])
    await note("REST: read that upload back", rest(f"GET /whatsapp/queue/{job}/media"))
    await rest("PATCH /settings", {"timezone": "UTC"})
    series = await rig.call(
        account, "POST /whatsapp/send-message", text | {"recurrence": {"every": "day"}}
    )
    await note("REST: end a series", rest(f"DELETE /whatsapp/queue/{series['id']}?series=true"))
    await note("REST: look up a key's answer", rest("GET /answers/unused"))
    for command in ("--help", "token", "status", "doctor", "schedule-list", "process-queue"):
        await note(f"`recado {command}`", cli(command))
    for command in ("hold", "release"):
        await note(f"`recado {command} --tenant`", cli(command, "--tenant", account.tenant))
    await _reconnect(rig, account, note)
    await note("REST: clear the queue", rest("POST /whatsapp/queue/clear"))


async def _chats(rig: Rig, account: Account, size: int, note: Note) -> None:
    await open_ticket(rig, account)
    chat = {"ticketId": "1", "body": "Hello", "scheduledAt": lists.in_days(1)}
    await rig.apply(
        [rig.command(account, "ScheduleMessage", id=f"m{n}", **chat) for n in range(size)]
    )
    await rig.at_rest()
    await note("Socket: catch up on as many frames", _catch_up(rig, account))
    for title, line, body in (
        ("check a ticket", "GET /scheduled-messages/check-ticket/1", None),
        ("schedule a chat", "POST /scheduled-messages/create", chat),
        ("edit a chat", "PATCH /scheduled-messages/update/m0", {"body": "Hi"}),
        ("cancel a chat", "PATCH /scheduled-messages/cancel/m0", None),
        ("the last page of mine", f"GET /scheduled-messages/mine?page={size // 10}", None),
    ):
        await note(f"REST: {title}", rig.raw(account, line, json=body))
    for kind, changes in (("EditMessage", {"body": "Hi"}), ("CancelMessage", {})):
        await note(f"Kafka: {kind}", rig.apply([rig.command(account, kind, id="m1", **changes)]))
    await note("REST: delete the ticket", rig.raw(account, "DELETE /tickets/1"))


async def _reconnect(rig: Rig, account: Account, note: Note) -> None:
    async def report(state: str) -> None:
        await rig.gateway(f"state/{state}")
        await _webhook(rig, account, "connection.update", {"state": state})

    async def arrived() -> bool:
        return bool(await rig.gateway("count"))

    async def come_back() -> None:
        await report("open")
        await until(arrived, 30, 0.002)

    await rig.gateway("reset/0")
    await report("close")
    await rig.call(account, "POST /whatsapp/send-message", {"number": number(1), "message": "Hi"})
    await rig.at_rest()
    await note("Webhook: from a reconnection to the first send", come_back())


async def _history(rig: Rig, account: Account, since: float, size: int, note: Note) -> None:
    """The STOP is the oldest of the replies, so it is on the last page."""

    async def reading() -> bool:
        return bool(await rig.gateway("history-reads"))

    async def opted_out() -> bool:
        return stopper.encode() in await rig.raw(account, "GET /whatsapp/opt-outs")

    stopper, now = number(5), time.time()
    step = (now - since - 1) / size
    rows = [_incoming(number(10 + n), "Thanks", now - n * step) for n in range(size - 1)]
    await rig.gateway(f"history/{account.instance}", [*rows, _incoming(stopper, "SAIR", since + 1)])
    await until(reading, 120, 0.002)
    await note("History: a STOP behind as many replies", until(opted_out, 600, 0.02))
    await rig.gateway(f"history/{account.instance}", [])


async def _file_by_url(rig: Rig, size: int, note: Note) -> None:
    async def arrived() -> bool:
        return bool(await rig.gateway("files-sent") > before)

    async def send() -> None:
        job = {"number": number(1), "media": url, "media_type": "document"}
        await rig.call(account, "POST /whatsapp/send-media", job)
        await until(arrived, 120, 0.002)

    (account,) = await rig.accounts(1)
    url, before = f"{rig.stack.gateway_url}/files/{size}", await rig.gateway("files-sent")
    await note("REST: 6 KB and 60 MB by URL, until the gateway has it", send())


def _incoming(sender: str, text: str, at: float) -> dict[str, object]:
    return {
        "key": {"remoteJid": f"{sender}@s.whatsapp.net", "fromMe": False, "id": f"3A0F{sender}"},
        "message": {"conversation": text},
        "messageType": "conversation",
        "messageTimestamp": int(at),
    }


async def _webhook(rig: Rig, account: Account, event: str, data: object) -> None:
    async with rig.http.post(
        f"{rig.stack.monitor_url}/webhooks/evolution",
        json={"event": event, "instance": account.instance, "data": data},
        headers={"x-recado-secret": rig.stack.environment["RECADO_WEBHOOK_SECRET"]},
    ) as answer:
        answer.raise_for_status()


async def _catch_up(rig: Rig, account: Account) -> None:
    async with connect(rig.stack.notifier_url, proxy=None) as socket:
        await socket.send(
            json.dumps({"token": rig.token(account.tenant, account.owner), "after": 0})
        )
        for _ in range(json.loads(await socket.recv())["seq"]):
            await socket.recv()
