"""Takes in a campaign's recipients, whole or not at all, without holding up anyone meanwhile.

Everything that can refuse it is checked before its first row or its file is stored.
"""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from datetime import timedelta
from functools import partial
from typing import TypeVar

from msgspec import Raw

from recado.contracts.campaigns import CampaignOptions, CampaignReport
from recado.contracts.limits import KIB
from recado.domain import events as ev
from recado.domain.accounts.account import Account
from recado.domain.campaigns.content import content_of
from recado.domain.campaigns.placeholders import MessageText
from recado.domain.campaigns.plan import Plan
from recado.domain.campaigns.recipients import Rejected
from recado.domain.campaigns.text_limit import TextLimit
from recado.domain.contacts.contact import contact_id
from recado.domain.contacts.numbers import display_number
from recado.domain.contents import Content, MessageContent, labelled
from recado.domain.context import Cause
from recado.domain.messages.message import MARKETING
from recado.domain.messages.room import check_room
from recado.domain.messages.scheduling import Draft, scheduled
from recado.domain.messages.targets import NumberTarget
from recado.domain.messages.timing import read_job_times
from recado.domain.queues.sub_queues import SubQueue
from recado.domain.queues.summaries import first_sub_queue
from recado.domain.stored import replace
from recado.domain.tenants.quotas import text_left, too_much_text
from recado.domain.tenants.settings import checked_country
from recado.domain.times import read_time, zone_of
from recado.sheets.checked_rows import CheckedRows, Row
from recado.store import lists, uploads
from recado.store.bulk import bulk
from recado.store.codec import encode, to_json
from recado.store.database import ANSWER_SECONDS
from recado.store.tables import ANSWERS, Answer
from recado.usecases.accounts.access import account_to_send_on
from recado.usecases.campaigns.report import ReportBuilder
from recado.usecases.gateways.templates import TemplateLists
from recado.usecases.media.intake import Attachment
from recado.usecases.plumbing.core import Core
from recado.usecases.plumbing.idempotency import IdempotencyKey, answer_once, earlier_answer
from recado.usecases.plumbing.ids import new_id
from recado.usecases.plumbing.kept_answers import data_in_pieces, with_rejected_rows
from recado.usecases.plumbing.slices import run_in_slices
from recado.usecases.plumbing.tx import Tx
from recado.usecases.queues import summaries
from recado.usecases.tenants import quotas

T = TypeVar("T")

# Each write keeps the event loop for a few milliseconds.
ROWS_PER_WRITE = 200
CHARACTERS_PER_WRITE = 256 * KIB
_BEHIND_EVERYONE = 1 << 62
# The rows are stored before their report, and must not be pruned before it.
_REJECTED_ROWS_KEPT_LONGER = timedelta(days=1)

