"""What a send that did not work means beyond its message: for its account, contact and campaign."""

from recado.domain.accounts.holds import decide_offline
from recado.domain.campaigns.campaign import decide_template_stopped
from recado.domain.gateway import Offline, Outcome, Refused, Throttled
from recado.domain.messages.message import Message
from recado.domain.queues import call_rate
from recado.store.tables import ACCOUNTS, CAMPAIGNS
from recado.usecases.accounts import holds
from recado.usecases.contacts import opt_outs
from recado.usecases.plumbing.tx import Tx


def hold_back(tx: Tx, message: Message, outcome: Outcome) -> None:
    """This comes before the message's own events."""
    account = tx.account_of(message)
    claimed_at = message.claimed_at or tx.now
    if isinstance(outcome, Offline):
        tx.append(decide_offline(account, outcome, claimed_at, tx.now, tx.policy))
    elif isinstance(outcome, Throttled) and outcome.on == "account":
        tx.put(ACCOUNTS, account.id, call_rate.after_throttle(account, claimed_at, tx.now))


def follow_up(tx: Tx, message: Message, outcome: Outcome) -> None:
    """This comes after them."""
    account = tx.account_of(message)
    code = outcome.code if isinstance(outcome, Refused) else None
    if code == "opted_out" and message.address:
        opt_outs.opt_out(tx, account.owner, message.address, "whatsapp")
    elif code == "template_unavailable" and message.campaign_id:
        campaign = tx.existing(CAMPAIGNS, message.campaign_id)
        tx.append(decide_template_stopped(campaign, account.holder_of(campaign.author), tx.context))
    holds.reconcile(tx, account.id)  # A run of failures holds the queue.
