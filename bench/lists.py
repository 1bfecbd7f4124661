"""Recipient lists, and campaigns made of them."""

import io
import json
import secrets
from datetime import UTC, datetime, timedelta
from typing import Any

import aiohttp
from openpyxl import Workbook

from bench.rig import Account, Rig, number

HEADER = ("Telefone", "Nome", "Pedido")
MESSAGE = (
    "Olá {{nome}}, o seu pedido {{pedido}} está a caminho. Responda SAIR para não receber mais."
)


def in_days(days: float) -> str:
    return (datetime.now(UTC) + timedelta(days=days)).isoformat()


def _new_message() -> str:
    """The guard against repeats looks at each row, as it does by default, and finds none."""
    return f"{MESSAGE} {secrets.token_hex(4)}"


def _rows(count: int) -> list[tuple[str, str, int]]:
    return [
        (f"+{number(serial)}", f"Cliente {serial}", 100_000 + serial) for serial in range(count)
    ]


def as_csv(count: int) -> bytes:
    return "\r\n".join(";".join(map(str, row)) for row in (HEADER, *_rows(count))).encode("cp1252")


def as_xlsx(count: int) -> bytes:
    book, saved = Workbook(write_only=True), io.BytesIO()
    sheet = book.create_sheet()
    for row in (HEADER, *_rows(count)):
        sheet.append(row)
    book.save(saved)
    return saved.getvalue()


def as_json(count: int, **options: Any) -> bytes:
    recipients = [dict(zip(("number", "nome", "pedido"), row, strict=True)) for row in _rows(count)]
    body = {"name": "Bench", "message": _new_message(), "recipients": recipients, **options}
    return json.dumps(body).encode()


def as_form(sheet: bytes, **options: str) -> aiohttp.FormData:
    form = aiohttp.FormData({"name": "Bench", "message": _new_message(), **options})
    form.add_field("file", io.BytesIO(sheet), filename="list")
    return form


async def start_campaign(
    rig: Rig, account: Account, body: bytes | aiohttp.FormData, rows: int
) -> str:
    data = io.BytesIO(body) if isinstance(body, bytes) else body
    report = await rig.call(account, "POST /whatsapp/campaigns", data=data)
    if report["accepted"] != rows:
        raise RuntimeError(f"Only {report['accepted']} of {rows} rows were accepted.")
    return str(report["id"])
