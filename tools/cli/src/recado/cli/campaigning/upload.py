"""A campaign's form, and the key that keeps it from being sent twice."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from hashlib import sha256
from pathlib import Path
from uuid import uuid4

from recado.cli.running import fail
from recado.contracts import limits


@dataclass(frozen=True)
class Upload:
    fields: dict[str, str]
    files: dict[str, tuple[str, bytes]]
    key: str

    @property
    def is_dry_run(self) -> bool:
        return self.fields["dry_run"] == "true"


def prepare_upload(
    file: Path,
    media: str | None,
    fields: Mapping[str, str | None],
    *,
    account: str | None,
    key: str | None,
    again: bool,
) -> Upload:
    files = {"file": _read(file, limits.LIST_BYTES)}
    form = {"name": files["file"][0]}
    form |= {name: value for name, value in fields.items() if value is not None}
    if media is not None and media.lower().startswith(("http://", "https://")):
        form["media"] = media
    elif media is not None:
        files["media"] = _read(Path(media), limits.MEDIA_BYTES)
    try:
        "".join([*form.values(), account or ""]).encode()
    except UnicodeEncodeError:
        fail("An option's text is not in this terminal's encoding. Convert it to UTF-8.")
    if key is None and again:
        key = uuid4().hex
    elif key is None:
        # The key includes the date, so a repeated command sends nothing new but a daily one does.
        today = datetime.now().astimezone().date().isoformat()
        digests = [(name, sha256(content).hexdigest()) for name, content in files.values()]
        key = sha256(json.dumps([today, account, form, digests]).encode()).hexdigest()[:32]
    elif not (key.isascii() and key.isprintable() and key.strip() == key != ""):
        fail("--idempotency-key must be printable ASCII, with no space at either end.")
    return Upload(form, files, key)


def _read(path: Path, most: int) -> tuple[str, bytes]:
    try:
        with path.open("rb") as file:
            content = file.read(most + 1)
    except OSError as error:
        fail(f"Cannot read {str(path)!r}: {error.strerror}.")
    if len(content) > most:
        fail(f"{str(path)!r} is over the limit of {most // limits.MIB} MiB.")
    return path.name.encode(errors="replace").decode(), content
