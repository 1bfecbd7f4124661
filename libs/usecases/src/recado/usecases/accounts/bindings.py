"""Binds an account to an instance and its users, transfers it, and removes it."""

from msgspec import Struct

from recado.contracts.answers import PageMeta
from recado.contracts.directory import AccountInput
from recado.domain import events as ev
from recado.domain.accounts import account_changes
from recado.domain.accounts.account import Account
from recado.domain.gateway import USUAL_ABILITIES, Abilities, Instance
from recado.domain.messages.bulk_cancels import of_jobs, of_removed
from recado.domain.refusal import Refusal
from recado.domain.tenants.settings import moved
from recado.gateways.providers import ABILITIES
from recado.store import lists
from recado.store.lookups import ACCOUNT_OF_INSTANCE
from recado.store.tables import ACCOUNTS, BINDINGS
from recado.usecases.accounts import access, holds, instances
from recado.usecases.accounts.instances import Inspection
from recado.usecases.gateways import definitions, pairing
from recado.usecases.gateways.registry import Gateways
from recado.usecases.messages import bulk_cancels
from recado.usecases.plumbing.core import Core, View
from recado.usecases.plumbing.portions import Paging
from recado.usecases.plumbing.tx import Tx


def accounts_of(tx: Tx, user: str) -> list[Account]:
    with tx.together():
        ids = access.owned_by(tx, user) + access.shared_with(tx, user)
    return tx.get_all(ACCOUNTS, sorted(ids))


async def all_accounts(view: View, paging: Paging) -> tuple[list[Account], PageMeta]:
    ids, total = await lists.account_ids(view, paging.span)
    return await view.read(lambda tx: tx.get_all(ACCOUNTS, ids)), paging.meta(total)


class Prepared(Struct, frozen=True):
    """What a binding needs to know of its gateway, which is asked before the transaction."""

    abilities: Abilities
    inspection: Inspection


async def prepare(
    core: Core, gateways: Gateways, tenant: str, account_id: str, request: AccountInput
) -> Prepared:
    row, place = await gateways.row(request.gateway, 0), Instance(request.gateway, request.instance)
    if row is None or row.only_for not in (None, tenant):
        raise definitions.not_found()
    gateway = gateways.adapter_of(row)
    if request.create:
        await core.read(tenant, lambda tx: _check_instance_is_free(tx, account_id, place))
        await pairing.create_instance(gateway, place)
    inspection = await instances.inspect(gateway, place, instances.AT_BINDING_SECONDS)
    return Prepared(ABILITIES[row.provider], inspection)


def put_account(tx: Tx, account_id: str, request: AccountInput, prepared: Prepared) -> Account:
    inspection, place = prepared.inspection, prepared.inspection.place
    with tx.together():
        old = tx.get(ACCOUNTS, account_id)
        _check_instance_is_free(tx, account_id, place)
    instances.refuse_if_unsupported(inspection)
    old, owner = None if old is None or old.removed else old, request.owner_user_id
    named = request.member_user_ids
    members = tuple(sorted({*(old.members if old and named is None else named or ())} - {owner}))
    bound = ev.AccountBound(
        place.name, members, place.gateway, prepared.abilities, account_id=account_id, user_id=owner
    )
    if old is not None:
        new = account_changes.bind(old, bound, tx.now)
        if gone := tuple(it for it in old.authors if not new.has_author(it)):
            bulk_cancels.start(tx, of_jobs(old, gone, "account_removed"))
    was = old and (old.place, old.abilities, old.owner, old.members)
    if was != (place, prepared.abilities, owner, members):
        tx.emit(bound)
        account = tx.account(account_id)
        before = old.abilities if old else USUAL_ABILITIES
        if (settings := moved(account.settings, before, account.abilities)) != account.settings:
            tx.emit(ev.QueueSettingsChanged(**account.ref(), settings=settings))
    if inspection.answered:
        instances.record(tx, account_id, inspection)
    return holds.reconcile(tx, account_id)


def transfer(tx: Tx, account_id: str, owner: str) -> Account:
    account = tx.bound_account(account_id)
    if owner != account.owner:
        tx.emit(ev.AccountTransferred(account.owner, account_id=account_id, user_id=owner))
    return holds.reconcile(tx, account_id)


def delete_account(tx: Tx, account_id: str) -> Account:
    account = tx.bound_account(account_id)
    bulk_cancels.start(tx, of_removed(account))
    tx.emit(ev.AccountRemoved(**account.ref()))
    return account


def _check_instance_is_free(tx: Tx, account_id: str, place: Instance) -> None:
    """Two that take one instance at once meet the constraint, and the second comes here again."""
    for holder in tx.ask(ACCOUNT_OF_INSTANCE, *place):
        # The answer is from the transaction's start, and the holder may have let go since.
        binding = tx.get(BINDINGS, holder) if holder else None
        still_holds = binding is not None and binding.place == place
        if not holder or (still_holds and holder != account_id):
            detail = "Another account has this instance; delete that one first."
            raise Refusal("instanceTaken", detail)
