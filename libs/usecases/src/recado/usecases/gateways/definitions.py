"""What the operator does with the installation's gateways."""

import json
from urllib.parse import urlsplit

from recado.contracts import gateways as public
from recado.contracts.reasons import Reason
from recado.domain.gateway import Abilities
from recado.domain.refusal import Refusal
from recado.gateways import providers
from recado.gateways.events import SignedEvents
from recado.store import accounts
from recado.store import gateways as stored
from recado.store.database import Database
from recado.store.gateways import GatewayRow
from recado.usecases.gateways.registry import Gateways

_CREDENTIALS = {"key", "access_token", "app_secret"}


class GatewayAdmin:
    """`webhook_url` is that of the gateway `default`, from which the others' follow."""

    def __init__(self, database: Database, gateways: Gateways, webhook_url: str | None) -> None:
        self._database = database
        self._gateways = gateways
        self._webhook_url = webhook_url

    async def all(self) -> list[public.GatewayRecord]:
        rows, counts = await self._gateways.rows(), await stored.account_counts(self._database)
        return [self._record(rows[name], counts.get(name, 0)) for name in sorted(rows)]

    async def one(self, gateway_id: str) -> public.GatewayRecord:
        if found := [it for it in await self.all() if it.id == gateway_id]:
            return found[0]
        raise not_found()

    async def put(self, gateway_id: str, given: public.GatewayInput) -> public.GatewayWithToken:
        for old in (it for it in await self.all() if it.id == gateway_id):
            _refuse_if_read_only(old)
        database, tenant = self._database, given.tenant_id
        # Its own row may be missing, as after a restore, so its accounts say what it was.
        bound = await accounts.of_gateway(database, gateway_id)
        if any(it.abilities != providers.ABILITIES[given.provider] for _, it in bound):
            raise _in_use("Its accounts are at another provider", "otherProvider")
        if tenant and await stored.has_other_tenants(database, gateway_id, tenant):
            raise _in_use("Other tenants have accounts on it", "otherTenants")
        credentials = json.dumps(given.model_dump(include=_CREDENTIALS, by_alias=False))
        sealed, url = self._gateways.sealer.seal(credentials), providers.url_of(given)
        row = GatewayRow(gateway_id, given.provider, url, given.business_account_id, tenant, sealed)
        await stored.put(database, row)
        record = await self.one(gateway_id)
        is_signed = isinstance((await self._gateways.get(gateway_id)).events, SignedEvents)
        token = self._gateways.verify_token(gateway_id) if is_signed else None
        return public.GatewayWithToken(**dict(record), verify_token=token)

    async def delete(self, gateway_id: str) -> public.GatewayRecord:
        """An account that is bound to it meanwhile is held, as if its gateway were away."""
        record = await self.one(gateway_id)
        _refuse_if_read_only(record)
        if record.accounts:
            raise _in_use(f"{record.accounts} account(s) are bound to it", "hasAccounts")
        await stored.delete(self._database, gateway_id)
        return record

    def _record(self, row: GatewayRow, accounts: int) -> public.GatewayRecord:
        return public.GatewayRecord(
            id=row.id,
            provider=row.provider,
            url=without_password(row.url),
            business_account_id=row.business_account_id,
            tenant_id=row.only_for,
            abilities=shown_abilities(providers.ABILITIES[row.provider]),
            read_only=row.sealed is None,
            accounts=accounts,
            webhook_path=providers.webhook_path(row.provider, row.id),
            webhook_url=providers.webhook_url(self._webhook_url, row.provider, row.id),
            webhook_verified_at=row.verified_at,
        )


def without_password(url: str) -> str:
    """The operator's variable may have one, for a proxy in front of the gateway."""
    parts = urlsplit(url)
    return parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()


def shown_abilities(abilities: Abilities) -> public.Abilities:
    return public.Abilities.model_validate(abilities, from_attributes=True)


def not_found() -> Refusal:
    return Refusal("gatewayNotFound", "There is no such gateway; the operator must PUT it first.")


def _refuse_if_read_only(it: public.GatewayRecord) -> None:
    if it.read_only:
        detail = "RECADO_GATEWAY_URL and RECADO_GATEWAY_KEY define this gateway; change those."
        raise Refusal("gatewayReadOnly", detail)


def _in_use(why: str, reason: Reason) -> Refusal:
    return Refusal("gatewayInUse", f"{why}; move or delete those accounts first.", reason)
