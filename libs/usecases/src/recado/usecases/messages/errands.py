"""What a sender must do at the gateway or elsewhere before a message can be claimed."""

from datetime import datetime, timedelta
from urllib.parse import urlsplit

from msgspec import Struct

from recado.domain import events as ev
from recado.domain.accounts.account import Account
from recado.domain.media.media_files import Download, download_id
from recado.domain.messages.message import Message
from recado.domain.queues import pacing
from recado.domain.queues.sub_queues import line_of
from recado.store.lookups import ALL_IN_BACKOFF
from recado.store.tables import DOWNLOADS, MESSAGES
from recado.usecases.plumbing.tx import Tx

# A file fetched for one message is good for this long. A campaign's is good until it ends.
DOWNLOAD_KEPT = timedelta(hours=1)
# A message whose file is being fetched steps aside for this long, in case its sender dies.
STEP_ASIDE_FOR = timedelta(seconds=75)
_MOST_BROUGHT_BACK = 500


class InspectInstance(Struct, frozen=True):
    account: Account
    key: str = "instance"


class ReadReplies(Struct, frozen=True):
    account: Account
    key: str = "history"


class FetchMedia(Struct, frozen=True):
    account: Account
    key: str
    message: Message
    keep_until: datetime

    @property
    def host(self) -> str:
        media = self.message.media
        return urlsplit(media.url or "").netloc if media else ""


Errand = InspectInstance | ReadReplies | FetchMedia


def errand_for(tx: Tx, account: Account, message: Message) -> Errand | None:
    if account.connection != "open":
        return None  # No call will be made.
    if account.inspect_at is None:
        return InspectInstance(account)
    if message.media and message.media.url and download_of(tx, message) is None:
        return FetchMedia(account, download_id(message), message, tx.now + DOWNLOAD_KEPT)
    needs_replies = line_of(message).needs_replies
    if needs_replies and pacing.needs_reading(account, tx.now, tx.policy.reply_read):
        return ReadReplies(account)
    return None


def download_of(tx: Tx, message: Message) -> Download | None:
    download = tx.get(DOWNLOADS, download_id(message))
    if download is None or download.keep_until > tx.now:
        return download
    return download if download.file and download.campaign_id else None


def is_fetched_in_vain(tx: Tx, message_id: str) -> bool:
    """An erasure during the fetch could not delete the file. A campaign's is for other rows too."""
    message = tx.get(MESSAGES, message_id)
    return message is None or (message.erased and message.campaign_id is None)


def bring_back(tx: Tx, message_id: str) -> None:
    """Its fetch has ended, so a message that stepped aside returns, with those behind it."""
    message = tx.get(MESSAGES, message_id)
    if message is None or message.deferred_for != "fetching_media" or message.account_id is None:
        return
    # Any beyond one chunk come back at their own time.
    key = message.account_id, message.contact, "behind"
    behind = tx.chunk(ALL_IN_BACKOFF, key, _MOST_BROUGHT_BACK).rows
    for delay, waiting in [(0, message), *((1, other) for other in behind)]:
        if waiting.status == "pending" and waiting.ready_at > tx.now:
            until = tx.now + timedelta(microseconds=delay)
            reason = waiting.deferred_for or "retry"
            tx.emit(ev.MessageDeferred(**waiting.ref(), until=until, reason=reason))
