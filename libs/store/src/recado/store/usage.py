"""Reads the daily usage of one tenant."""

from datetime import date, timedelta

from recado.domain.tenants.usage import DailyUsage, usage_id
from recado.store.database import Reader
from recado.store.tables import DAILY_USAGE

_ROWS = """
    SELECT id, state FROM daily_usage WHERE tenant = $1 AND id > $2 AND id < $3
    AND ($4::text IS NULL OR substr(id, length('2000-01-01/') + 1) = $4) ORDER BY id LIMIT $5
"""


async def rows(
    reader: Reader, tenant: str, after: tuple[date, str], last: date, account: str | None, most: int
) -> list[tuple[date, str, DailyUsage]]:
    """By day and then by account, from those that follow `after`."""
    span = usage_id(*after), usage_id(last + timedelta(1), "")
    found = await reader.fetch(_ROWS, tenant, *span, account, most)
    return [(date.fromisoformat(id[:10]), id[11:], DAILY_USAGE.decode(it)) for id, it in found]
