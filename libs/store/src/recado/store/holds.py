"""The operator's hold on the whole installation, kept as the row of no tenant."""

from recado.domain.directory import Tenant
from recado.store import keys
from recado.store.codec import encode
from recado.store.database import Database
from recado.store.tables import TENANTS
from recado.store.writing import upsert


async def hold_installation(database: Database, held: bool) -> None:
    state = encode(Tenant(held_by_operator=held)).decode()
    await database.fetch(upsert(TENANTS, "VALUES ($1, $2, NULL)"), keys.INSTALLATION, state)


async def standing_holds(database: Database) -> list[tuple[str | None, str | None]]:
    """Each as (tenant, account), where None stands for all."""
    rows = await database.fetch(
        "SELECT key, state FROM tenant WHERE state LIKE '%held_by_operator%'"
    )
    holds: list[tuple[str | None, str | None]] = []
    for key, state in rows:
        name = None if key == keys.INSTALLATION else keys.split(key)[0]
        tenant = TENANTS.decode(state)
        holds += [(name, None)] * tenant.held_by_operator
        holds += [(name, account_id) for account_id in tenant.accounts_held_by_operator]
    return holds
