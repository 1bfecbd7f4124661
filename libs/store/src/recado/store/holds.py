"""The operator's holds."""

from datetime import datetime

from recado.store.database import Connection, Database
from recado.store.tables import TENANTS


async def hold_installation(database: Database, held: bool) -> None:
    await database.fetch(
        "UPDATE installation SET held_by_operator = $1, hold_changed_at = clock_timestamp()", held
    )


async def recover_hold(connection: Connection, held: bool, at: datetime) -> None:
    """What the operator has said since the database went back stands."""
    await connection.execute(
        "UPDATE installation SET held_by_operator = $1, hold_changed_at = $2"
        " WHERE hold_changed_at < $2",
        held,
        at,
    )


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
