"""Serves each offered account in a task of its own, so that a slow one delays no other."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from datetime import datetime
from functools import partial
from typing import Any, TypeVar

import msgspec
import stamina
import structlog

from recado.contracts.gateways import DEFAULT_GATEWAY
from recado.contracts.limits import MIB
from recado.domain.gateway import Accepted, GatewayRecord, Instance, Outcome
from recado.domain.messages.errands import MEDIA_STORE
from recado.gateways.interface import WaitTurn
from recado.store.database import Unavailable
from recado.store.shares import Shares
from recado.usecases.accounts.connection import ConnectionCheck, check_connection
from recado.usecases.gateways.registry import Gateways
from recado.usecases.messages import claims, outcomes, unanswered
from recado.usecases.messages.claims import Calls
from recado.usecases.messages.sends import Send, load_ahead
from recado.usecases.messages.unanswered import LookUp
from recado.usecases.plumbing.core import Core, UseCase
from recado.usecases.plumbing.ids import new_id
from recado.usecases.queues.offers import LOOK_AHEAD, Wait
from recado.whatsapp_sender.errands import Errands
from recado.whatsapp_sender.gateway_sender import GatewaySender
from recado.whatsapp_sender.pace import Pace
from recado.whatsapp_sender.ticks import Ticks, tick_of

log = structlog.get_logger()
T = TypeVar("T")

# The texts being sent may take this much memory. A text has three copies, of 4 bytes a character.
_TEXT_BYTES = 384 * MIB
_BYTES_PER_CHARACTER = 12

_until_it_works = stamina.AsyncRetryingCaller(
    attempts=None, timeout=None, wait_initial=0.05, wait_max=2, wait_jitter=0.05
)


# These read only what a sender needs of the contract's `SendDue`.
class _Due(msgspec.Struct, rename="camel"):
    account_id: str
    instance: str
    due_at: datetime
    gateway: str = DEFAULT_GATEWAY


class _Offer(msgspec.Struct):
    tenantid: str
    data: _Due


_read_offer = msgspec.json.Decoder(_Offer).decode


class AccountWorkers:
    def __init__(
        self,
        core: Core,
        gateways: Gateways,
        sender: GatewaySender,
        errands: Errands,
        concurrency: int,
        stopping: asyncio.Event,
    ) -> None:
        self._core = core
        self._gateways = gateways
        self._sender = sender
        self._errands = errands
        # Each gateway has its own, so that a slow one takes none from the others.
        each = max(1, concurrency * 9 // 10)
        self._slots = defaultdict[str, Shares](lambda: Shares(concurrency, each))
        self._texts = Shares(_TEXT_BYTES)
        self._stopping = stopping
        self._ticks = Ticks()
        self._tasks: dict[tuple[str, str], asyncio.Task[None]] = {}
        self._offered: dict[tuple[str, str], Wait] = {}
        # These two are for the accounts that make several calls at once.
        self._calls: set[asyncio.Task[None]] = set()
        self._paces = defaultdict[tuple[str, str], Pace](Pace)

    async def take_offers(self, records: Sequence[Any]) -> None:
        to_monotonic = time.monotonic() - time.time()
        # Postgres's clock decides whether a claim succeeds. This clock only decides when to ask.
        latest = time.monotonic() + LOOK_AHEAD.total_seconds()
        for record in records:
            try:
                offer = _read_offer(record.value or b"")
            except (msgspec.DecodeError, RecursionError, ValueError):
                log.warning("offer_unreadable", partition=record.partition, offset=record.offset)
                continue
            account = (offer.tenantid, offer.data.account_id)
            due = min(offer.data.due_at.timestamp() + to_monotonic, latest)
            self._offer(account, Wait(Instance(offer.data.gateway, offer.data.instance), due))

    def _offer(self, account: tuple[str, str], wait: Wait) -> None:
        self._offered[account] = wait
        # An offer waits for this sender's own call, so a call that is only slow is not looked up.
        if account not in self._tasks:
            self._tasks[account] = asyncio.create_task(self._work_for(account))

    async def finish(self) -> None:
        """Waits until every send under way is recorded. The service must already be stopping."""
        while self._tasks or self._calls:
            await asyncio.wait([*self._tasks.values(), *self._calls])
        await self._errands.abandon()

    async def forget_idle_paces(self) -> None:
        for account in [key for key, it in self._paces.items() if it.is_idle]:
            del self._paces[account]

    async def _work_for(self, account: tuple[str, str]) -> None:
        try:
            while account in self._offered:
                async with self._slots[self._offered[account].place.gateway].taken(account[0]):
                    await self._serve(*account, self._offered.pop(account))
        except Exception:
            # The account is offered again, and a claim left behind is looked up.
            log.exception("visit_failed", tenant=account[0], account=account[1])
        finally:
            del self._tasks[account]

    async def _serve(self, tenant: str, account_id: str, wait: Wait) -> None:
        """Checks, claims, calls and records, for as long as the next message is a moment away."""
        # An outcome may wait here for the next claim's transaction, whose rows `ahead` loads.
        unrecorded: list[UseCase[Wait]] = []
        ahead = None
        while wait.until is not None and not self._stopping.is_set():
            pace = self._paces.get((tenant, account_id))
            # A claim comes one to two ticks before its send, and the check one tick before that.
            claim_at = tick_of(wait.until + (pace.behind if pace else 0)) - 1
            await self._ticks.until(claim_at - 1)
            check = await _surely(partial(self._check, wait))
            await self._ticks.until(claim_at)
            slow = self._errands.slow((tenant, account_id))
            if self._core.files.bucket_is_away:
                slow = {*slow, MEDIA_STORE}
            claim = partial(
                claims.claim,
                account_id=account_id,
                check=check,
                claim_id=new_id(),
                slow=slow,
                has_room=partial(self._texts.has_room, tenant, 1),
            )
            asked = time.monotonic()
            found = await self._commit(tenant, account_id, [*unrecorded, claim], ahead)
            unrecorded, ahead = [], None
            if isinstance(found, Send):
                outcome, records = await self._call(tenant, found, asked)
            elif isinstance(found, Calls):
                for send in found.sends:
                    self._calls.add(call := asyncio.create_task(self._beside(tenant, send, asked)))
                    call.add_done_callback(self._calls.discard)
                wait = found.then
                continue
            elif isinstance(found, LookUp):
                # Another sender may have died in its call, which only the history can show.
                records = await self._sender.look_up_for_another(tenant, found)
                conclude = partial(unanswered.conclude, attempt=found.attempt, records=records)
                wait = await self._commit(tenant, account_id, [conclude])
                continue
            elif isinstance(found, Wait):
                wait = found
                continue
            else:
                # The claim asked for an errand first. The sender waits briefly, and claims again.
                wait = Wait(found.account.place, time.monotonic())
                come_back = partial(self._offer, (tenant, account_id), wait)
                await self._errands.run(tenant, found, come_back)
                continue
            record = partial(
                outcomes.record, attempt=found.attempt, outcome=outcome, records=records
            )
            if found.next_claim_reads and isinstance(outcome, Accepted):
                # With little gap to wait out, this outcome and the next claim share a transaction.
                unrecorded, ahead = [record], partial(load_ahead, found)
            else:
                wait = await self._record(tenant, found, record)
        if unrecorded:
            await self._commit(tenant, account_id, unrecorded)

    async def _check(self, wait: Wait) -> ConnectionCheck | Instance:
        gateway = await self._gateways.get(wait.place.gateway)
        if wait.needs_check or gateway.abilities.connection_check:
            return await check_connection(self._gateways, wait.place)
        return wait.place

    async def _beside(self, tenant: str, send: Send, asked: float) -> None:
        """One of several calls. Its end may free its contact, or make room for another."""
        account = tenant, send.attempt.account_id

        async def wait_turn() -> None:
            await self._paces[account].wait_turn(send.per_second or 1)

        try:
            outcome, _ = await self._call(tenant, send, asked, wait_turn)
            record = partial(outcomes.record, attempt=send.attempt, outcome=outcome)
            wait = await self._record(tenant, send, record)
        except Exception:
            log.exception("visit_failed", tenant=tenant, account=account[1])
        else:
            if wait.until is not None:
                self._offer(account, wait)

    async def _call(
        self, tenant: str, send: Send, asked: float, wait_turn: WaitTurn | None = None
    ) -> tuple[Outcome, list[GatewayRecord]]:
        size = _BYTES_PER_CHARACTER * send.message.characters
        self._texts.take(tenant, size)
        try:
            return await self._sender.send(tenant, send, asked, wait_turn)
        finally:
            self._texts.give_back(tenant, size)

    async def _record(self, tenant: str, send: Send, outcome: UseCase[Wait]) -> Wait:
        await self._ticks.until_next()
        ahead = partial(load_ahead, send)
        wait: Wait = await self._commit(tenant, send.attempt.account_id, [outcome], ahead)
        return wait

    async def _commit(
        self,
        tenant: str,
        account_id: str,
        steps: Sequence[UseCase[Any]],
        ahead: UseCase[None] | None = None,
    ) -> Any:
        """Returns the last step's result. Steps are safe to repeat, so an outage is waited out."""

        async def commit_once() -> Any:
            calls = [self._core.run(tenant, step, account_id, ahead) for step in steps]
            try:
                return await calls[-1]
            finally:
                for call in calls[:-1]:
                    error = call.exception() if call.done() else None
                    if error and not isinstance(error, Unavailable):
                        where = {"tenant": tenant, "account": account_id}
                        log.error("outcome_not_recorded", **where, exc_info=error)

        return await _surely(commit_once)


async def _surely(work: Callable[[], Awaitable[T]]) -> T:
    """The first try does without stamina, which would add 16 µs to every transaction."""
    with suppress(Unavailable):
        return await work()
    return await _until_it_works(Unavailable, work)
