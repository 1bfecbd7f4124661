"""Applies what a gateway's webhook reports of an account."""

from datetime import timedelta

from recado.domain.accounts import hearing
from recado.domain.accounts.account import Account
from recado.domain.campaigns.campaign import decide_template_stopped
from recado.domain.gateway import (
    GatewayRecord,
    Inbound,
    MarketingChoice,
    Receipt,
    Report,
    TemplateStopped,
)
from recado.store.tables import ANSWERS, CAMPAIGNS, Answer
from recado.usecases.contacts import replies
from recado.usecases.messages import receipts, unconfirmed
from recado.usecases.plumbing.idempotency import answer_key
from recado.usecases.plumbing.tx import Tx
from recado.usecases.queues import summaries

_WHOLE_SECONDS = timedelta(seconds=1)


def take_report(tx: Tx, addressed: Account, report: Report | None) -> Inbound | None:
    """Returns what `replies.take_inbound` does."""
    with tx.together():
        tx.account(addressed.id)
        if isinstance(report, Receipt | GatewayRecord):
            receipts.sent_as(tx, addressed.id, report.gateway_id)
    account = tx.account_on(addressed.id, addressed.place)
    if account is None:
        return None
    if account.abilities.history:
        heard = hearing.after_event(account.hearing)
    elif isinstance(report, Inbound | Receipt):  # Other events are subscribed to apart from these.
        heard = hearing.after_event_without_history(account.hearing, tx.now)
    else:
        heard = account.hearing
    if heard != account.hearing:
        tx.put_hearing(account.id, heard)
        account = tx.account(account.id)
    match report:
        case Inbound():
            return replies.take_inbound(tx, account, report, tx.now)
        case Receipt():
            replies.take_receipt(tx, account, report)
        case GatewayRecord():
            unconfirmed.take_record(tx, account.id, report)
        case MarketingChoice():
            replies.take_marketing_choice(tx, account, report)
        case TemplateStopped():
            _pause_campaigns(tx, account, report)
    return None


def _pause_campaigns(tx: Tx, account: Account, stopped: TemplateStopped) -> None:
    """A repeat of the news must not undo a person's resuming them."""
    ids = sorted({it.key.campaign_id or "" for it in summaries.opened(tx, account).sub_queues})
    for campaign in tx.get_all(CAMPAIGNS, ids):
        template = campaign.content.value and campaign.content.value.template
        is_its = template and template.is_named(stopped.name, stopped.language)
        if not is_its or campaign.created_at > stopped.at + _WHOLE_SECONDS:
            continue
        key = answer_key("template", campaign.id, stopped.at.isoformat())
        if tx.get(ANSWERS, key) is None:
            tx.put(ANSWERS, key, Answer(tx.now + replies.REMEMBERED))
            holder = account.holder_of(campaign.author)
            tx.append(decide_template_stopped(campaign, holder, tx.context))