# Given the text, the country that numbers are dialled in, and how much the rows may come to.
ReadRecipients = Callable[[MessageText, str | None, TextLimit], Awaitable[CheckedRows]]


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
        self._of_each_row = labelled(MessageContent(media=attachment.media), options)
        self._opted_out: set[int] = set()
        self._kept_rejections: list[str] = []

    async def check(
        self, account_id: str | None, read: ReadRecipients, templates: TemplateLists
    ) -> None:
        account, country, text_limit = await self._read(partial(self._begin, account_id=account_id))
        listed = await templates.of_account(account, self._options.template)
        content, self._message = content_of(self._options, account, listed)
        self._text, self._template = Content(0, content), content.template
        self._rows = await read(self._message, country, text_limit)
        self._report = report = ReportBuilder(content, self._message)
        report.encoding = self._rows.encoding
        report.warn("otherSheets", self._rows.other_sheets)
        for chunk in self._rows.chunks():
            await self._note_opt_outs(chunk)
            for row in map(self._with_opt_out, chunk):
                if isinstance(row, Rejected):
                    report.rejected_by_reason[row.reason] += 1
                else:
                    report.accept(row, self._characters_of(row))
        if report.accepted:
            await self._forecast()

    def report(self) -> AsyncIterator[bytes]:
        """Of a dry run, as JSON."""
        return self._with_rejections(self._report.report(None, dry_run=True))

    async def store(self, key: IdempotencyKey | None) -> AsyncIterator[bytes]:
        """Returns the report, as JSON."""
        core, tenant, upload = self._core, self._tenant, self._attachment.upload
        if self._report.accepted and upload is not None:
            await uploads.save(core.database, tenant, upload, core.policy.quotas)
        async with bulk(core.database, tenant, core.new_tx) as rows:
            for some in self._accepted_rows():
                await _step(rows.add(partial(self._create_jobs, rows=some)))
            if key is None:
                report = await _step(rows.accept(lambda tx: (self._accept(tx), True)))
                return self._with_rejections(report)
            async for rejected in self._rejections():
                await _step(rows.add(partial(self._keep_rejections, rows=rejected, key=key)))
            answer = await _step(rows.accept(partial(self._accept_once, key=key)))
        return data_in_pieces(core, tenant, answer)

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
        country = settings.default_country
        if options.country:
            country = checked_country(options.country, "country")
        quotas.check_open_campaigns(tx)
        if self._attachment.upload is not None:
            quotas.check_media(tx, self._attachment.upload.size)
        left = text_left(quotas.text_taken(tx), tx.policy.quotas, tx.now)
        return account, country, TextLimit(left, too_much_text(tx.policy.quotas, tx.now))

    async def _note_opt_outs(self, chunk: list[Row | Rejected]) -> None:
        rows = [row for row in chunk if isinstance(row, Row)]
        is_marketing = self._template is not None and self._template.is_marketing
        if not rows or not (is_marketing or self._options.kind in MARKETING):
            await asyncio.sleep(0)
            return
        contacts = [self._contact(row.address) for row in rows]
        listed = await _step(lists.opted_out_among(self._core.database, self._tenant, contacts))
        self._opted_out.update(
            row.row for row, contact in zip(rows, contacts, strict=True) if contact in listed
        )

    def _with_opt_out(self, row: Row | Rejected) -> Row | Rejected:
        if isinstance(row, Rejected) or row.row not in self._opted_out:
            return row
        number = display_number(row.address)
        return Rejected(row.row, number, "optedOut", "The number has opted out.")

    def _characters_of(self, row: Row) -> int:
        labels = len(row.reference or "") + self._of_each_row.label_characters
        return row.characters + labels + len((self._template and self._template.body) or "")

    def _accepted_rows(self) -> Iterator[list[Row]]:
        some, characters = [], 0
        for chunk in self._rows.chunks():
            for row in chunk:
                if isinstance(row, Row) and row.row not in self._opted_out:
                    some.append(row)
                    characters += self._characters_of(row)
                    if len(some) == ROWS_PER_WRITE or characters > CHARACTERS_PER_WRITE:
                        yield some
                        some, characters = [], 0
        if some:
            yield some

    async def _rejections(self) -> AsyncIterator[bytes]:
        """The rejected rows, as several JSON arrays."""
        for chunk in self._rows.chunks() if self._report.rejected_by_reason else ():
            rows = map(self._with_opt_out, chunk)
            if rejected := [row for row in rows if isinstance(row, Rejected)]:
                yield encode(rejected)
            await asyncio.sleep(0)

    def _with_rejections(self, report: CampaignReport) -> AsyncIterator[bytes]:
        return with_rejected_rows(to_json(report), self._rejections())

    async def _forecast(self) -> None:
        def make_plan(tx: Tx) -> tuple[Plan, SubQueue]:
            account = summaries.opened(tx, self._checked_account(tx))
            rows = replace(first_sub_queue(self._event(account)), arrival=_BEHIND_EVERYONE)
            account = replace(account, sub_queues=(*account.sub_queues, rows))
            return Plan(account, tx.zone, tx.now, [self._id]), rows

        plan, rows = await self._read(make_plan)
        await run_in_slices(plan.steps())
        report, expires_at = self._report, self._timing.expires_at
        report.start, report.finish = plan.time_of_row(rows, 1), plan.finish_of(rows.key)
        if self._is_late:
            report.warn("sendAtPassed", report.accepted, report.accepted_rows)
        if expires_at is not None:
            in_time = plan.rows_before(rows, expires_at)
            report.warn("willExpire", report.accepted - in_time, report.accepted_rows[in_time:])

    def _create_jobs(self, tx: Tx, rows: list[Row]) -> None:
        tx.cause = self._cause
        times, options = self._timing, self._options
        if not self._first_arrival:
            self._text = Content(tx.next_arrival(), self._text.value)
        for row in rows:
            job_id = f"{self._id}-{row.row}"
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
        check_room(account, self._report.accepted)
        if self._timing.series is not None:
            zone_of(tx.settings.timezone)
        quotas.check_open_campaigns(tx)
        quotas.take_text(tx, quotas.text_taken(tx), self._report.characters)
        return account

    def _event(self, account: Account) -> ev.CampaignAccepted:
        options, report = self._options, self._report
        return ev.CampaignAccepted(
            account_id=account.id,
            user_id=self._user,
            campaign_id=self._id,
            content=self._text,
            kind=options.kind,
            accepted=report.accepted,
            rejected=report.rejected_by_reason.total(),
            rejected_by_reason=dict(report.rejected_by_reason),
            send_at=self._timing.due,
            arrival=self._first_arrival,
            cancel_on_reply=options.cancel_on_reply,
        )


async def _step(work: Awaitable[T]) -> T:
    async with asyncio.timeout(ANSWER_SECONDS):
        return await work
