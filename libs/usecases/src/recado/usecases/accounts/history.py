"""Reads an account's incoming messages, receipts and sends from the gateway's history."""

import asyncio
import time
from contextlib import suppress
from datetime import datetime
from functools import partial

import structlog
from prometheus_client import Counter

from recado.domain.accounts import hearing
from recado.domain.accounts.account import Account
from recado.domain.gateway import GatewayFailed, GatewayRecord, Inbound, Instance
from recado.domain.messages.proof import search_ends_at
from recado.gateways.interface import Gateway
from recado.usecases.contacts import replies
from recado.usecases.plumbing.core import Core
from recado.usecases.plumbing.tx import Tx

log = structlog.get_logger()
READS = Counter("recado_history_reads", "Reads of an account's history at the gateway.", ["result"])


async def read_history(core: Core, gateway: Gateway, tenant: str, account: Account) -> None:
    """Only a read that got to its end, with every message applied, lets marketing leave."""
    began, looked_for = time.monotonic(), account.hearing.recent_send
    newest_at: datetime | None = None
    found = False
    try:
        since = hearing.read_from(account.hearing, account.listening_since)
        async for page in gateway.history.pages(account.instance, since):
            newest_at = max(filter(None, (newest_at, page.newest_at)), default=None)
            if looked_for is not None:
                found |= any(it.gateway_id == looked_for.gateway_id for it in page.messages)
            await _apply(core, gateway, tenant, account, page.messages)
    except GatewayFailed as error:
        READS.labels("failed").inc()
        log.warning("history_not_read", tenant=tenant, account=account.id, reason=str(error))
        await core.run(tenant, partial(_record_failure, read=account))
        return

    def record(tx: Tx) -> None:
        if present := tx.account_on(account.id, account.place):
            read = hearing.Read(tx.time_of(began), newest_at, looked_for, found)
            connected = present.connection == "open"
            tx.put_hearing(
                account.id, hearing.after_read(present.hearing, read, connected=connected)
            )

    await core.run(tenant, record)
    READS.labels("read").inc()


async def ask_and_tell(
    core: Core,
    gateway: Gateway,
    tenant: str,
    account: Account,
    from_lids: list[Inbound],
    seconds: float | None = None,
) -> None:
    """An older message may show which number an `@lid` is. The host is told either way."""

    def link(tx: Tx, lid: str, found: list[Inbound | GatewayRecord]) -> None:
        if present := tx.account_on(account.id, account.place):
            replies.take_look_up(tx, present, lid, found)

    def tell(tx: Tx, inbound: Inbound) -> None:
        if present := tx.account_on(account.id, account.place):
            replies.tell(tx, present, inbound)

    with suppress(TimeoutError, GatewayFailed):  # A gateway on MySQL can never answer this.
        async with asyncio.timeout(seconds):
            for lid in {it.address for it in from_lids}:
                found = await gateway.history.about(account.instance, lid)
                await core.run(tenant, partial(link, lid=lid, found=found))
    async with asyncio.timeout(seconds):
        await core.run_all(tenant, [partial(tell, inbound=it) for it in from_lids])


async def sent_after(
    core: Core, gateway: Gateway, place: Instance, claimed_at: datetime
) -> list[GatewayRecord]:
    """The outgoing messages that could prove a call of that claim."""
    until = search_ends_at(claimed_at, core.policy)
    try:
        return await gateway.history.sent_between(place.name, claimed_at, until)
    except GatewayFailed:
        return []  # A record that is missing proves nothing.


async def _apply(
    core: Core,
    gateway: Gateway,
    tenant: str,
    account: Account,
    messages: list[Inbound | GatewayRecord],
) -> None:
    news = (it for it in reversed(messages) if isinstance(it, Inbound) or it.receipt or it.lid)
    unlinked = await asyncio.gather(
        *(core.run(tenant, partial(_take, read=account, message=it)) for it in news)
    )
    await ask_and_tell(core, gateway, tenant, account, list(filter(None, unlinked)))


def _take(tx: Tx, read: Account, message: Inbound | GatewayRecord) -> Inbound | None:
    """`read` is the account as it was when the read began."""
    account = tx.account_on(read.id, read.place)
    if account is None:
        return None
    if isinstance(message, Inbound):
        return replies.take_inbound(tx, account, message, read.hearing.read_at)
    replies.take_stored_send(tx, account, message)
    return None


def _record_failure(tx: Tx, read: Account) -> None:
    if account := tx.account_on(read.id, read.place):
        tx.put_hearing(account.id, hearing.after_failed_read(account.hearing, tx.now))
