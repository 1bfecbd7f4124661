"""Deletes what has ended longer ago than its tenant keeps things."""

from datetime import timedelta

import structlog

from recado.store import pruning, retention
from recado.store.codec import Unreadable
from recado.store.database import Database, Unavailable

log = structlog.get_logger()


async def delete_old(database: Database, default: timedelta | None) -> int:
    """Tenants take turns at steps, so one with years to delete delays no other's. Counts rows."""
    now, total = await retention.present(database), 0
    periods = await retention.periods(database, default)
    cutoffs = {tenant: now - period for tenant, period in periods.items()}
    while cutoffs:
        for tenant, cutoff in list(cutoffs.items()):
            try:
                deleted = await retention.step(database, tenant, cutoff)
                if deleted is None:
                    await pruning.forget_strangers(database, cutoff, tenant)
            except (Unreadable, LookupError, Unavailable) as error:
                log.warning("retention_stopped", tenant=tenant, reason=str(error))
                deleted = None
            if deleted is None:
                del cutoffs[tenant]
            total += deleted or 0
    return total
