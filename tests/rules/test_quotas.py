from datetime import UTC, datetime, timedelta

import pytest

from recado.domain.refusal import Refusal
from recado.domain.tenants import quotas
from recado.domain.tenants.quotas import Quotas
from recado.store import rates
from recado.store.rates import Rates

QUOTAS = Quotas(media_bytes=10, text_per_day=100, open_campaigns=2)
EVENING = datetime(2030, 1, 7, 23, tzinfo=UTC)


def test_text_is_counted_until_midnight_utc():
    taken = quotas.take_text(quotas.take_text(None, 60, QUOTAS, EVENING), 40, QUOTAS, EVENING)
    with pytest.raises(Refusal, match="quotaExceeded") as refused:
        quotas.take_text(taken, 1, QUOTAS, EVENING)
    assert refused.value.params == {"most": 100, "retry_after": 3600}
    assert quotas.text_left(taken, QUOTAS, EVENING + timedelta(hours=1)) == 100


@pytest.mark.parametrize("per_second", [0.5, 1, 7, 10_000])
def test_a_tenant_gets_a_seconds_worth_at_once_and_then_its_rate(per_second, monkeypatch):
    now = 1000.0
    monkeypatch.setattr(rates, "monotonic", lambda: now)
    limit = Rates(per_second)
    assert sum(not limit.wait_for("noisy") for _ in range(20_000)) == max(1, per_second)
    assert limit.wait_for("noisy") == pytest.approx(1 / per_second, rel=1e-3)
    assert not limit.wait_for("quiet")
    now += 1 / per_second
    assert [bool(limit.wait_for("noisy")) for _ in range(2)] == [False, True]
