"""The operator's figures."""

from datetime import timedelta

from msgspec import Struct

from recado.contracts import limits
from recado.domain.tenants.quotas import Quotas

# A call ends within this part of the stale age, before another sender may give its claim up.
CALL_SHARE_OF_CLAIM = 0.9
# A sender that has stalled for longer than this since its claim makes no call.
_START_WITHIN = timedelta(seconds=5)
_START_UPLOAD_WITHIN = timedelta(seconds=30)
# A timeout fires a little late, and not by the clock that dates the claim.
_TIMEOUT_SLACK = timedelta(seconds=1)
_DEFAULT_QUOTAS = Quotas(
    limits.TENANT_MEDIA_MIB * limits.MIB, limits.TENANT_TEXT_PER_DAY, limits.TENANT_OPEN_CAMPAIGNS
)


class SendPolicy(Struct, frozen=True):
    max_attempts: int = 3
    retry_base: timedelta = timedelta(seconds=30)
    send_timeout: timedelta = timedelta(seconds=90)
    stale_claim: timedelta = timedelta(minutes=5)
    reply_grace: timedelta = timedelta(seconds=15)
    reply_read: timedelta = timedelta(seconds=30)
    notification_quiet: timedelta = timedelta(minutes=5)
    quotas: Quotas = _DEFAULT_QUOTAS

    def start_within(self, *, has_file: bool) -> timedelta:
        """How long after its claim a call may still begin."""
        return min(_START_UPLOAD_WITHIN if has_file else _START_WITHIN, self.stale_claim / 2)

    def claim_lasts(self, *, has_file: bool) -> timedelta:
        """By then even a call that began at the last moment has timed out."""
        longest = self.start_within(has_file=has_file) + self.send_timeout + _TIMEOUT_SLACK
        return min(longest, self.stale_claim)

    def backoff(self, failures: int) -> timedelta:
        """The wait after that many failures in a row: the base, doubling, for at most a day."""
        return min(self.retry_base * (1 << min(failures - 1, 16)), timedelta(days=1))
