"""Registers recado's webhook at the gateway, where an instance has none."""

from msgspec import Struct
from pydantic import SecretStr

from recado.contracts import events as ev
from recado.domain.accounts import Account
from recado.evolution.client import Gateway
from recado.usecases.core import Core
from recado.usecases.tx import Tx


class Hook(Struct, frozen=True):
    url: str
    secret: str


def hook_of(url: str | None, secret: SecretStr | None) -> Hook | None:
    return Hook(url, secret.get_secret_value()) if url and secret else None


async def register(
    core: Core, gateway: Gateway, hook: Hook, tenant: str, account: Account
) -> Account:
    found = await gateway.ensure_webhook(account.instance, hook.url, hook.secret)

    def record(tx: Tx) -> Account:
        present = tx.account(account.id)
        if present.instance == account.instance and present.webhook != found:
            tx.emit(ev.WebhookChecked(**present.ref(), webhook=found))
        return tx.account(account.id)

    return account if found in ("pending", account.webhook) else await core.run(tenant, record)
