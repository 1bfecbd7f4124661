"""What contacts' messages and receipts change, whether a webhook or the history tells of them."""

from datetime import datetime, timedelta

from msgspec import Raw

from recado.domain.accounts import hearing
from recado.domain.accounts.account import Account
from recado.domain.contacts.contact import Alias
from recado.domain.contacts.keywords import is_opt_out
from recado.domain.contacts.numbers import PHONE_SUFFIX, USER_SUFFIX
from recado.domain.contacts.replies import Replies, Reply, merged
from recado.domain.gateway import GatewayRecord, Inbound, MarketingChoice, Receipt
from recado.domain.messages.bulk_cancels import BulkCancel
from recado.domain.messages.message import Message
from recado.domain.stored import replace
from recado.store.tables import ALIASES, ANSWERS, ERASURES, OPT_OUTS, REPLIES, Answer
from recado.usecases.contacts import opt_outs, telling
from recado.usecases.messages import claim_receipts, receipts
from recado.usecases.plumbing.idempotency import answer_key
from recado.usecases.plumbing.tx import Tx

# A message's id is kept this long, so that reading it again changes nothing.
REMEMBERED = timedelta(days=7)
# Kept under the id of a message that has been obeyed: whether the host has yet to hear of it.
_UNTOLD, _TOLD = Raw(b'"untold"'), Raw(b"null")
# Asking for the number of each `@lid` in a long history would keep marketing waiting.
_NEWS_FOR = timedelta(hours=1)
_RECEIPTS_READ_FOR = timedelta(days=1)


def take_inbound(
    tx: Tx, account: Account, inbound: Inbound, came_after: datetime | None
) -> Inbound | None:
    """Obeys a contact's message at once, and tells the host of it.

    It returns the message if the gateway should first be asked which number its `@lid` is, and
    the caller must then `tell`. At `came_after`, the message is known not to have come yet.
    """
    key, contact = _key_of(account, inbound), tx.contact(inbound.address)
    with tx.together():
        is_new, erased = tx.get(ANSWERS, key) is None, _was_erased_since(tx, inbound, inbound.at)
        latest = (tx.get(REPLIES, contact) or {}).get(account.id)
    link(tx, account, inbound)
    written_at = hearing.written_at(inbound.at, came_after)
    if written_at < account.listening_since.replace(microsecond=0):
        return None

    is_latest = latest is None or latest.written_at < inbound.at
    if is_new:
        # The id of an old message is forgotten, so it may have been applied before. It must not be
        # told twice, nor undo an admin's lifting its opt-out.
        is_old = inbound.at + REMEMBERED <= tx.now
        is_untold = not erased and (is_latest or not is_old)
        tx.put(ANSWERS, key, Answer(tx.now + REMEMBERED, data=_UNTOLD if is_untold else _TOLD))
        if _opts_out(tx, inbound) and (not is_old or tx.get(OPT_OUTS, contact) is None):
            opt_outs.opt_out(tx, account.owner, inbound.address, "keyword", erased=erased)
    if erased:
        return None
    # A recovery brings a message's id back, and not its time, so a repeat may be the latest too.
    if is_new or is_latest:
        reply = Reply(written_at if is_new else inbound.at, tx.now)
        _note_replies(tx, inbound.address, {account.id: reply})
    if _is_worth_asking(tx, account, inbound):
        return inbound
    tell(tx, account, inbound)
    return None


def tell(tx: Tx, account: Account, inbound: Inbound) -> None:
    """It does nothing for a message that the host has heard of."""
    key = _key_of(account, inbound)
    if (answer := tx.get(ANSWERS, key)) and answer.data == _UNTOLD:
        tx.put(ANSWERS, key, replace(answer, data=_TOLD))
        if not _was_erased_since(tx, inbound, inbound.at):
            telling.tell_host(tx, account, inbound)


def _is_worth_asking(tx: Tx, account: Account, inbound: Inbound) -> bool:
    """This holds for a repeat too, since the gateway may have failed when it was first asked."""
    if inbound.phone or not account.abilities.history:
        return False
    may_stop = _opts_out(tx, inbound) or any(it.key.follow_ups for it in account.sub_queues)
    is_news = (
        bool(account.sends or tx.settings.receive_messages)
        and tx.now < inbound.at + _NEWS_FOR
        and tx.existing(ANSWERS, _key_of(account, inbound)).data == _UNTOLD
    )
    if not (may_stop or is_news) or tx.get(ALIASES, tx.contact(inbound.address)) is not None:
        return False
    return tx.get(ANSWERS, _look_up_key(account, inbound.address)) is None


def _opts_out(tx: Tx, inbound: Inbound) -> bool:
    return is_opt_out(inbound.text, tx.settings.opt_out_keywords)


def _key_of(account: Account, inbound: Inbound) -> str:
    return answer_key("inbound", account.id, inbound.gateway_id)


def take_look_up(tx: Tx, account: Account, lid: str, found: list[Inbound | GatewayRecord]) -> None:
    """The history's messages to and from an `@lid`. Later ones are read in the usual way."""
    tx.put(ANSWERS, _look_up_key(account, lid), Answer(tx.now + REMEMBERED))
    for message in found:
        link(tx, account, message)


