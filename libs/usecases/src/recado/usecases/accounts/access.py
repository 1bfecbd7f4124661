"""Who may do what with an account: its owner, its members and a supervisor."""

from msgspec import Struct

from recado.domain.accounts.account import Account
from recado.domain.refusal import Refusal
from recado.domain.tenants.actor import Actor
from recado.domain.tenants.directory import live
from recado.store.lookups import ACCOUNTS_OF_MEMBER, ACCOUNTS_OF_OWNER
from recado.store.tables import ACCOUNTS, BINDINGS, TICKETS
from recado.usecases.plumbing.tx import Tx


class SeenQueue(Struct, frozen=True):
    """An account, and the authors whose jobs and campaigns one caller sees there."""

    account: Account
    authors: tuple[str, ...]


def owned_by(tx: Tx, user: str) -> list[str]:
    changed = tx.changed[BINDINGS]
    kept = [name for name in tx.ask(ACCOUNTS_OF_OWNER, user) if name not in changed]
    return kept + [name for name, it in changed.items() if it.owner == user and not it.removed]


def shared_with(tx: Tx, user: str) -> list[str]:
    changed = tx.changed[BINDINGS]
    kept = [name for name in tx.ask(ACCOUNTS_OF_MEMBER, user) if name not in changed]
    return kept + [name for name, it in changed.items() if user in it.members and not it.removed]


def usual_accounts(tx: Tx, user: str) -> list[str]:
    """Those that a request may mean when it names none. Becoming a member changes no owner's."""
    return owned_by(tx, user) or shared_with(tx, user)


def account_to_send_on(tx: Tx, user: str, account_id: str | None) -> Account:
    return _account(tx, Actor(user), account_id)


def account_of_ticket(tx: Tx, ticket_id: str) -> Account | None:
    """Whoever may schedule on a ticket sends from its account."""
    account_id = live(tx.get(TICKETS, ticket_id)).account_id
    return tx.bound_account(account_id) if account_id else None


def seen_queue(tx: Tx, actor: Actor, account_id: str | None) -> SeenQueue:
    """On an account of their own, a supervisor sees what any user does."""
    account = _account(tx, actor, account_id)
    is_own = account.is_used_by(actor.user)
    return SeenQueue(account, account.authors_held_by(actor.user) if is_own else account.authors)


def account_to_control(tx: Tx, actor: Actor, account_id: str | None) -> Account:
    account = _account(tx, actor, account_id)
    if not (actor.supervises or actor.user == account.owner):
        detail = "That is for the account's owner, and not for its members."
        raise Refusal("forbidden", detail, "ownerOnly")
    return account


def _account(tx: Tx, actor: Actor, account_id: str | None) -> Account:
    if account_id is None:
        usual = usual_accounts(tx, actor.user)
        if len(usual) > 1:
            raise Refusal("accountAmbiguous", "You have several accounts; give account_id.")
        account_id = usual[0] if usual else None
    account = None if account_id is None else tx.get(ACCOUNTS, account_id)
    if account and not account.removed and (actor.supervises or account.is_used_by(actor.user)):
        return account
    raise Refusal("accountNotFound", "You have no such WhatsApp account; ask an admin.")
