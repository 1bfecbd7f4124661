"""`recado accounts`, `recado usage` and `recado find`: the operator's views across tenants."""

import json
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, partial
from typing import Any

from recado.cli.terminal import printable
from recado.domain.contacts.contact import contact_id
from recado.domain.contacts.numbers import to_address
from recado.domain.refusal import Refusal
from recado.domain.tenants.actor import Actor
from recado.runtime.settings import CoreSettings, load
from recado.store import across_tenants
from recado.usecases.messages import loading, search
from recado.usecases.messages.search import MessageFilter
from recado.usecases.plumbing.core import Core, View, open_core
from recado.usecases.plumbing.portions import Following, Portion, read_all
from recado.usecases.tenants import usage

Row = dict[str, Any]
_OPERATOR = Actor("", supervises=True)
_USAGE = ("tenant", "day", "account_id", "sent", "failed", "delivered", "read", "replied")
_FOUND = ("tenant", "created_at", "id", "account_id", "author_id", "status", "outcome", "reference")


async def show_accounts(tenant: str | None, as_json: bool) -> None:
    async with open_core(load(CoreSettings), "cli") as core:
        found = await across_tenants.accounts(core.database, tenant)
    rows = [
        {
            "tenant": name,
            "id": it.id,
            "gateway": it.gateway,
            "instance": it.instance,
            "owner": it.owner,
            "members": list(it.members),
            "connection": it.connection,
            "pause_reason": it.pause_reason,
            "waiting": sum(sub_queue.waiting for sub_queue in it.sub_queues),
        }
        for name, it in found
    ]
    _show(rows, list(rows[0]) if rows else [], as_json, "No account is bound.")


async def show_usage(
    tenant: str | None, since: str | None, until: str | None, as_json: bool
) -> None:
    rows = []
    async with open_core(load(CoreSettings), "cli") as core:
        for name in await across_tenants.settings(core.database, tenant):
            rows += await _all(core, name, lambda view: usage.of_days(view, since, until, None))
    _show(rows, _USAGE, as_json, "Nothing was sent on those days.")


async def find(number: str, tenant: str | None, limit: int, as_json: bool) -> None:
    rows, opted_out = [], []
    async with open_core(load(CoreSettings), "cli") as core:
        for name, address, contact in await _known_as(core, number, tenant):
            rows += await _all(core, name, partial(_latest, address=address, limit=limit))
            if await core.read(name, partial(loading.has_opted_out, contact=contact)):
                opted_out.append(name)
    if as_json:
        print(json.dumps({"messages": rows, "opted_out_in": opted_out}, indent=2))
        return
    _show(
        [row | {"outcome": _outcome(row)} for row in rows], _FOUND, False, "No message was found."
    )
    for name in opted_out:
        print(printable(f"The number has opted out in the tenant {name!r}."))


async def _latest(view: View, address: str, limit: int) -> Portion[Any]:
    return (await search.page(view, _OPERATOR, MessageFilter(number=address), None, limit)).first


async def _known_as(core: Core, number: str, tenant: str | None) -> list[tuple[str, str, str]]:
    """Each is a tenant that knows the number, its address, and the contact's id there."""

    @cache
    def addresses(country: str | None) -> list[str]:
        """Digits may be international, or local to the tenant's country."""
        found = []
        for dialled_in in dict.fromkeys((None, country)):
            with suppress(Refusal):
                found.append(to_address(number, dialled_in))
        return list(dict.fromkeys(found))

    key = await across_tenants.contact_key(core.database)
    tenants = await across_tenants.settings(core.database, tenant)
    candidates = {
        contact_id(key, name, address): (name, address)
        for name, settings in tenants.items()
        for address in addresses(settings.default_country)
    }
    if not candidates:
        to_address(number, None)  # Its refusal says what is wrong with the number.
    asked = [(name, contact) for contact, (name, _) in candidates.items()]
    known = await across_tenants.known_among(core.database, asked)
    return [(*it, contact) for contact, it in candidates.items() if contact in known]


async def _all(core: Core, tenant: str, first: Following[Any]) -> list[Row]:
    portions = read_all(Portion([], first), partial(core.query, tenant))
    return [{"tenant": tenant} | it.model_dump(mode="json") async for its in portions for it in its]


def _outcome(message: Row) -> str | None:
    reached = (it for it in ("replied", "read", "delivered") if message[f"{it}_at"])
    why: str | None = message["cancel_reason"] or message["error_code"] or message["blocked_by"]
    return next(reached, why)


def _show(rows: list[Row], columns: Sequence[str], as_json: bool, if_none: str) -> None:
    if as_json or not rows:
        print(json.dumps(rows, indent=2) if as_json else if_none)
        return
    lines = [[name.upper() for name in columns]]
    lines += [[_cell(row[name]) for name in columns] for row in rows]
    widths = [max(map(len, cells)) for cells in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(map(str.ljust, line, widths)).rstrip())


def _cell(value: object) -> str:
    text = ",".join(value) if isinstance(value, list) else "" if value is None else str(value)
    return printable(text) or "-"
