"""Keeps recado's webhook registered at the gateway, and never touches another system's."""

from contextlib import suppress
from functools import partial
from typing import Protocol

from pydantic import SecretStr

from recado.contracts.words import WebhookState
from recado.domain import events as ev
from recado.domain.accounts.account import Account
from recado.domain.accounts.webhook_secrets import WebhookSecrets
from recado.domain.gateway import GatewayFailed, Instance
from recado.domain.stored import replace
from recado.gateways.events import SignedEvents
from recado.gateways.interface import Registered
from recado.gateways.providers import DEFAULT_WEBHOOK_PATH, webhook_url
from recado.usecases.gateways.registry import Gateways
from recado.usecases.plumbing.core import Core
from recado.usecases.plumbing.tx import Tx


class WebhookSettings(Protocol):
    webhook_url: str | None
    webhook_secret: SecretStr | None
    secrets_key: SecretStr | None


class Webhooks:
    """Without `secrets` no webhook is taken, and without `url` none is registered."""

    def __init__(self, core: Core, gateways: Gateways, settings: WebhookSettings) -> None:
        self._core = core
        self._gateways = gateways
        self.url = settings.webhook_url
        key, operators = (
            it.get_secret_value() if it else None
            for it in (settings.secrets_key, settings.webhook_secret)
        )
        keys = [it for it in (key, operators) if it]
        self.secrets = WebhookSecrets(keys, operators) if keys else None

    async def keep(self, tenant: str, account: Account, *, by_hand: bool = False) -> Account:
        """Registers or refreshes the webhook where it may, and records whose it is."""
        try:
            state = await self._settle(tenant, account, by_hand)
        except GatewayFailed:
            return account
        if state == account.webhook:
            return account
        return await self._core.run(tenant, lambda tx: _record(tx, account, state))

    async def url_for(self, gateway_id: str) -> str | None:
        row = await self._gateways.row(gateway_id)
        return webhook_url(self.url, row.provider, row.id) if row else None

    async def turn_off(self, place: Instance, secret: str) -> None:
        """Only a webhook that carries this secret is turned off, so never a later binding's."""
        registration = (await self._gateways.get(place.gateway)).webhook
        with suppress(GatewayFailed):
            present = await registration.find(place.name)
            is_its = present and present.is_on and present.secret == secret
            if present and is_its and self._is_own(present, await self.url_for(place.gateway)):
                await registration.turn_off(place.name, present)

    async def _settle(self, tenant: str, account: Account, by_hand: bool) -> WebhookState:
        if (row := await self._gateways.row(account.gateway)) is None:
            return account.webhook
        gateway, url = self._gateways.adapter_of(row), await self.url_for(row.id)
        if isinstance(gateway.events, SignedEvents):  # Its operator sets that webhook.
            return "recado" if row.verified_at else "pending"
        if url is None or self.secrets is None:
            return "off" if account.webhook == "recado" else account.webhook
        present = await gateway.webhook.find(account.instance)
        if present is not None and not self._is_own(present, url, account.webhook == "recado"):
            return "other"
        # Its owner may only be setting it up again, so it is for a person to say that it is free.
        if account.webhook == "other" and not by_hand and not (present and present.is_on):
            return "other"
        secret = self.secrets.of(tenant, account)
        is_current = (
            present is not None
            and (present.url, present.url_set_by_recado, present.secret) == (url, url, secret)
            and present.is_on
            and present.has_what_recado_needs
        )
        if not is_current:
            await gateway.webhook.turn_on(account.instance, present, url, secret)
            # An unbinding may have turned it off since the account was read.
            is_bound = partial(Tx.account_on, account_id=account.id, place=account.place)
            if not await self._core.read(tenant, is_bound):
                await self.turn_off(account.place, secret)
        return "recado"

    def _is_own(self, present: Registered, url: str | None, was_own: bool = False) -> bool:
        """recado's own may have an earlier address or an earlier secret."""
        if present.url == url:
            return True
        has_own_secret = self.secrets is not None and self.secrets.is_genuine(present.secret)
        if present.url_set_by_recado is None:
            # The first release left no mark. A forwarder may have the same path and secret.
            return was_own and has_own_secret and present.url.endswith(DEFAULT_WEBHOOK_PATH)
        # Another installation of recado leaves the same mark, with a secret of its own.
        return present.url_set_by_recado == present.url and (
            has_own_secret or was_own or not present.is_on
        )


def _record(tx: Tx, checked: Account, state: WebhookState) -> Account:
    account = tx.account_on(checked.id, checked.place)
    if account is not None and account.webhook != state:
        tx.emit(ev.WebhookChecked(**account.ref(), webhook=state))
        if account.webhook == "recado":
            # The events so far came by the webhook that is now gone.
            tx.put_hearing(account.id, replace(account.hearing, has_events=False))
    return tx.account(checked.id)
