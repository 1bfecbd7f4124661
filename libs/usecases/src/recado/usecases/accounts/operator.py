"""The operator's hold on all sending, or on a tenant's or an account's."""

import asyncio
from contextlib import suppress
from functools import partial

from recado.domain.refusal import Refusal
from recado.domain.stored import replace
from recado.store import accounts as bound
from recado.store import tenants, timers
from recado.store.holds import hold_installation
from recado.store.recovery import Unchecked
from recado.store.tables import TENANTS
from recado.usecases.accounts import holds
from recado.usecases.plumbing.core import Core
from recado.usecases.plumbing.tx import Tx


async def set_hold(core: Core, tenant: str | None, account_id: str | None, *, held: bool) -> int:
    """Returns how many accounts it concerns. When it returns, none of them can claim any more."""
    if held and tenant is not None and not await tenants.exists(core.database, tenant):
        raise Refusal("notFound", "No tenant has this id, so nothing was held; check its spelling.")
    if tenant is None:
        await hold_installation(core.database, held)
    else:
        await core.run(tenant, partial(set_operator_hold, account_id=account_id, held=held))
    if not held:
        await timers.wake_overdue_posts(core.database)
    accounts = await bound.ids(core.database, tenant)
    accounts = [found for found in accounts if account_id in (None, found[1])]
    # A database that is not checked yet sends nothing, and each claim asks for the hold itself.
    with suppress(Unchecked):
        await asyncio.gather(
            *(core.run(it, partial(holds.reconcile, account_id=name)) for it, name in accounts)
        )
    return len(accounts)


def set_operator_hold(tx: Tx, account_id: str | None, held: bool) -> None:
    tenant = tx.tenant
    if account_id is None:
        tx.put(TENANTS, "", replace(tenant, held_by_operator=held))
        return
    if held:
        tx.bound_account(account_id)
    others = tuple(other for other in tenant.accounts_held_by_operator if other != account_id)
    tx.put(TENANTS, "", replace(tenant, accounts_held_by_operator=others + (account_id,) * held))
