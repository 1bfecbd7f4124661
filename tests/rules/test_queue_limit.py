from datetime import UTC, datetime

import pytest

from recado.domain.accounts.account import Account
from recado.domain.counts import Counts
from recado.domain.messages.room import check_room
from recado.domain.refusal import Refusal


def test_an_account_takes_its_millionth_waiting_job_and_no_more():
    jobs = {"marketing/a": Counts(pending=999_000, sent=5), "individual/a": Counts(pending=999)}
    account = Account("main", "shop", "a", datetime.now(UTC), jobs=jobs)
    check_room(account, 1)
    with pytest.raises(Refusal) as refused:
        check_room(account, 2)
    assert (refused.value.status, refused.value.code) == (429, "queueFull")
