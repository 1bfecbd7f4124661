"""Cancels many messages: a fence takes effect at once, and chunks then record each one."""

import asyncio
from contextlib import suppress

from recado.contracts.words import KINDS
from recado.domain import events as ev
from recado.domain.accounts.account import Account
from recado.domain.messages.bulk_cancels import BulkCancel, Scan
from recado.domain.stored import replace
from recado.store.database import Unavailable
from recado.store.lookups import CHUNK_BYTES, SCANS
from recado.store.projections import prefetch_around
from recado.store.session import START
from recado.store.tables import TENANTS
from recado.usecases.messages import endings
from recado.usecases.plumbing.core import Core
from recado.usecases.plumbing.ids import new_id
from recado.usecases.plumbing.tx import Tx

CHUNK = 250


def start(tx: Tx, fence: BulkCancel, scans: list[Scan]) -> None:
    """What fits in a chunk is cancelled in this same transaction."""
    fence = replace(fence, id=new_id(), through=tx.next_arrival(), scans=tuple(scans))
    tenant = tx.tenant
    if fence.is_broad:
        tenant = replace(tenant, last_bulk_cancel_at=tx.now)
    tx.put(TENANTS, "", replace(tenant, bulk_cancels=(*tenant.bulk_cancels, fence)))
    _advance(tx, fence)


def jobs_of(account: Account) -> list[Scan]:
    """The scans that cover the present owner's jobs."""
    return [Scan("jobs", (account.id, account.owner, kind)) for kind in KINDS]


def advance_first(tx: Tx) -> bool:
    """One chunk. Returns whether any fence is left."""
    if tx.tenant.bulk_cancels:
        _advance(tx, tx.tenant.bulk_cancels[0])
    return bool(tx.tenant.bulk_cancels)


async def catch_up(core: Core, tenant: str, seconds: float) -> None:
    """Works the fences off for a while, so that the next read shows each message as cancelled.

    The fences hold meanwhile, and the dispatcher finishes what this leaves.
    """
    with suppress(Unavailable, TimeoutError):
        async with asyncio.timeout(seconds):
            while await core.run(tenant, advance_first):
                pass


def _advance(tx: Tx, fence: BulkCancel) -> None:
    scans, room, most_weight = list(fence.scans), CHUNK, tx.weight + CHUNK_BYTES
    in_bulk = fence.is_broad
    told: set[tuple[str, str]] = set()
    while scans and room and tx.weight < most_weight:
        scan = scans[0]
        chunk = tx.chunk(SCANS[scan.scope], scan.key, room, scan.after or START)
        covered = [message for message in chunk.rows if fence.covers(message)]
        for message in covered:
            prefetch_around(tx, message)
        for message in covered:
            if message.status == "pending":
                endings.cancel(tx, message, fence.reason, in_bulk=in_bulk)
                if in_bulk and message.post is None:
                    told.add((message.account_id or "", message.author))
            elif message.cancel_requested is None:
                tx.emit(ev.CancelRequested(**message.ref(), reason=fence.reason))
        room -= len(chunk.rows)
        if chunk.go_on_from is not None:
            scans[0] = replace(scan, after=chunk.go_on_from)
            break
        del scans[0]
    for account_id, author in told:
        tx.emit(ev.QueueChanged(account_id=account_id, user_id=author, reason="clear"))
    others = tuple(other for other in tx.tenant.bulk_cancels if other.id != fence.id)
    present = (it for it in tx.tenant.bulk_cancels if it.id == fence.id)
    rest = tuple(replace(it, scans=tuple(scans)) for it in present if scans)
    tx.put(TENANTS, "", replace(tx.tenant, bulk_cancels=rest + others))
