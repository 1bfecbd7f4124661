"""The operator's holds."""

from recado.store.database import Database
from recado.store.tables import TENANTS


async def hold_installation(database: Database, held: bool) -> None:
    await database.fetch("UPDATE installation SET held_by_operator = $1", held)


async def standing_holds(database: Database) -> list[tuple[str | None, str | None]]:
    """Each as (tenant, account), where None stands for all."""
    holds: list[tuple[str | None, str | None]] = []
    if await database.value("SELECT held_by_operator FROM installation"):
        holds.append((None, None))
    for name, state in await database.fetch("SELECT tenant, state FROM tenant WHERE has_holds"):
        tenant = TENANTS.decode(state)
        holds += [(name, None)] * tenant.held_by_operator
        holds += [(name, account_id) for account_id in tenant.accounts_held_by_operator]
    return holds
