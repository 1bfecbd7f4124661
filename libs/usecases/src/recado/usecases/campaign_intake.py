"""Takes in a campaign's recipients, whole or not at all, without holding up anyone meanwhile."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from datetime import datetime
from functools import partial
from itertools import islice
from typing import TypeVar

from msgspec.structs import asdict, replace

from recado.contracts import events as ev
from recado.contracts import limits
from recado.contracts.campaigns import CampaignOptions, CampaignReport, RejectedRow, Sample
from recado.domain import accounts, forecast, scheduling
from recado.domain.directory import checked_country
from recado.domain.messages import MARKETING
from recado.domain.numbers import contact_of, display_number
from recado.domain.recipients import Recipient, Rejected
from recado.domain.refusal import Refusal
from recado.store import lists
from recado.store.bulk import bulk
from recado.store.codec import to_json
from recado.store.database import ANSWER_SECONDS
from recado.store.tables import TENANTS
from recado.usecases import jobs, messages
from recado.usecases.core import Core
from recado.usecases.ids import new_id
from recado.usecases.once import Once, answer_once, data_of, earlier_answer
from recado.usecases.tx import Cause, Tx

T = TypeVar("T")
ROWS_PER_CHUNK = 500
CHARACTERS_PER_CHUNK = 2_000_000
SAMPLES = 5

# Given the country that numbers are dialled in.
ReadRecipients = Callable[[str | None], Iterator[Recipient | Rejected]]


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
        self._accepted = 0
        self._characters = 0
        self._first_arrival = 0
        self._rejected: list[RejectedRow] = []
        self._samples: list[Sample] = []

    async def run(self, account_id: str | None, read: ReadRecipients, once: Once | None) -> bytes:
        """Returns the report, as JSON."""
        core, tenant = self._core, self._tenant
        if once and (answer := await _step(core.read(tenant, partial(earlier_answer, once=once)))):
            return data_of(answer)
        country = await _step(core.read(tenant, partial(self._plan, account_id=account_id)))
        chunks = self._chunks(await asyncio.to_thread(read, country))
        if self._options.dry_run:
            async for _ in chunks:
                pass
            return to_json(await _step(core.read(tenant, self._rehearse)))
        async with bulk(core.database, tenant, core.new_tx) as rows:
            async for chunk in chunks:
                await _step(rows.add(partial(self._create_jobs, recipients=chunk)))
            return await _step(rows.accept(partial(self._accept_once, once=once)))

    def _plan(self, tx: Tx, account_id: str | None) -> str | None:
        self._account_id = tx.own_account(self._user, account_id).id
        self._timing = jobs.read_timing(tx, self._options, self._id)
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
                    self._rejected.append(RejectedRow(**asdict(row)))
                else:
                    accepted.append(row)
            self._count(accepted)
            yield accepted

    def _count(self, accepted: list[Recipient]) -> None:
        self._accepted += len(accepted)
        self._characters += sum(len(row.text) for row in accepted)
        if self._characters > limits.CAMPAIGN_TEXT_CHARACTERS:
            raise Refusal(
                "tooLarge",
                f"The campaign's messages come to over {limits.CAMPAIGN_TEXT_CHARACTERS:,} "
                "characters. Shorten the message or split the list.",
            )
        self._samples += [
            Sample(row=row.row, number=display_number(row.address), message=row.text)
            for row in accepted[: SAMPLES - len(self._samples)]
        ]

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
        if not self._accepted:
            return self._report(None, None)
        tx.emit(self._acceptance(tx))
        if tenant_fences := tx.tenant.fences:
            spared = tuple(replace(it, spared=(*it.spared, self._id)) for it in tenant_fences)
            tx.put(TENANTS, "", replace(tx.tenant, fences=spared))
        account = tx.account(self._account_id)
        return self._report(self._id, forecast.finish_of(account, tx.tenant.zone, tx.now, self._id))

    def _rehearse(self, tx: Tx) -> CampaignReport:
        if not self._accepted:
            return self._report(None, None)
        event = self._acceptance(tx).model_copy(update={"arrival": 1 << 62})
        account = accounts.evolve(tx.account(self._account_id), event, tx.now)
        return self._report(None, forecast.finish_of(account, tx.tenant.zone, tx.now, self._id))

    def _acceptance(self, tx: Tx) -> ev.CampaignAccepted:
        account = tx.own_account(self._user, self._account_id)
        scheduling.check_room(account, self._accepted)
        return ev.CampaignAccepted(
            **account.ref(),
            campaign_id=self._id,
            name=self._options.name,
            message=self._options.message,
            kind=self._options.kind,
            accepted=self._accepted,
            rejected=len(self._rejected),
            send_at=self._timing.due,
            arrival=self._first_arrival,
        )

    def _report(self, campaign_id: str | None, finish: datetime | None) -> CampaignReport:
        return CampaignReport(
            id=campaign_id,
            accepted=self._accepted,
            rejected=self._rejected,
            samples=self._samples,
            expected_finish=finish,
            dry_run=self._options.dry_run,
        )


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
