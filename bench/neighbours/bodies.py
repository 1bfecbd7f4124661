"""The noisy tenant's request bodies, each made before the timing starts."""

import base64
import io
import json
import os
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from bench import lists
from bench.rig import number

MIB = 2**20
UPLOAD_BYTES = 64 * MIB
EMOJI = "\N{GRINNING FACE}"
_OWN_BYTES = 12  # A multiple of 3, so that the pieces of base64 join up.


@dataclass(frozen=True)
class Body:
    """It is in pieces, so that many bodies can share a large one."""

    pieces: Sequence[bytes]
    content_type: str = "application/json"


def of(**fields: Any) -> Body:
    return Body([json.dumps(fields, ensure_ascii=False).encode()])


def letters(length: int) -> str:
    """They are random, so that Postgres and Kafka cannot compress them away."""
    return base64.b32encode(os.urandom(length)).decode()[:length]


def campaign(rows: int, message: str, **options: Any) -> Body:
    recipients = [{"number": f"+{number(serial)}"} for serial in range(rows)]
    return of(name="Noise", message=message, recipients=recipients, allow_repeats=True, **options)


def longest_list() -> Body:
    """A dry run of 200,000 rows, in about 20 MiB."""
    recipients = [
        {"number": f"+{number(n)}", "nome": f"Cliente {n} {'de Souza ' * 4}", "pedido": n}
        for n in range(200_000)
    ]
    return of(name="Noise", message=lists.MESSAGE, recipients=recipients, dry_run=True)


def videos(count: int, **options: Any) -> list[Body]:
    """Of the largest size. Each begins differently, since recado keeps equal files once."""
    (head,) = of(number=number(0), media_type="video", **options, media="").pieces
    shared = base64.b64encode(os.urandom(UPLOAD_BYTES - _OWN_BYTES))
    return [
        Body([head[:-2], base64.b64encode(os.urandom(_OWN_BYTES)), shared, head[-2:]])
        for _ in range(count)
    ]


def hollow_workbook() -> Body:
    """A dry run of one recipient, above 250 MiB of empty cells that pack into 300 KiB."""
    empty_row, packed = b"<row>%b</row>" % (b"<c/>" * 16_000), io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(lists.as_xlsx(1))) as plain,
        zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as hollow,
    ):
        for name in plain.namelist():
            before, end, after = plain.read(name).partition(b"</sheetData>")
            with hollow.open(name, "w") as part:
                part.write(before)
                for _ in range(250 * MIB // len(empty_row) if end else 0):
                    part.write(empty_row)
                part.write(end + after)
    boundary = os.urandom(16).hex()
    opening = f"--{boundary}\r\nContent-Disposition: form-data; name="
    fields = {"name": "Noise", "message": "Hello", "dry_run": "true"}
    head = "".join(f'{opening}"{name}"\r\n\r\n{value}\r\n' for name, value in fields.items())
    head += f'{opening}"file"; filename="list.xlsx"\r\n\r\n'
    pieces = [head.encode(), packed.getvalue(), f"\r\n--{boundary}--\r\n".encode()]
    return Body(pieces, f"multipart/form-data; boundary={boundary}")
