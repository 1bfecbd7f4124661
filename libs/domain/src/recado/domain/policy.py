"""The operator's figures."""

from datetime import timedelta

from msgspec import Struct

from recado.contracts import limits
from recado.domain.tenants.quotas import Quotas

# A call ends within this part of the stale age, before another sender may give its claim up.
CALL_SHARE_OF_CLAIM = 0.9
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

    def backoff(self, failures: int) -> timedelta:
        """The wait after that many failures in a row: the base, doubling, for at most a day."""
        return min(self.retry_base * (1 << min(failures - 1, 16)), timedelta(days=1))
