"""Starts a bulk cancel, and records its messages' cancellations a chunk at a time."""

import asyncio
from contextlib import suppress

from recado.domain import events as ev
from recado.domain.messages.bulk_cancels import BulkCancel
from recado.domain.messages.cancels_by_hand import with_cancel
from recado.domain.messages.endings import stopped_in_bulk
from recado.domain.stored import replace
from recado.store.database import Unavailable
from recado.store.loading import CHUNK_BYTES
from recado.store.lookups import SCANS
from recado.store.session import START
from recado.store.tables import TENANTS
from recado.usecases.plumbing.core import Core
from recado.usecases.plumbing.tx import Tx

CHUNK = 250


def start(tx: Tx, cancel: BulkCancel) -> None:
    """What fits in a chunk is cancelled in this same transaction."""
    cancel = replace(cancel, id=tx.new_id(), through=tx.next_arrival())
    if cancel.is_broad:
        tx.put(TENANTS, "", replace(tx.tenant, last_bulk_cancel_at=tx.now))
    if cancel.is_by_hand:
        by_hand = with_cancel(tx.tenant.cancels_by_hand, cancel, tx.now)
        tx.put(TENANTS, "", replace(tx.tenant, cancels_by_hand=by_hand))
    tx.put_bulk_cancels((*tx.tenant.bulk_cancels, cancel))
    _advance(tx, cancel)


def advance_latest(tx: Tx) -> bool:
    """Does one chunk of the one that began last. Returns whether any bulk cancel is left."""
    if tx.tenant.bulk_cancels:
        _advance(tx, tx.tenant.bulk_cancels[0])
    return bool(tx.tenant.bulk_cancels)


async def catch_up(core: Core, tenant: str, seconds: float) -> None:
    """Works bulk cancels off for a while, so that the next read shows each message as cancelled.

    They stop their messages meanwhile, and the dispatcher finishes what this leaves.
    """
    with suppress(Unavailable, TimeoutError):
        async with asyncio.timeout(seconds):
            while await core.run(tenant, advance_latest):
                pass


def _advance(tx: Tx, cancel: BulkCancel) -> None:
    scans, room, most_weight = list(cancel.scans), CHUNK, tx.weight + CHUNK_BYTES
    context, queues = tx.context, dict[tuple[str, str], None]()
    while scans and room and tx.weight < most_weight:
        scan = scans[0]
        chunk = tx.chunk(SCANS[scan.of], scan.key, room, scan.after or START)
        covered = list(filter(cancel.covers, chunk.rows))
        events = [event for it in covered for event in stopped_in_bulk(it, cancel.reason, context)]
        tx.append(events, in_bulk=cancel.is_broad)
        for job in covered if cancel.is_broad else ():
            if job.is_job and job.account_id and job.status == "pending":
                queues[job.account_id, job.author] = None
        room -= len(chunk.rows)
        if chunk.go_on_from is not None:
            scans[0] = replace(scan, after=chunk.go_on_from)
            break
        del scans[0]
    # Jobs that are cancelled in bulk have no frames of their own, so one stands for them all.
    for account_id, author in queues:
        tx.emit(ev.QueueChanged(account_id=account_id, user_id=author, reason="clear"))
    # It is read again, since its `jobs_left` has changed. One that is not done goes to the front.
    under_way = tx.tenant.bulk_cancels
    left = [replace(it, scans=tuple(scans)) for it in under_way if it.id == cancel.id and scans]
    tx.put_bulk_cancels((*left, *(it for it in under_way if it.id != cancel.id)))