def _look_up_key(account: Account, lid: str) -> str:
    return answer_key("lid", account.id, lid)


def take_receipt(tx: Tx, account: Account, receipt: Receipt) -> None:
    if message := receipts.sent_as(tx, account.id, receipt.gateway_id):
        _link_recipient(tx, message, receipt.lid, receipt.phone)
        receipts.apply_receipt(tx, tx.message(message.id), receipt.status, receipt.failure)
    elif receipt.claim_id is None:
        receipts.keep_early_receipt(tx, account.id, receipt.gateway_id, receipt.status)
    elif message := claim_receipts.take(tx, account, receipt):
        _link_recipient(tx, message, receipt.lid, receipt.phone)


def take_marketing_choice(tx: Tx, account: Account, choice: MarketingChoice) -> None:
    """Events come in any order, so an older choice never undoes a later one."""
    key, at = answer_key("marketing", account.id, tx.contact(choice.address)), choice.at.timestamp()
    if (latest := tx.get(ANSWERS, key)) and float(bytes(latest.data)) > at:
        return
    tx.put(ANSWERS, key, Answer(tx.now + REMEMBERED, data=Raw(str(at))))
    erased = _was_erased_since(tx, choice, choice.at)
    if choice.phone and choice.lid and not erased:
        _learn_pair(tx, account.owner, choice.phone, choice.lid)
    if choice.stops:
        opt_outs.opt_out(tx, account.owner, choice.address, "whatsapp", erased=erased)
    else:
        opt_outs.lift(tx, account.owner, choice.address, only="whatsapp")


def take_stored_send(tx: Tx, account: Account, record: GatewayRecord) -> None:
    link(tx, account, record)
    # Old refusals, as a first read finds them, must not pause an account that works today.
    if record.receipt is None or record.at + _RECEIPTS_READ_FOR < tx.now:
        return
    if message := receipts.sent_as(tx, account.id, record.gateway_id):
        receipts.apply_receipt(tx, message, record.receipt)


def link(tx: Tx, account: Account, message: Inbound | GatewayRecord) -> None:
    """Learns which number an `@lid` is, from a message that has both or names a send of ours."""
    phone, lid = message.phone, message.lid
    sent_id = message.quoted_id if isinstance(message, Inbound) else message.gateway_id
    if phone and lid:
        # A send that was under way at an erasure is in the history with a later time.
        late = tx.policy.stale_claim if isinstance(message, GatewayRecord) else timedelta()
        if not _was_erased_since(tx, message, message.at - late):
            _learn_pair(tx, account.owner, phone, lid)
    elif lid and sent_id and (sent := receipts.sent_as(tx, account.id, sent_id)):
        _link_recipient(tx, sent, lid)


def _was_erased_since(
    tx: Tx, message: Inbound | GatewayRecord | MarketingChoice, at: datetime
) -> bool:
    """The gateway's history still has an erased contact, who must not come back from there."""
    contacts = [tx.contact(address) for address in (message.phone, message.lid) if address]
    return any(at <= erasure.at for erasure in tx.get_all(ERASURES, contacts))


def _link_recipient(tx: Tx, sent: Message, lid: str | None, phone: str | None = None) -> None:
    if lid and sent.address and sent.address.endswith(PHONE_SUFFIX):
        _learn_pair(tx, sent.author, sent.address, lid)
    elif phone and sent.address and sent.address.endswith(USER_SUFFIX):
        _learn_pair(tx, sent.author, phone, sent.address)


def _learn_pair(tx: Tx, user: str, phone: str, lid: str) -> None:
    by_phone, by_lid = contacts = tx.contact(phone), tx.contact(lid)
    known = tx.get_all(ALIASES, contacts)
    if len(known) == 2 and known[0].contact == by_lid:
        return
    tx.put(ALIASES, by_phone, Alias(lid, by_lid))
    tx.put(ALIASES, by_lid, Alias(phone, by_phone))
    # What either address has said so far now counts for both.
    with tx.together():
        listed = [it for it in tx.get_all(OPT_OUTS, contacts) if not it.lifted]
        replies = merged(*(tx.get(REPLIES, contact) or {} for contact in contacts))
        of_lid_alone = {} if by_lid in (it.contact for it in known) else tx.get(REPLIES, by_lid)
    for account_id, reply in (of_lid_alone or {}).items():
        telling.tie_late(tx, tx.account(account_id), phone, reply.written_at)
    if listed:
        firmest = min(listed, key=lambda it: it.source == "whatsapp")
        opt_outs.opt_out(tx, user, phone, firmest.source)
    if replies:
        _note_replies(tx, phone, replies)


def _note_replies(tx: Tx, address: str, news: Replies) -> None:
    """The times are kept for a follow-up that is retried, or a contact who is linked, later."""
    for contact in opt_outs.forms_of(tx, address):
        tx.put(REPLIES, contact, merged(tx.get(REPLIES, contact) or {}, news))
    for account_id, reply in news.items():
        cancel = BulkCancel("contact_replied", account_id=account_id, replied_at=reply.written_at)
        opt_outs.cancel_for(tx, cancel, address)
