"""What the host application changes. No change may misdirect what is waiting."""

from msgspec.structs import replace

from recado.contracts import events as ev
from recado.contracts.directory import AccountInput, TenantSettings, TicketInput, UserInput
from recado.domain import directory, pacing
from recado.domain.accounts import Account
from recado.domain.directory import Ticket
from recado.domain.fences import Fence, Scan
from recado.domain.messages import CHAT_LINES
from recado.domain.numbers import display_number, to_address
from recado.domain.refusal import Refusal
from recado.store import keys
from recado.store.questions import ACCOUNT_KEY_OF_INSTANCE, ACCOUNT_KEYS_OF_TENANT, IN_SERIES
from recado.store.tables import ACCOUNTS, BINDINGS, TENANTS, TICKETS, USERS
from recado.usecases import fences, holds, instances
from recado.usecases.instances import Inspection
from recado.usecases.tx import Tx


def change_settings(tx: Tx, patch: TenantSettings) -> TenantSettings:
    old = tx.tenant.settings
    tx.put(TENANTS, "", directory.with_settings(tx.tenant, patch))
    if tx.tenant.settings.timezone != old.timezone:
        accounts = _all_accounts(tx)
        if tx.tenant.settings.timezone is None:
            _check_zone_is_unused(tx, accounts)
        # Windows and caps follow the zone, so each account's wake-up is worked out again.
        for account in accounts:
            tx.put(ACCOUNTS, account.id, account)
    return tx.tenant.settings


def _all_accounts(tx: Tx) -> list[Account]:
    stored = (keys.split(key)[1] for key in tx.ask(ACCOUNT_KEYS_OF_TENANT, tx.prefix))
    account_ids = {*stored, *tx.changed[BINDINGS]}
    for account_id in account_ids:
        tx.prefetch(ACCOUNTS, account_id)
    return [tx.account(account_id) for account_id in account_ids]


def _check_zone_is_unused(tx: Tx, accounts: list[Account]) -> None:
    if any(pacing.has_limits(account) for account in accounts if not account.removed):
        user = "An account's send window or daily cap"
    elif tx.select(IN_SERIES, keys.SERIES, 1):
        user = "A recurring message"
    else:
        return
    detail = f"timezone: {user} follows it. Give another zone, or remove what uses it first."
    raise Refusal("timezoneRequired", detail, "zoneInUse", field="timezone")


def put_user(tx: Tx, user_id: str, request: UserInput) -> UserInput:
    user = UserInput.model_validate(request.model_dump(include=set(UserInput.model_fields)))
    tx.put(USERS, user_id, user)
    return user


def put_ticket(tx: Tx, ticket_id: str, request: TicketInput) -> Ticket:
    tx.prefetch(TICKETS, ticket_id)
    if request.account_id is not None:
        tx.bound_account(request.account_id)
    old = tx.get(TICKETS, ticket_id)
    old = None if old is None or old.deleted else old
    address = None
    if old is not None and old.address and request.number == display_number(old.address):
        address = old.address  # The digits that the ticket shows may also read as a local number.
    elif request.number is not None:
        address = to_address(request.number, tx.tenant.settings.default_country)
    created_at = old.created_at if old else tx.now
    new = Ticket(
        ticket_id, request.contact_id, request.status, created_at, request.account_id, address
    )
    _change_ticket(tx, old, new)
    return new


def delete_ticket(tx: Tx, ticket_id: str) -> Ticket:
    old = live_ticket(tx, ticket_id)
    _change_ticket(tx, old, replace(old, deleted=True))
    return old


def live_ticket(tx: Tx, ticket_id: str) -> Ticket:
    ticket = tx.get(TICKETS, ticket_id)
    if ticket is None or ticket.deleted:
        raise Refusal("ticketNotFound", "There is no such ticket; the host must PUT it first.")
    return ticket


def _change_ticket(tx: Tx, old: Ticket | None, new: Ticket) -> None:
    tx.put(TICKETS, new.id, new)
    reason = directory.cancelled_by_change(old, new, tx.tenant.settings)
    if old is not None and reason is not None:
        fence = Fence(
            reason, ticket_id=new.id, only="chats" if reason == "recipient_changed" else None
        )
        fences.put_up(tx, fence, [Scan("group", keys.ticket(new.id))])


def put_account(tx: Tx, account_id: str, request: AccountInput, inspection: Inspection) -> Account:
    tx.prefetch(ACCOUNTS, account_id)
    _check_instance_is_free(tx, account_id, request.instance)
    instances.refuse_if_unsupported(inspection)
    old = tx.get(ACCOUNTS, account_id)
    old = None if old is None or old.removed else old
    if old is not None and old.owner != request.owner_user_id:
        fence = Fence("account_removed", account_id=account_id, author=old.owner, only="jobs")
        fences.put_up(tx, fence, fences.jobs_of(old))
    if old is None or (old.instance, old.owner) != (request.instance, request.owner_user_id):
        tx.emit(
            ev.AccountBound(
                account_id=account_id, user_id=request.owner_user_id, instance=request.instance
            )
        )
    if inspection.answered:
        instances.record(tx, account_id, inspection)
    return holds.reconcile(tx, account_id)


def delete_account(tx: Tx, account_id: str) -> Account:
    account = tx.bound_account(account_id)
    chats = [Scan("line", keys.line(account_id, name)) for name in CHAT_LINES]
    fence = Fence("account_removed", account_id=account_id)
    fences.put_up(tx, fence, chats + fences.jobs_of(account))
    tx.emit(ev.AccountRemoved(**account.ref()))
    return account


def _check_instance_is_free(tx: Tx, account_id: str, instance: str) -> None:
    """Two that take one instance at once meet the constraint, and the second comes here again."""
    for key in tx.ask(ACCOUNT_KEY_OF_INSTANCE, instance):
        tenant, holder = keys.split(key)
        if tenant == tx.tenant_id:
            binding = tx.get(BINDINGS, holder)
            if (
                holder == account_id
                or not binding
                or binding.removed
                or binding.instance != instance
            ):
                continue
        raise Refusal("instanceTaken", "Another account has this instance; delete that one first.")
