"""A list's rows, less those that only the database can reject: opted out, or sent already."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, nullcontext
from datetime import datetime

from recado.contracts.lists import RejectedReason
from recado.domain.campaigns.recipients import Rejected
from recado.domain.campaigns.repeats import Repeats
from recado.domain.campaigns.row_times import RowTiming
from recado.domain.contacts.numbers import display_number
from recado.sheets.checked_rows import CheckedRows, Row
from recado.sheets.list_cells import cells_in
from recado.store import earlier_rows, lists
from recado.store.database import ANSWER_SECONDS, BEGIN_READING, BULK_SECONDS, Connection, Database
from recado.store.rejected_rows import KeptRow

_KEPT_BYTES_AT_ONCE = 256 * 1024
_DETAILS: dict[RejectedReason, str] = {
    "optedOut": "The number has opted out.",
    "alreadySent": "An earlier campaign has this text waiting for the number, or has just sent it. "
    "To send it again, give allow_repeats.",
}


class JudgedRows:
    def __init__(
        self,
        rows: CheckedRows,
        database: Database,
        tenant: str,
        contact: Callable[[str], str],
        timing: RowTiming | None,
    ) -> None:
        self.checked = rows
        self._database = database
        self._tenant = tenant
        self._contact = contact
        self._timing = timing
        self._dropped: dict[int, RejectedReason] = {}
        # Repeats have been looked for among the campaigns that were accepted up to this time.
        self._compared_until: datetime | None = None

    async def chunks(self) -> AsyncIterator[list[Row | Rejected]]:
        for chunk in self.checked.chunks():
            yield [self._judged(row) for row in chunk] if self._dropped else chunk
            await asyncio.sleep(0)

    async def rejected_with_cells(self) -> AsyncIterator[list[KeptRow]]:
        lines, kept, size = self.checked.cells.lines(), list[KeptRow](), 0
        async for chunk in self.chunks():
            for it, line in zip(chunk, lines, strict=False):
                if isinstance(it, Rejected):
                    kept.append(KeptRow(it.row, it.number, it.reason, it.detail, cells_in(line)))
                    size += len(line) + len(it.detail)
                if size > _KEPT_BYTES_AT_ONCE:
                    yield kept
                    kept, size = [], 0
        if kept:
            yield kept

    async def drop_opted_out(self) -> None:
        for rows in self._valid():
            contacts = [self._contact(row.address) for row in rows]
            async with asyncio.timeout(ANSWER_SECONDS):
                listed = await lists.opted_out_among(self._database, self._tenant, contacts)
            for row, contact in zip(rows, contacts, strict=True):
                if contact in listed:
                    self._dropped[row.row] = "optedOut"

    async def drop_repeats(self, repeats: Repeats, connection: "Connection | None" = None) -> bool:
        """Returns whether it found any more. It looks again only if another campaign has come."""
        async with asyncio.timeout(ANSWER_SECONDS):
            latest = await earlier_rows.latest_campaign(connection or self._database, self._tenant)
        if latest == self._compared_until:
            return False
        self._compared_until, before = latest, len(self._dropped)
        # Each contact's rows are read once, so the digests of their later rows are known by then.
        later, since = set[bytes](), repeats.today
        for rows in self._valid():
            later.update(row.digest for row in rows if "repeatedNumber" in row.warnings)
            since = min(since, *(self._counts_from(repeats, row) for row in rows))
            await asyncio.sleep(0)
        left_at: dict[bytes, datetime] = {}
        for rows in self._valid():
            own = {row.digest: row for row in rows if "repeatedNumber" not in row.warnings}
            contacts = [self._contact(row.address) for row in own.values()]
            async with nullcontext(connection) if connection else self._reading() as reading:
                async for earlier in earlier_rows.to_contacts(reading, contacts, since):
                    if (found := repeats.of_earlier(earlier)) and (
                        found[0] in own or found[0] in later
                    ):
                        left_at[found[0]] = max(found[1], left_at.get(found[0], found[1]))
            for row in rows:
                if (at := left_at.get(row.digest)) and at >= self._counts_from(repeats, row):
                    self._dropped.setdefault(row.row, "alreadySent")
            for digest in own.keys() - later:
                left_at.pop(digest, None)
        return len(self._dropped) > before

    def _counts_from(self, repeats: Repeats, row: Row) -> datetime:
        return repeats.counts_from(
            row.at - self._timing.before if row.at and self._timing else None
        )

    @asynccontextmanager
    async def _reading(self) -> AsyncIterator[Connection]:
        async with self._database.connection(BULK_SECONDS, tenant=self._tenant) as connection:
            await connection.execute(BEGIN_READING, timeout=ANSWER_SECONDS)
            yield connection
            await connection.execute("COMMIT")

    def _valid(self) -> Iterator[list[Row]]:
        for chunk in self.checked.chunks():
            if rows := [row for row in chunk if isinstance(row, Row)]:
                yield rows

    def _judged(self, row: Row | Rejected) -> Row | Rejected:
        if isinstance(row, Rejected) or (reason := self._dropped.get(row.row)) is None:
            return row
        return Rejected(row.row, display_number(row.address), reason, _DETAILS[reason])
