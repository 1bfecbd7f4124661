"""A tenant's usage for each local day and account."""

from datetime import date
from functools import partial

from msgspec.structs import asdict

from recado.contracts.supervision import DailyUsage
from recado.domain.queues.windows import local_day
from recado.domain.refusal import wrong_field
from recado.domain.times import read_day
from recado.store import usage
from recado.usecases.plumbing.core import View
from recado.usecases.plumbing.portions import Portion

_ROWS_AT_ONCE = 2000


async def of_days(
    view: View, since: str | None, until: str | None, account_id: str | None
) -> Portion[DailyUsage]:
    """Both days are included. By default it ends today, and begins with its last day's month."""
    zone = await view.read(lambda tx: tx.zone)
    last = read_day(until, zone, "to") if until else local_day(zone, view.session.now)
    first = read_day(since, zone, "from") if since else last.replace(day=1)
    if until and first > last:
        raise wrong_field("from", "must not be after to.", "conflictingValues")
    return await _following(view, (first, ""), last, account_id)


async def _following(
    view: View, after: tuple[date, str], last: date, account_id: str | None
) -> Portion[DailyUsage]:
    rows = await usage.rows(view.connection, view.tenant, after, last, account_id, _ROWS_AT_ONCE)
    records = [DailyUsage(day=day, account_id=id, **asdict(it)) for day, id, it in rows]
    if len(rows) < _ROWS_AT_ONCE:
        return Portion(records)
    rest = partial(_following, after=rows[-1][:2], last=last, account_id=account_id)
    return Portion(records, rest)
