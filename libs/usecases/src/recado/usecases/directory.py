"""What the host application changes. No change may misdirect what is waiting."""

from recado.contracts.directory import AccountInput, TenantSettings, TicketInput, UserInput
from recado.domain import directory, pacing
from recado.domain import events as ev
from recado.domain.accounts import Account
from recado.domain.contents import TicketContent, UserContent
from recado.domain.directory import Ticket
from recado.domain.fences import Fence, Scan
from recado.domain.messages import CHAT_LINES
from recado.domain.numbers import display_number, to_address
from recado.domain.refusal import Refusal
from recado.domain.settings import patched_tenant
from recado.store.questions import ACCOUNT_OF_INSTANCE, ACCOUNTS_OF_TENANT, RECURRING
from recado.store.tables import ACCOUNTS, BINDINGS, SETTINGS, TICKETS, USERS
from recado.usecases import fences, holds, instances
from recado.usecases.instances import Inspection
from recado.usecases.tx import Tx


def settings_of(tx: Tx) -> TenantSettings:
    return TenantSettings.model_validate(tx.settings, from_attributes=True)


def change_settings(tx: Tx, patch: TenantSettings) -> TenantSettings:
    old, new = tx.settings, patched_tenant(tx.settings, patch)
    if new != tx.get(SETTINGS, ""):
        tx.emit(ev.SettingsChanged(new))
    if new.timezone != old.timezone:
        accounts = _all_accounts(tx)
        if new.timezone is None:
            _check_zone_is_unused(tx, accounts)
        # Windows and caps follow the zone, so each account's wake-up is worked out again.
        for account in accounts:
            tx.put(ACCOUNTS, account.id, account)
    return settings_of(tx)


def _all_accounts(tx: Tx) -> list[Account]:
    account_ids = {*tx.ask(ACCOUNTS_OF_TENANT), *tx.changed[BINDINGS]}
    for account_id in account_ids:
        tx.prefetch(ACCOUNTS, account_id)
    return [tx.account(account_id) for account_id in account_ids]


def _check_zone_is_unused(tx: Tx, accounts: list[Account]) -> None:
    if any(pacing.has_limits(account) for account in accounts if not account.removed):
        user = "An account's send window or daily cap"
    elif tx.select(RECURRING, (), 1):
        user = "A recurring message"
    else:
        return
    detail = f"timezone: {user} follows it. Give another zone, or remove what uses it first."
    raise Refusal("timezoneRequired", detail, "zoneInUse", field="timezone")


def put_user(tx: Tx, user_id: str, request: UserInput) -> None:
    old, state = tx.get(USERS, user_id), (request.send_type, request.active)
    names = UserContent(request.username, request.first_name, request.last_name)
    if old is None or old.content.value != names:
        tx.emit(ev.UserChanged(tx.new_content(names), *state, user_id=user_id))
    elif (old.send_type, old.active) != state:
        tx.emit(ev.UserChanged(old.content, *state, user_id=user_id))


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
        address = to_address(request.number, tx.settings.default_country)
    who = TicketContent(request.contact_id, address, address and tx.contact(address))
    content = old.content if old and old.content.value == who else tx.new_content(who)
    state = content, request.status, old.created_at if old else tx.now, request.account_id
    if old is None or state != (old.content, old.status, old.created_at, old.account_id):
        tx.emit(ev.TicketChanged(ticket_id, *state))
    if old is not None:
        _cancel_misdirected(tx, old)
    return tx.existing(TICKETS, ticket_id)


def delete_ticket(tx: Tx, ticket_id: str) -> Ticket:
    old = live_ticket(tx, ticket_id)
    tx.emit(ev.TicketDeleted(ticket_id))
    _cancel_misdirected(tx, old)
    return old


def live_ticket(tx: Tx, ticket_id: str) -> Ticket:
    ticket = tx.get(TICKETS, ticket_id)
    if ticket is None or ticket.deleted:
        raise Refusal("ticketNotFound", "There is no such ticket; the host must PUT it first.")
    return ticket


def _cancel_misdirected(tx: Tx, old: Ticket) -> None:
    """`old` is the ticket from before a change."""
    reason = directory.cancelled_by_change(old, tx.existing(TICKETS, old.id), tx.settings)
    if reason is not None:
        fence = Fence(
            reason, ticket_id=old.id, only="chats" if reason == "recipient_changed" else None
        )
        fences.put_up(tx, fence, [Scan("ticket", (old.id,))])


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
    chats = [Scan("line", (account_id, name)) for name in CHAT_LINES]
    fence = Fence("account_removed", account_id=account_id)
    fences.put_up(tx, fence, chats + fences.jobs_of(account))
    tx.emit(ev.AccountRemoved(**account.ref()))
    return account


def _check_instance_is_free(tx: Tx, account_id: str, instance: str) -> None:
    """Two that take one instance at once meet the constraint, and the second comes here again."""
    for holder in tx.ask(ACCOUNT_OF_INSTANCE, instance):
        if holder:
            binding = tx.get(BINDINGS, holder)
            if (
                holder == account_id
                or not binding
                or binding.removed
                or binding.instance != instance
            ):
                continue
        raise Refusal("instanceTaken", "Another account has this instance; delete that one first.")
