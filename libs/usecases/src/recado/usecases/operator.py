"""The operator's hold on all sending, or on a tenant's or an account's."""

import asyncio
from functools import partial

from recado.domain.refusal import Refusal
from recado.store import accounts as bound
from recado.store import tenants, timers
from recado.store.holds import hold_installation
from recado.usecases import holds
from recado.usecases.core import Core


async def set_hold(core: Core, tenant: str | None, account_id: str | None, *, held: bool) -> int:
    """Returns how many accounts it concerns. When it returns, none of them can claim any more."""
    if held and tenant is not None and not await tenants.exists(core.database, tenant):
        raise Refusal("notFound", "No tenant has this id, so nothing was held; check its spelling.")
    if tenant is None:
        await hold_installation(core.database, held)
    else:
        await core.run(tenant, partial(holds.set_operator_hold, account_id=account_id, held=held))
    if not held:
        await timers.wake_overdue_posts(core.database)
    accounts = await bound.ids(core.database, tenant)
    accounts = [found for found in accounts if account_id in (None, found[1])]
    await asyncio.gather(
        *(core.run(owner, partial(holds.reconcile, account_id=name)) for owner, name in accounts)
    )
    return len(accounts)
