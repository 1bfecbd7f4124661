"""Reads and changes a tenant's settings."""

from recado.contracts.directory import TenantSettings
from recado.domain import events as ev
from recado.domain.accounts.account import Account
from recado.domain.queues import pacing
from recado.domain.refusal import Refusal
from recado.domain.tenants.settings import patched_tenant
from recado.domain.times import zone_of
from recado.store.lookups import ACCOUNTS_OF_TENANT, RECURRING
from recado.store.tables import ACCOUNTS, BINDINGS, SETTINGS
from recado.usecases.plumbing.tx import Tx


def settings_of(tx: Tx) -> TenantSettings:
    return TenantSettings.model_validate(tx.settings, from_attributes=True)


def change_settings(tx: Tx, patch: TenantSettings) -> TenantSettings:
    old, new = tx.settings, patched_tenant(tx.settings, patch)
    if new != tx.get(SETTINGS, ""):
        tx.emit(ev.SettingsChanged(new))
    if patch.closed_dates:
        zone_of(new.timezone)
    if (new.timezone, new.closed_dates) != (old.timezone, old.closed_dates):
        accounts = _all_accounts(tx)
        if new.timezone is None:
            _check_zone_is_unused(tx, accounts)
        # Windows and caps follow the calendar, so each account's wake-up is worked out again.
        for account in accounts:
            tx.put(ACCOUNTS, account.id, account)
    return settings_of(tx)


def _all_accounts(tx: Tx) -> list[Account]:
    return tx.get_all(ACCOUNTS, {*tx.ask(ACCOUNTS_OF_TENANT), *tx.changed[BINDINGS]})


def _check_zone_is_unused(tx: Tx, accounts: list[Account]) -> None:
    if tx.settings.closed_dates:
        user = "A closed date"
    elif any(pacing.has_limits(it, tx.calendar) for it in accounts if not it.removed):
        user = "An account's send window or daily cap"
    elif tx.select(RECURRING, (), 1):
        user = "A recurring message"
    else:
        return
    detail = f"timezone: {user} follows it. Give another zone, or remove what uses it first."
    raise Refusal("timezoneRequired", detail, "zoneInUse", field="timezone")
