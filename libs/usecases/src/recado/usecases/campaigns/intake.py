"""Takes in a campaign's recipients, whole or not at all, without holding up anyone meanwhile.

Everything that can refuse it is checked before its first row or its file is stored.
"""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from datetime import datetime, timedelta
from functools import partial
from typing import TypeVar

from msgspec import Raw

from recado.contracts.campaigns import CampaignOptions, CampaignReport
from recado.contracts.limits import KIB
from recado.domain import events as ev
from recado.domain.accounts.account import Account
from recado.domain.campaigns.content import content_of
from recado.domain.campaigns.list_rules import ListRules
from recado.domain.campaigns.recipients import Rejected
from recado.domain.campaigns.repeats import Repeats
from recado.domain.campaigns.row_times import RowTiming
from recado.domain.campaigns.text_limit import TextLimit
from recado.domain.contacts.contact import contact_id
from recado.domain.contents import Content, MessageContent, labelled
from recado.domain.context import Cause
from recado.domain.messages.message import MARKETING
from recado.domain.messages.room import check_room
from recado.domain.messages.scheduling import Draft, scheduled
from recado.domain.messages.targets import NumberTarget
from recado.domain.messages.timing import Times, read_job_times
from recado.domain.queues.summaries import first_sub_queue
from recado.domain.queues.windows import Calendar, day_start
from recado.domain.stored import replace
from recado.domain.tenants.quotas import text_left, too_much_text
from recado.domain.tenants.settings import checked_country
from recado.domain.times import read_time, zone_of
from recado.sheets.checked_rows import CheckedRows, Row
from recado.sheets.dates import order_in
from recado.store import earlier_rows, recovery, rejected_rows, uploads
from recado.store.bulk import Bulk, bulk
from recado.store.codec import encode, to_json
from recado.store.database import ANSWER_SECONDS, Connection
from recado.store.tables import ANSWERS, Answer
from recado.usecases.accounts.access import account_to_send_on
from recado.usecases.campaigns import expected_times
from recado.usecases.campaigns.expected_times import OwnTimes
from recado.usecases.campaigns.judged_rows import JudgedRows
from recado.usecases.campaigns.report import ReportBuilder
from recado.usecases.gateways.templates import TemplateLists
from recado.usecases.media import library
from recado.usecases.media.intake import Attachment
from recado.usecases.plumbing.core import Core
from recado.usecases.plumbing.idempotency import IdempotencyKey, answer_once, earlier_answer
from recado.usecases.plumbing.ids import new_id
from recado.usecases.plumbing.kept_answers import data_in_pieces, with_rejected_rows
from recado.usecases.plumbing.tx import Tx
from recado.usecases.queues import summaries
from recado.usecases.tenants import quotas

T = TypeVar("T")

# Each write keeps the event loop for a few milliseconds.
ROWS_PER_WRITE = 200
CHARACTERS_PER_WRITE = 256 * KIB
# The rows are stored before their report, and must not be pruned before it.
_REJECTED_ROWS_KEPT_LONGER = timedelta(days=1)

ReadRecipients = Callable[[ListRules], Awaitable[CheckedRows]]


