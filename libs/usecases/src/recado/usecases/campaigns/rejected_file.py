"""A campaign's rejected rows as a table that can be mended and uploaded again."""

from functools import partial

from recado.domain.refusal import Refusal
from recado.domain.tenants.actor import Actor
from recado.domain.text import folded
from recado.sheets.writing import separator_in
from recado.store import rejected_rows
from recado.usecases.campaigns.campaign_control import seen_campaign
from recado.usecases.plumbing.core import View
from recado.usecases.plumbing.portions import Portion

_ADDED = ("row", "reason", "detail")


async def table(view: View, actor: Actor, campaign_id: str) -> tuple[Portion[list[str]], str]:
    """The header and the rows, and the separator that the tenant's spreadsheets expect."""
    campaign = await view.read(lambda tx: seen_campaign(tx, actor, campaign_id))
    names = await rejected_rows.names(view.connection, view.tenant, campaign_id)
    if names is None and campaign.rejected:
        raise Refusal("notFound", "The campaign's rejected rows were not kept, or have been lost.")
    # A second column of one name would make the list's own ambiguous as a variable.
    taken = set(map(folded, names := names or []))
    added = [f"rejected_{it}" if it in taken else it for it in _ADDED]
    rows = partial(_rows, campaign_id=campaign_id, width=len(names), after=0)
    first = Portion([[*added, *names]], rows)
    return first, separator_in(view.session.settings.default_country)


async def _rows(view: View, campaign_id: str, width: int, after: int) -> Portion[list[str]]:
    found = await rejected_rows.following(view.connection, view.tenant, campaign_id, after)
    if not found:
        return Portion([])
    rows = [
        [str(it.row), it.reason, it.detail, *it.cells, *[""] * (width - len(it.cells))]
        for it in found
    ]
    return Portion(rows, partial(_rows, campaign_id=campaign_id, width=width, after=found[-1].row))
