"""How much a tenant may keep and take in, so that none fills the disk that all share."""

from datetime import UTC, date, datetime, time, timedelta
from math import ceil

from msgspec import Struct

from recado.contracts.limits import MIB, WEBHOOK_ENDPOINTS
from recado.domain.refusal import Refusal
from recado.domain.stored import Stored

# When media or campaigns make room again is not known, so a caller is told to look each hour.
_LOOK_AGAIN_SECONDS = 3600


class Quotas(Struct, frozen=True):
    media_bytes: int
    text_per_day: int
    open_campaigns: int


class TextTaken(Stored, frozen=True):
    """The characters that a tenant gave on the latest day, in UTC, on which it gave any."""

    day: date
    characters: int


def text_left(taken: TextTaken | None, quotas: Quotas, now: datetime) -> int:
    return quotas.text_per_day - _taken_on(now.astimezone(UTC).date(), taken)


def take_text(taken: TextTaken | None, characters: int, quotas: Quotas, now: datetime) -> TextTaken:
    if characters > text_left(taken, quotas, now):
        raise too_much_text(quotas, now)
    today = now.astimezone(UTC).date()
    return TextTaken(today, _taken_on(today, taken) + characters)


def too_much_text(quotas: Quotas, now: datetime) -> Refusal:
    tomorrow = datetime.combine(now.astimezone(UTC).date() + timedelta(days=1), time(), UTC)
    return Refusal(
        "quotaExceeded",
        f"This would take the tenant past its {quotas.text_per_day:,} characters of text a day. "
        "The count starts again at midnight UTC; the operator can raise "
        "RECADO_TENANT_TEXT_PER_DAY.",
        "textPerDay",
        most=quotas.text_per_day,
        retry_after=ceil((tomorrow - now).total_seconds()),
    )


def check_media(stored: int, size: int, quotas: Quotas) -> None:
    if size > 0 and stored + size > quotas.media_bytes:
        raise too_much_media(quotas)


def too_much_media(quotas: Quotas) -> Refusal:
    return Refusal(
        "quotaExceeded",
        f"This file would take the tenant past its {quotas.media_bytes // MIB:,} MiB of stored "
        "media. Files are deleted some time after their last message; the operator can raise "
        "RECADO_TENANT_MEDIA_MIB.",
        "storedMedia",
        most=quotas.media_bytes,
        retry_after=_LOOK_AGAIN_SECONDS,
    )


def check_open_campaigns(open_campaigns: int, quotas: Quotas) -> None:
    if open_campaigns >= quotas.open_campaigns:
        raise Refusal(
            "quotaExceeded",
            f"The tenant has its {quotas.open_campaigns:,} open campaigns. Cancel one or let one "
            "finish; the operator can raise RECADO_TENANT_OPEN_CAMPAIGNS.",
            "openCampaigns",
            most=quotas.open_campaigns,
            retry_after=_LOOK_AGAIN_SECONDS,
        )


def check_endpoints(endpoints: int) -> None:
    if endpoints >= WEBHOOK_ENDPOINTS:
        raise Refusal(
            "quotaExceeded",
            f"The tenant has its {WEBHOOK_ENDPOINTS} webhook endpoints. Delete one first.",
            "webhookEndpoints",
            most=WEBHOOK_ENDPOINTS,
            retry_after=_LOOK_AGAIN_SECONDS,
        )


def _taken_on(day: date, taken: TextTaken | None) -> int:
    return taken.characters if taken is not None and taken.day == day else 0
