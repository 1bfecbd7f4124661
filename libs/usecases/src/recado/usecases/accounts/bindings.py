"""Binds an account to an instance and an owner, and removes it."""

from recado.contracts.directory import AccountInput
from recado.domain import events as ev
from recado.domain.accounts.account import Account
from recado.domain.messages.bulk_cancels import of_owners_jobs, of_removed
from recado.domain.refusal import Refusal
from recado.store.lookups import ACCOUNT_OF_INSTANCE
from recado.store.tables import ACCOUNTS, BINDINGS
from recado.usecases.accounts import holds, instances
from recado.usecases.accounts.instances import Inspection
from recado.usecases.messages import bulk_cancels
from recado.usecases.plumbing.tx import Tx


def accounts_of(tx: Tx, user: str) -> list[Account]:
    return tx.get_all(ACCOUNTS, sorted(tx.account_ids_of(user)))


def put_account(tx: Tx, account_id: str, request: AccountInput, inspection: Inspection) -> Account:
    with tx.together():
        old = tx.get(ACCOUNTS, account_id)
        _check_instance_is_free(tx, account_id, request.instance)
    instances.refuse_if_unsupported(inspection)
    old = None if old is None or old.removed else old
    if old is not None and old.owner != request.owner_user_id:
        bulk_cancels.start(tx, of_owners_jobs(old, "account_removed"))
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
    bulk_cancels.start(tx, of_removed(account))
    tx.emit(ev.AccountRemoved(**account.ref()))
    return account


def _check_instance_is_free(tx: Tx, account_id: str, instance: str) -> None:
    """Two that take one instance at once meet the constraint, and the second comes here again."""
    for holder in tx.ask(ACCOUNT_OF_INSTANCE, instance):
        # The answer is from the transaction's start, and the holder may have let go since.
        binding = tx.get(BINDINGS, holder) if holder else None
        still_holds = binding and not binding.removed and binding.instance == instance
        if not holder or (still_holds and holder != account_id):
            detail = "Another account has this instance; delete that one first."
            raise Refusal("instanceTaken", detail)
