"""Settles an account's last moments against the gateway's history, and lets its queue go on."""

from datetime import datetime, timedelta
from functools import partial

from recado.domain.accounts import hearing
from recado.domain.accounts.account import Account
from recado.domain.gateway import Accepted, GatewayFailed, GatewayRecord
from recado.domain.messages.endings import cancellation
from recado.domain.messages.stops import stop_reason
from recado.domain.recovery import last_moments
from recado.domain.recovery.recovery import Recovery
from recado.domain.stored import replace
from recado.store import uploads
from recado.store.lookups import TO_CONTACT
from recado.store.tables import ACCOUNTS
from recado.usecases.accounts import holds
from recado.usecases.accounts.connection import check_connection
from recado.usecases.gateways.registry import Gateways
from recado.usecases.messages import loading, outcomes, unanswered, unconfirmed
from recado.usecases.messages.receipts import sent_as
from recado.usecases.plumbing.core import Core
from recado.usecases.plumbing.tx import Tx
from recado.usecases.queues.heads import Heads

_WAITING_COMPARED = 50
_DOUBTFUL_LOOKED_AT = 64


async def read_first(
    core: Core, gateways: Gateways, tenant: str, account: Account, found: Recovery
) -> None:
    """Ends the messages that have left, or may have, before a cancel or an edit can reach them."""
    records = await _read_sends(core, gateways, tenant, account, found)
    if records is not None or not account.abilities.history:
        await core.run(tenant, partial(_doubt, read=account, found=found, records=records))


async def _read_sends(
    core: Core, gateways: Gateways, tenant: str, account: Account, found: Recovery
) -> list[GatewayRecord] | None:
    """Records the lost sends that the history shows. Returns None if it could not be read."""
    since = (account.unsettled_since or found.noticed_at) - last_moments.CLOCK_SLACK
    gateway = await gateways.get(account.gateway)
    try:
        records = await gateway.history.sent_between(account.instance, since)
    except GatewayFailed:
        return None
    for claim in account.claims:
        if records and account.had_its_instance_at(claim.at):
            attempt = outcomes.attempt_of(account, claim)
            await core.run(tenant, partial(unanswered.conclude, attempt=attempt, records=records))
    take = partial(_take, read=account, found=found)
    await core.run_all(tenant, [partial(take, record=it) for it in records if it.at >= since])
    return records


async def settle(
    core: Core, gateways: Gateways, tenant: str, account: Account, found: Recovery, *, patient: bool
) -> None:
    """While it is `patient`, a history that fails leaves the account held, to be tried again."""
    records: list[GatewayRecord] | None = []
    if last_moments.needs_history(account, found, await core.database.now()):
        records = await _read_sends(core, gateways, tenant, account, found)
    if records is None and account.abilities.history:
        # Nothing can be sent through a gateway that is away, so waiting for it costs nothing.
        seen = (await check_connection(gateways, account.place)).connection
        if patient or seen == "gateway_unreachable":
            return
    lost = found.lost_uploads.get(tenant, [])
    without_file = await uploads.waiting_without(core.database, tenant, account.id, lost)
    await core.run_all(tenant, [partial(_fail, message_id=it) for it in without_file])
    await core.run(tenant, partial(_release, read=account, found=found, records=records))


def _take(tx: Tx, read: Account, found: Recovery, record: GatewayRecord) -> None:
    """A send in the history is a known one, an unconfirmed one, or that of a lost claim."""
    account = tx.account_on(read.id, read.place)
    # Once another replica has released it, a record may be of a call that is under way.
    if account is None or "recovering" not in account.holds:
        return
    unconfirmed.take_record(tx, account.id, record)
    if sent_as(tx, account.id, record.gateway_id):
        return
    for contact in dict.fromkeys(map(tx.contact, record.addresses)):
        for message in tx.chunk(TO_CONTACT["open"], (contact,), _WAITING_COMPARED).rows:
            is_its = last_moments.is_its_send(record, message, found, tx.policy)
            if is_its and message.account_id == account.id:
                outcomes.record_lost(
                    tx, message, tx.new_id(), record.at, Accepted(record.gateway_id)
                )
                return


def _fail(tx: Tx, message_id: str) -> None:
    tx.append(last_moments.decide_file_lost(tx.message(message_id), tx.context))


def _release(tx: Tx, read: Account, found: Recovery, records: list[GatewayRecord] | None) -> None:
    if not _is_to_settle(tx, read.id):
        return
    _doubt(tx, read, found, records)
    account = tx.account(read.id)
    # A STOP of the last moments is heard again before any marketing leaves.
    heard = hearing.after_reconnection(account.hearing, tx.now, timedelta())
    settled = replace(account, unsettled_since=None, calls_in_doubt=None, hearing=heard)
    tx.put(ACCOUNTS, account.id, settled)
    holds.reconcile(tx, account.id, lift=["recovering"])


def _is_to_settle(tx: Tx, account_id: str) -> bool:
    return "recovering" in tx.account(account_id).holds and not tx.awaits_operator


def _doubt(tx: Tx, read: Account, found: Recovery, records: list[GatewayRecord] | None) -> None:
    if not _is_to_settle(tx, read.id):
        return
    account = tx.account(read.id)
    doubt = last_moments.doubt_of(account, records, found)
    if doubt.count:
        # This comes first, since it lets the messages that must not leave be cancelled.
        tx.put(ACCOUNTS, account.id, replace(account, calls_in_doubt=doubt.count))
        lost = last_moments.LostCalls(account, doubt.count)
        _doubt_next(tx, account, lost, doubt.due_by)
        tx.put(ACCOUNTS, account.id, replace(tx.account(account.id), calls_in_doubt=lost.left))
    if ended_at := last_moments.last_call_at(records or [], doubt, found):
        paced = replace(tx.account(account.id), lost_call_at=min(ended_at, tx.now))
        tx.put(ACCOUNTS, account.id, paced)


def _doubt_next(tx: Tx, account: Account, lost: last_moments.LostCalls, due_by: datetime) -> None:
    """Those that may have left next become unconfirmed, so that none leaves twice."""
    since = account.unsettled_since or tx.now
    heads = Heads(tx, account.id, busy=lost.used_up, despite="recovering")
    for _ in range(_DOUBTFUL_LOOKED_AT + 8 * lost.left):
        turn = heads.next_turn()
        if turn is None or not heads.has_come(turn):
            return
        if (head := heads.head_of(turn)) is None:
            continue
        message = head[0]
        if message.ready_at > due_by or not lost.may_include(message):
            return
        if reason := stop_reason(message, loading.facts_of(tx, message), tx.context):
            tx.append(cancellation(message, reason, tx.context))
        else:
            tx.append(last_moments.decide_doubtful(message, since, tx.context))
            lost.count(message)