class Intake:
    """One campaign on its way in: `check` it, and then `store` it or only give its `report`."""

    def __init__(
        self,
        core: Core,
        tenant: str,
        user: str,
        options: CampaignOptions,
        attachment: Attachment,
        cause: Cause,
    ) -> None:
        self._core = core
        self._tenant = tenant
        self._user = user
        self._options = options
        self._attachment = attachment
        self._cause = cause
        self._id = new_id()
        self._first_arrival = 0
        self._row_timing: RowTiming | None = None
        self._kept_rejections: list[str] = []

    async def check(
        self, account_id: str | None, read: ReadRecipients, templates: TemplateLists
    ) -> None:
        account, country, text_limit = await self._read(partial(self._begin, account_id=account_id))
        listed = await templates.of_account(account, self._options.template)
        content, self._message = content_of(self._options, account, listed)
        self._text, self._template = Content(0, content), content.template
        checked = await read(ListRules(self._message, country, text_limit, self._row_timing))
        self._rows = JudgedRows(
            checked, self._core.database, self._tenant, self._contact, self._row_timing
        )
        async with recovery.still_checked(self._core.database):
            if self._options.kind in MARKETING or (self._template and self._template.is_marketing):
                await self._rows.drop_opted_out()
            if not self._options.allow_repeats:
                await self._rows.drop_repeats(await self._read(self._repeats))
        await self._count()

    def report(self) -> AsyncIterator[bytes]:
        """Of a dry run, as JSON."""
        return self._with_rejections(self._report.report(None, dry_run=True))

    async def store(self, key: IdempotencyKey | None) -> AsyncIterator[bytes]:
        """Returns the report, as JSON."""
        core, tenant, upload = self._core, self._tenant, self._attachment.upload
        if self._report.accepted and upload is not None:
            await uploads.save(core.files, tenant, upload)
        repeats = None if self._options.allow_repeats else await self._read(self._repeats)
        while True:
            async with bulk(core.database, tenant, core.new_tx) as rows:
                if repeats is not None:
                    await earlier_rows.take_turn(rows.connection, tenant)
                if not (repeats and await self._rows.drop_repeats(repeats, rows.connection)):
                    return await self._write(rows, key)
            await self._count()

    async def _write(self, rows: Bulk[Tx], key: IdempotencyKey | None) -> AsyncIterator[bytes]:
        async for some in self._accepted_rows():
            await _step(rows.add(partial(self._create_jobs, rows=some)))
        if self._report.accepted and self._report.rejected_by_reason:
            await self._keep_cells(rows.connection)
        if key is None:
            report = await _step(rows.accept(lambda tx: (self._accept(tx), True)))
            return self._with_rejections(report)
        async for rejected in self._rejections():
            await _step(rows.add(partial(self._keep_rejections, rows=rejected, key=key)))
        answer = await _step(rows.accept(partial(self._accept_once, key=key)))
        return data_in_pieces(self._core, self._tenant, answer)

    def _read(self, use_case: Callable[[Tx], T]) -> Awaitable[T]:
        return _step(self._core.read(self._tenant, use_case))

    def _begin(self, tx: Tx, account_id: str | None) -> tuple[Account, str | None, TextLimit]:
        options, settings = self._options, tx.settings
        account = account_to_send_on(tx, self._user, account_id)
        self._account_id = account.id
        self._contact = partial(contact_id, tx.contact_key, self._tenant)
        self._timing = read_job_times(options, self._id, tx.context)
        send_at, zone, asked_at = options.send_at, settings.timezone, tx.context.asked_at
        self._is_late = send_at is not None and read_time(send_at, zone, "send_at") < asked_at
        media = self._attachment.media or library.media_named(tx, self._user, options)
        self._of_each_row = labelled(MessageContent(media=media), options)
        country = settings.default_country
        if options.country:
            country = checked_country(options.country, "country")
        if (column := options.send_at_column) is not None:
            before = timedelta(seconds=options.send_before_seconds or 0)
            order = order_in(settings.default_country or country)
            self._row_timing = RowTiming(column, before, self._timing, zone, order)
        quotas.check_open_campaigns(tx)
        if self._attachment.upload is not None:
            quotas.check_media(tx, self._attachment.upload.size)
        left = text_left(quotas.text_taken(tx), tx.policy.quotas, tx.now)
        return account, country, TextLimit(left, too_much_text(tx.policy.quotas, tx.now))

    def _repeats(self, tx: Tx) -> Repeats:
        media = None if self._message.text.strip() else self._of_each_row.media
        return Repeats(day_start(tx.zone, tx.now), self._template, media, tx.tenant.bulk_cancels)

    async def _count(self) -> None:
        """Makes the report of the rows as they are judged now."""
        checked, content = self._rows.checked, self._text.value
        assert content is not None
        self._report = report = ReportBuilder(content, self._message)
        self._own_times = OwnTimes()
        report.encoding = checked.encoding
        report.warn("otherSheets", checked.other_sheets)
        async for chunk in self._rows.chunks():
            for row in chunk:
                if isinstance(row, Rejected):
                    report.rejected_by_reason[row.reason] += 1
                    continue
                report.accept(row, self._characters_of(row))
                if row.at is not None:
                    self._own_times.add(self._times_of(row))
        if report.accepted:
            await self._forecast()

    def _times_of(self, row: Row) -> Times:
        return self._row_timing.times_of(row.at) if self._row_timing and row.at else self._timing

    def _characters_of(self, row: Row) -> int:
        labels = len(row.reference or "") + self._of_each_row.label_characters
        return row.characters + labels + len((self._template and self._template.body) or "")

    async def _accepted_rows(self) -> AsyncIterator[list[Row]]:
        some, characters = [], 0
        async for chunk in self._rows.chunks():
            for row in chunk:
                if isinstance(row, Row):
                    some.append(row)
                    characters += self._characters_of(row)
                    if len(some) == ROWS_PER_WRITE or characters > CHARACTERS_PER_WRITE:
                        yield some
                        some, characters = [], 0
        if some:
            yield some

    async def _rejections(self) -> AsyncIterator[bytes]:
        """The rejected rows, as several JSON arrays."""
        if not self._report.rejected_by_reason:
            return
        async for chunk in self._rows.chunks():
            if rejected := [row for row in chunk if isinstance(row, Rejected)]:
                yield encode(rejected)

    def _with_rejections(self, report: CampaignReport) -> AsyncIterator[bytes]:
        return with_rejected_rows(to_json(report), self._rejections())

    async def _keep_cells(self, connection: Connection) -> None:
        its, rates = (connection, self._tenant, self._id), self._core.database.bulk_bytes
        await _step(rejected_rows.add_names(*its, self._rows.checked.cells.names))
        async for some in self._rows.rejected_with_cells():
            await rates.pace(self._tenant, await _step(rejected_rows.add(*its, some)))
            self._report.characters += sum(len(cell) for row in some for cell in row.cells)

    async def _forecast(self) -> None:
        def queue(tx: Tx) -> tuple[Account, Calendar, datetime]:
            return summaries.opened(tx, self._checked_account(tx)), tx.calendar, tx.now

        report, read = self._report, await self._read(queue)
        if self._is_late:
            report.warn("sendAtPassed", report.accepted, report.accepted_rows)
        rows = first_sub_queue(self._event(read[0]))
        await expected_times.add_to(report, read, rows, self._own_times, self._timing.expires_at)

    def _create_jobs(self, tx: Tx, rows: list[Row]) -> None:
        tx.cause, options = self._cause, self._options
        if not self._first_arrival:
            self._text = Content(tx.next_arrival(), self._text.value)
        for row in rows:
            job_id, times = f"{self._id}-{row.row}", self._times_of(row)
            content = replace(
                self._of_each_row,
                values=self._message.in_turn(row.values),
                address=row.address,
                contact=self._contact(row.address),
                reference=row.reference or options.reference,
            )
            if times.series is not None:
                times = replace(times, series=replace(times.series, id=job_id))
            to = self._user, self._account_id, NumberTarget(options.kind, self._id, row.row)
            draft = Draft(job_id, *to, content, times, options.cancel_on_reply, self._text)
            event = scheduled(draft, tx.next_arrival(), self._cause)
            self._first_arrival = self._first_arrival or event.arrival
            tx.emit(event, in_bulk=True)

    def _keep_rejections(self, tx: Tx, rows: bytes, key: IdempotencyKey) -> None:
        row_id = f"{self._id}/{len(self._kept_rejections)}"
        self._kept_rejections.append(row_id)
        keep_until = tx.now + key.keep + _REJECTED_ROWS_KEPT_LONGER
        tx.put(ANSWERS, row_id, Answer(keep_until, data=Raw(rows), has_rows=True))

    def _accept_once(self, tx: Tx, key: IdempotencyKey) -> tuple[Answer, bool]:
        """A repeat that arrived during the upload may have won; then these rows are dropped."""
        if (earlier := earlier_answer(tx, key)) is not None:
            return earlier, False
        answer = answer_once(tx, key, self._accept)
        answer = replace(
            answer, rejected_rows=tuple(self._kept_rejections), has_rows=not answer.refusal
        )
        tx.put(ANSWERS, key.id, answer)
        return answer, answer.refusal is None

    def _accept(self, tx: Tx) -> CampaignReport:
        if not self._report.accepted:
            return self._report.report(None, dry_run=False)
        tx.emit(self._event(self._checked_account(tx)))
        if begun := tx.tenant.bulk_cancels:
            tx.put_bulk_cancels(tuple(replace(it, spared=(*it.spared, self._id)) for it in begun))
        return self._report.report(self._id, dry_run=False)

    def _checked_account(self, tx: Tx) -> Account:
        """Checks again what may have changed while the rows were read, and counts their text."""
        account = account_to_send_on(tx, self._user, self._account_id)
        library.media_named(tx, self._user, self._options)
        check_room(account, self._report.accepted)
        if self._timing.series is not None:
            zone_of(tx.settings.timezone)
        quotas.check_open_campaigns(tx)
        quotas.take_text(tx, quotas.text_taken(tx), self._report.characters)
        return account

    def _event(self, account: Account) -> ev.CampaignAccepted:
        options, report, own = self._options, self._report, self._own_times
        return ev.CampaignAccepted(
            account_id=account.id,
            user_id=self._user,
            campaign_id=self._id,
            content=self._text,
            kind=options.kind,
            accepted=report.accepted,
            rejected=report.rejected_by_reason.total(),
            rejected_by_reason=dict(report.rejected_by_reason),
            send_at=own.first or self._timing.due,
            last_send_at=own.last,
            arrival=self._first_arrival,
            cancel_on_reply=options.cancel_on_reply,
        )


async def _step(work: Awaitable[T]) -> T:
    async with asyncio.timeout(ANSWER_SECONDS):
        return await work
