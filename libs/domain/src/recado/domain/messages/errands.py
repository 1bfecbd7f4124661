"""A transaction never waits for the network. So where a message needs something from there first,
its claim gives the sender an errand, and the sender claims again when that is done.
"""

from datetime import datetime, timedelta
from urllib.parse import urlsplit

from msgspec import Struct

from recado.domain.accounts.account import Account
from recado.domain.context import Context
from recado.domain.media.media_files import Download, download_id
from recado.domain.messages.message import Message
from recado.domain.queues import pacing
from recado.domain.queues.sub_queues import sub_queue_of

# A file fetched for one message is good for this long. A campaign's is good until it ends.
DOWNLOAD_KEPT = timedelta(hours=1)
# A sender counts this among its slow errands while the store of files does not answer.
MEDIA_STORE = "media store"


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


def errand_for(
    message: Message, account: Account, download: Download | None, context: Context
) -> Errand | None:
    now = context.now
    if account.inspect_at is None:
        return InspectInstance(account)
    if message.media and message.media.url and not _is_good(download, now):
        return FetchMedia(account, download_id(message), message, now + DOWNLOAD_KEPT)
    needs_replies = sub_queue_of(message).needs_replies
    if needs_replies and pacing.needs_reading(account, now, context.policy.reply_read):
        return ReadReplies(account)
    return None


def _is_good(download: Download | None, now: datetime) -> bool:
    if download is None:
        return False
    return download.keep_until > now or bool(download.file and download.campaign_id)
