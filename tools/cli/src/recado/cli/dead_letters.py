"""dead-letters list and retry. A consumer group's offsets mark how far `retry` has come."""

import re
import time
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager
from datetime import UTC, datetime

from aiokafka import ConsumerRecord
from pydantic import Field

from recado.cli.running import fail
from recado.cli.terminal import printable
from recado.runtime.kafka import Publisher, RecordTooLarge, Topics
from recado.runtime.kafka.bookmarks import Bookmarks, bookmarks
from recado.runtime.kafka.topics import DEAD_LETTERS_GROUP
from recado.runtime.settings import KafkaSettings, load
from recado.scheduler_api.settings import Settings as ApiSettings

MOST_RETRIES = 3
SHOWN_BYTES = 200
PUBLISH_SECONDS = 30
_DAY_MS = 86_400_000
_OURS = "recado-"


class LetterSettings(KafkaSettings):
    command_key_days: float = Field(
        default=ApiSettings.model_fields["command_key_days"].default, gt=0
    )


class Letter:
    def __init__(self, record: ConsumerRecord) -> None:
        self.record = record
        self.id = f"{record.partition}:{record.offset}"
        # If a header repeats, the last wins. scheduler-api adds its own after the producer's.
        self.notes = {
            name.removeprefix(_OURS): (value or b"").decode(errors="replace")
            for name, value in record.headers
            if name.startswith(_OURS)
        }
        self.retries = self._number("retries", 0)
        self.first_buried_ms = min(self._number("buried-at", record.timestamp), record.timestamp)

    def _number(self, note: str, default: int) -> int:
        text = self.notes.get(note, "")
        return int(text) if re.fullmatch("[0-9]{1,15}", text) else default

    def headers_for_retry(self) -> list[tuple[str, bytes | None]]:
        return [
            *((name, value) for name, value in self.record.headers if not name.startswith(_OURS)),
            (f"{_OURS}retries", b"%d" % (self.retries + 1)),
            (f"{_OURS}buried-at", b"%d" % self.first_buried_ms),
        ]


def _open(settings: KafkaSettings) -> AbstractAsyncContextManager[Bookmarks]:
    return bookmarks(settings, DEAD_LETTERS_GROUP, Topics(settings.topic_prefix).dead_letters)


async def _letters(marks: Bookmarks, spans: list[tuple[int, range]]) -> AsyncIterator[Letter]:
    for partition, offsets in spans:
        async for record in marks.read(partition, offsets):
            yield Letter(record)


async def list_letters(everything: bool, full: bool) -> None:
    count = 0
    async with _open(load(KafkaSettings)) as marks:
        spans = marks.kept if everything else marks.unread
        async for letter in _letters(marks, list(spans.items())):
            count += 1
            print(*map(printable, _describe(letter, None if full else SHOWN_BYTES)), sep="\n")
    print(f"{count:,} dead letter(s){'' if everything else ' not retried'}.")


def _describe(letter: Letter, most_bytes: int | None) -> list[str]:
    record, value = letter.record, letter.record.value or b""
    at = datetime.fromtimestamp(record.timestamp / 1000, UTC)
    origin = "/".join(letter.notes.get(note, "?") for note in ("topic", "partition", "offset"))
    shown = value[:most_bytes]
    rest = f"… ({len(value):,} bytes)" if len(shown) < len(value) else ""
    return [
        f"{letter.id}  {at:%Y-%m-%dT%H:%M:%SZ}  from {origin}  retries: {letter.retries}",
        f"  reason: {letter.notes.get('reason', '?')}",
        f"  value:  {shown.decode(errors='backslashreplace')}{rest}",
    ]


async def retry_letters(ids: list[str]) -> None:
    settings, retried, left = load(LetterSettings), 0, 0
    async with _open(settings) as marks, Publisher(settings) as publisher:
        spans = [_span_of(marks, it) for it in dict.fromkeys(ids)] or list(marks.unread.items())
        async for letter in _letters(marks, spans):
            if obstacle := await _retry(letter, settings, publisher, is_named=bool(ids)):
                left += 1
                print(f"{letter.id} is not retried: {obstacle}")
            else:
                retried += 1
        if not ids:
            await marks.move({partition: offsets.stop for partition, offsets in spans})
    print(f"Retried {retried:,} dead letter(s). Any that fails again will be listed again.")
    if left:
        fail(f"Left {left:,}, which `recado dead-letters list --all` still shows.")


def _span_of(marks: Bookmarks, letter_id: str) -> tuple[int, range]:
    found = re.fullmatch("([0-9]{1,9}):([0-9]{1,18})", letter_id)
    partition, offset = map(int, found.groups() if found else (-1, -1))
    if offset not in marks.kept.get(partition, ()):
        fail(f"There is no dead letter {letter_id!r}; `recado dead-letters list --all` has them.")
    return partition, range(offset, offset + 1)


async def _retry(
    letter: Letter, settings: LetterSettings, publisher: Publisher, *, is_named: bool
) -> str | None:
    """Returns why it is not retried, or None. It keeps its id, so it is applied at most once."""
    if time.time() * 1000 - letter.first_buried_ms > settings.command_key_days * _DAY_MS:
        return (
            "it is older than RECADO_COMMAND_KEY_DAYS, so recado cannot tell whether it has been "
            "applied since. Have its producer check, and publish it again."
        )
    if letter.retries >= MOST_RETRIES and not is_named:
        return f"it has failed {letter.retries} retries. Give its id to try once more."
    try:
        await publisher.publish(
            Topics(settings.topic_prefix).commands,
            [(letter.record.key, letter.record.value)],
            headers=letter.headers_for_retry(),
            timeout=PUBLISH_SECONDS,
        )
    except RecordTooLarge as error:
        return str(error)
    return None
