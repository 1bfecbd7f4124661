"""Files, urgent jobs, sequences and reminders, each with little to do and with much."""

import io
import os
from datetime import UTC, datetime, timedelta
from typing import Any

import aiohttp
from openpyxl import Workbook

from bench import lists
from bench.features import Note, by_size
from bench.rig import Account, Rig, number, until
from recado.contracts.limits import SEQUENCE_MESSAGES

SEND = "POST /whatsapp/send-message"


async def run(rig: Rig) -> None:
    async def measure(size: int, note: Note) -> None:
        (account,) = await rig.accounts(1, gap=10)
        await rig.call(account, "PATCH /settings", {"timezone": "UTC", "defaultCountry": "BR"})
        await _reminders(rig, account, size, note)
        await _urgent(rig, account, size, note)
        await _sequence(rig, account, min(size, SEQUENCE_MESSAGES), note)
        await _file(rig, size * 600, note)

    await by_size(rig, (10, 5000, 100_000), measure)


def _appointments(count: int) -> list[tuple[str, str, datetime]]:
    """Each at a minute of its own, so that no two rows are planned or read as one."""
    first = (datetime.now(UTC) + timedelta(days=3)).replace(tzinfo=None, second=0, microsecond=0)
    return [(f"+{number(n)}", f"Paciente {n}", first + timedelta(minutes=n)) for n in range(count)]


async def _reminders(rig: Rig, account: Account, size: int, note: Note) -> None:
    rows, header = _appointments(size + 1), ("Celular", "Nome", "Data", "Hora")
    book, workbook = Workbook(write_only=True), io.BytesIO()
    sheet = book.create_sheet()
    for row in (header, *((*it[:2], it[2].date(), it[2].time()) for it in rows[:-1])):
        sheet.append(row)
    book.save(workbook)
    typed = [header, *((*it[:2], f"{it[2]:%d/%m/%Y}", f"{it[2]:%Hh%M}") for it in rows)]
    (csv := rig.stack.directory / "list.csv").write_text("\n".join(map(";".join, typed)))
    options = {"message": "{{Nome}}, até amanhã", "send_at_column": "Data"}
    options["send_before_seconds"] = "86400"
    ids = []

    async def upload(content: bytes, accepted: int) -> None:
        form = lists.as_form(content, **options)
        ids.append(await lists.start_campaign(rig, account, form, accepted))

    async def dry_run() -> None:
        variables = {"RECADO_API_URL": rig.stack.api_url}
        variables["RECADO_TOKEN"] = rig.token(account.tenant, account.owner)
        given = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
        done = await rig.stack.cli("campaign", str(csv), *given, "--dry-run", environment=variables)
        done.check_returncode()

    await note("`recado campaign --dry-run` of as many reminders, as CSV", dry_run())
    await note("REST: as many reminders, as XLSX", upload(workbook.getvalue(), size))
    await note("REST: those again as CSV, with one more", upload(csv.read_bytes(), 1))
    path = f"/whatsapp/campaigns/{ids[-1]}/rejected.csv"
    await note("REST: rejected.csv of the others", rig.raw(account, f"GET {path}"))
    edit = {"message": "Hi", "send_at": lists.in_days(1)}
    line = f"PATCH /whatsapp/queue/{ids[0]}-2"
    await note("REST: edit a job", rig.raw(account, line, json=edit))
    command = rig.command(account, "EditMessage", id=f"{ids[0]}-3", **edit)
    await note("Kafka: edit a job", rig.apply([command]))
    closed = {"closedDates": [lists.in_days(3 + 7 * n)[:10] for n in range(50)]}
    await note("REST: close 50 dates", rig.raw(account, "PATCH /settings", json=closed))
    await note(
        "REST: the reminders' progress", rig.raw(account, f"GET /whatsapp/campaigns/{ids[0]}")
    )


async def _urgent(rig: Rig, account: Account, size: int, note: Note) -> None:
    async def has_left() -> bool:
        return bool((await rig.call(account, "GET /whatsapp/queue/stats"))["sent"])

    async def resume() -> None:
        await rig.call(account, "POST /whatsapp/queue/resume")
        await until(has_left, 30, 0.002)

    end = {"until": lists.in_days(1)}
    await note("REST: pause with an end", rig.call(account, "POST /whatsapp/queue/pause", end))
    await lists.start_campaign(rig, account, lists.as_json(size, kind="individual"), size)
    await rig.at_rest()
    code = {"number": number(1), "message": "1234", "kind": "urgent"}
    command = rig.command(account, "EnqueueMessage", id="code", **code)
    await note("Kafka: an urgent job behind as many due", rig.apply([command]))
    await note("REST: an urgent job behind as many due", rig.call(account, SEND, code))
    await note("REST: from a resume until the first is sent", resume())
    if (await rig.call(account, "GET /whatsapp/queue/code"))["status"] != "sent":
        raise RuntimeError("The urgent job was not the next to leave.")


async def _sequence(rig: Rig, account: Account, length: int, note: Note) -> None:
    def job(n: int) -> dict[str, Any]:
        after = {"id": f"s{n - 1}", "seconds": 3600}
        timing = {"after": after} if n else {"send_at": lists.in_days(1)}
        return {"number": number(1), "message": "Hi", "kind": "due_notice", **timing}

    commands = [rig.command(account, "EnqueueMessage", id=f"s{n}", **job(n)) for n in range(length)]
    await note("Kafka: a sequence of 10 or 100", rig.apply(commands))
    await note("REST: add its last job", rig.call(account, SEND, job(length)))
    await note("REST: list it", rig.raw(account, "GET /whatsapp/queue?kind=due_notice&limit=100"))
    await note("REST: cancel its first job", rig.raw(account, "DELETE /whatsapp/queue/s0"))


async def _file(rig: Rig, size: int, note: Note) -> None:
    (account,), file = await rig.accounts(1), dict[str, str]()
    (form := aiohttp.FormData()).add_field("file", io.BytesIO(os.urandom(size)), filename="a.bin")
    before = await rig.gateway("files-sent")

    async def upload() -> None:
        file.update(await rig.call(account, "POST /media", data=form))

    async def has_arrived() -> bool:
        return bool(await rig.gateway("files-sent") > before)

    async def send() -> None:
        job = {"number": number(1), "media_id": file["id"]}
        await rig.call(account, "POST /whatsapp/send-media", job)
        await until(has_arrived, 120, 0.002)

    await note("REST: upload 6 KB, 3 MB or 60 MB", upload())
    await note("REST: download it", rig.raw(account, f"GET /media/{file['id']}"))
    await note("REST: send it, until the gateway has it", send())
