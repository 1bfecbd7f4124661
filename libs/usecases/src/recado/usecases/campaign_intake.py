"""Takes in a campaign's recipients, whole or not at all, without holding up anyone meanwhile."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from datetime import datetime
from functools import partial
from itertools import islice
from typing import TypeVar

from msgspec import Struct
from msgspec.structs import replace

from recado.contracts import events as ev
from recado.contracts import limits
from recado.contracts.campaigns import CampaignOptions, CampaignReport
from recado.domain import campaign_forecast, forecast, scheduling
from recado.domain.accounts import Account
from recado.domain.directory import checked_country
from recado.domain.messages import MARKETING
from recado.domain.numbers import contact_of, display_number
from recado.domain.recipients import Recipient, Rejected
from recado.domain.refusal import Refusal
from recado.domain.times import read_time, zone_of
from recado.store import lists
from recado.store.bulk import bulk
from recado.store.codec import to_json
from recado.store.database import ANSWER_SECONDS
from recado.store.tables import TENANTS
from recado.usecases import jobs, messages
from recado.usecases.campaign_report import Tally
from recado.usecases.core import Core
from recado.usecases.ids import new_id
from recado.usecases.once import Once, answer_once, data_of, earlier_answer
from recado.usecases.tx import Cause, Tx

T = TypeVar("T")
ROWS_PER_CHUNK = 500
CHARACTERS_PER_CHUNK = 2_000_000


class RecipientList(Struct, frozen=True):
    """The rows, and what reading their file showed."""

    rows: Iterator[Recipient | Rejected]
    encoding: str | None = None
    other_sheets: int = 0


# Given the country that numbers are dialled in.
ReadRecipients = Callable[[str | None], RecipientList]


class Intake:
    """One campaign on its way in."""

    def __init__(
        self,
        core: Core,
        tenant: str,
        user: str,
        options: CampaignOptions,
        media: ev.Media | None,
        cause: Cause,
    ) -> None:
        self._core = core
        self._tenant = tenant
        self._user = user
        self._options = options
        self._media = media
        self._cause = cause
        self._id = new_id()
        self._characters = 0
        self._first_arrival = 0
        self._tally = Tally()

    async def run(self, account_id: str | None, read: ReadRecipients, once: Once | None) -> bytes:
        """Returns the report, as JSON."""
        core, tenant = self._core, self._tenant
        if once and (answer := await _step(core.read(tenant, partial(earlier_answer, once=once)))):
            return data_of(answer)
        country = await _step(core.read(tenant, partial(self._plan, account_id=account_id)))
        recipients = await asyncio.to_thread(read, country)
        self._tally.encoding = recipients.encoding
        self._tally.warn("otherSheets", recipients.other_sheets)
        chunks = self._chunks(recipients.rows)
        if self._options.dry_run:
            async for _ in chunks:
                pass
            await self._warn_of_times()
            return to_json(await _step(core.read(tenant, self._rehearse)))
        async with bulk(core.database, tenant, core.new_tx) as rows:
            async for chunk in chunks:
                await _step(rows.add(partial(self._create_jobs, recipients=chunk)))
            await self._warn_of_times()
            return await _step(rows.accept(partial(self._accept_once, once=once)))

    def _plan(self, tx: Tx, account_id: str | None) -> str | None:
        self._account_id = tx.own_account(self._user, account_id).id
        self._timing = jobs.read_timing(tx, self._options, self._id)
        send_at, zone = self._options.send_at, tx.tenant.settings.timezone
        self._is_late = send_at is not None and read_time(send_at, zone, "send_at") < tx.asked_at
        if self._options.country:
            return checked_country(self._options.country, "country")
        return tx.tenant.settings.default_country

    async def _chunks(self, rows: Iterator[Recipient | Rejected]) -> AsyncIterator[list[Recipient]]:
        while chunk := await asyncio.to_thread(_next_chunk, rows):
            opted_out: set[str] = set()
            if self._options.kind in MARKETING:
                contacts = [contact_of(row.address) for row in chunk if isinstance(row, Recipient)]
                opted_out = await _step(
                    lists.opted_out_among(self._core.database, self._tenant, contacts)
                )
            accepted = []
            for row in chunk:
                if isinstance(row, Recipient) and contact_of(row.address) in opted_out:
                    number = display_number(row.address)
                    row = Rejected(row.row, number, "optedOut", "The number has opted out.")
                if isinstance(row, Rejected):
                    self._tally.reject(row)
                else:
                    self._tally.accept(row)
                    accepted.append(row)
            self._count_text(accepted)
            yield accepted

    def _count_text(self, accepted: list[Recipient]) -> None:
        self._characters += sum(len(row.text) for row in accepted)
        if self._characters > limits.CAMPAIGN_TEXT_CHARACTERS:
            raise Refusal(
                "tooLarge",
                f"The campaign's messages come to over {limits.CAMPAIGN_TEXT_CHARACTERS:,} "
                "characters. Shorten the message or split the list.",
                "tooMuchText",
                field="message",
                most=limits.CAMPAIGN_TEXT_CHARACTERS,
            )

    async def _warn_of_times(self) -> None:
        rows, expires_at = self._tally.accepted_rows, self._timing.expires_at
        if self._is_late:
            self._tally.warn("sendAtPassed", len(rows), rows)
        if expires_at is None or not rows:
            return

        def load(tx: Tx) -> tuple[Account, str, datetime]:
            return tx.own_account(self._user, self._account_id), tx.tenant.zone, tx.now

        # This takes many forecasts, so it is done before the tenant's lock is taken.
        account, zone, now = await _step(self._core.read(self._tenant, load))
        in_time = await asyncio.to_thread(
            campaign_forecast.rows_before, account, zone, now, self._event(account), expires_at
        )
        self._tally.warn("willExpire", len(rows) - in_time, rows[in_time:])

    def _create_jobs(self, tx: Tx, recipients: list[Recipient]) -> None:
        tx.cause = self._cause
        timing, options = self._timing, self._options
        for recipient in recipients:
            job_id = f"{self._id}-{recipient.row}"
            event = ev.MessageScheduled(
                id=job_id,
                origin="job",
                user_id=self._user,
                account_id=self._account_id,
                address=recipient.address,
                body=recipient.text,
                media=self._media,
                kind=options.kind,
                scheduled_at=timing.due,
                expires_at=timing.expires_at,
                series=timing.series and timing.series.model_copy(update={"id": job_id}),
                cancel_on_reply=options.cancel_on_reply,
                campaign_id=self._id,
                row=recipient.row,
                **messages.arrival_fields(tx),
            )
            self._first_arrival = self._first_arrival or event.arrival
            tx.emit(event, in_bulk=True)

    def _accept_once(self, tx: Tx, once: Once | None) -> tuple[bytes, bool]:
        """A repeat that arrived during the upload may have won; then these rows are dropped."""
        if once is None:
            return to_json(self._accept(tx)), True
        is_first = earlier_answer(tx, once) is None
        return data_of(answer_once(tx, once, self._accept)), is_first

    def _accept(self, tx: Tx) -> CampaignReport:
        if not self._tally.accepted:
            return self._report(None, None, None)
        account = self._checked_account(tx)
        event, zone = self._event(account), tx.tenant.zone
        start = campaign_forecast.time_of_row(account, zone, tx.now, event, 1)
        tx.emit(event)
        if tenant_fences := tx.tenant.fences:
            spared = tuple(replace(it, spared=(*it.spared, self._id)) for it in tenant_fences)
            tx.put(TENANTS, "", replace(tx.tenant, fences=spared))
        finish = forecast.finish_of(tx.account(account.id), zone, tx.now, self._id)
        return self._report(self._id, start, finish)

    def _rehearse(self, tx: Tx) -> CampaignReport:
        if not self._tally.accepted:
            return self._report(None, None, None)
        account = self._checked_account(tx)
        event = self._event(account)
        time_of_row = partial(campaign_forecast.time_of_row, account, tx.tenant.zone, tx.now, event)
        return self._report(None, time_of_row(1), time_of_row(event.accepted))

    def _checked_account(self, tx: Tx) -> Account:
        """Checks again what may have changed while the rows were read."""
        account = tx.own_account(self._user, self._account_id)
        scheduling.check_room(account, self._tally.accepted)
        if self._timing.series is not None:
            zone_of(tx.tenant.settings.timezone)
        return account

    def _event(self, account: Account) -> ev.CampaignAccepted:
        return ev.CampaignAccepted(
            **account.ref(),
            campaign_id=self._id,
            name=self._options.name,
            message=self._options.message,
            kind=self._options.kind,
            accepted=self._tally.accepted,
            rejected=len(self._tally.rejected),
            rejected_by_reason=self._tally.rejected_by_reason,
            send_at=self._timing.due,
            arrival=self._first_arrival,
        )

    def _report(
        self, campaign_id: str | None, start: datetime | None, finish: datetime | None
    ) -> CampaignReport:
        return self._tally.report(campaign_id, start, finish, dry_run=self._options.dry_run)


async def _step(work: Awaitable[T]) -> T:
    async with asyncio.timeout(ANSWER_SECONDS):
        return await work


def _next_chunk(rows: Iterator[Recipient | Rejected]) -> list[Recipient | Rejected]:
    chunk, characters = [], 0
    for row in islice(rows, ROWS_PER_CHUNK):
        chunk.append(row)
        characters += len(row.text) if isinstance(row, Recipient) else 0
        if characters > CHARACTERS_PER_CHUNK:
            break
    return chunk
