from datetime import UTC, datetime

import pytest

from recado.domain.policy import SendPolicy
from recado.domain.refusal import Refusal
from recado.store.session import NotLoaded
from recado.store.tables import REPLIES, TICKETS, USERS
from recado.usecases.plumbing.run_twice import run_twice
from recado.usecases.plumbing.tx import Tx

NOW = datetime(2030, 1, 7, tzinfo=UTC)


@pytest.fixture
def tx():
    return Tx(SendPolicy(), "tenant", 1, NOW, 0)


def test_a_use_case_that_draws_ids_and_writes_rows_takes_effect_once(tx):
    def use_case(tx):
        tx.put(REPLIES, tx.new_id(), {})
        return tx.next_arrival()

    assert run_twice(use_case, tx) == tx.next_arrival() - 1
    assert len(tx.changed[REPLIES]) == 1


def test_a_use_case_that_keeps_something_of_its_own_is_caught(tx):
    left = ["a", "b"]
    with pytest.raises(AssertionError, match="something else"):
        run_twice(lambda tx: tx.put(REPLIES, left.pop(), {}), tx)


def test_a_change_that_cannot_be_undone_is_caught(tx):
    with pytest.raises(AssertionError, match="cannot be undone"):
        run_twice(lambda tx: tx.no_offer_before.update(main=NOW), tx)


def test_reads_that_belong_together_are_all_asked_for_and_nothing_is_decided_on_them(tx):
    def use_case(tx):
        with tx.together():
            ticket, user = tx.get(TICKETS, "t"), tx.get(USERS, "ana")
            if not (ticket and user):
                raise Refusal("notFound", "There is none.")

    with pytest.raises(NotLoaded):
        use_case(tx)
    assert (tx.wanted_rows[TICKETS], tx.wanted_rows[USERS]) == ({"t"}, {"ana"})
    tx.stored[TICKETS]["t"] = tx.stored[USERS]["ana"] = None
    with pytest.raises(Refusal):
        run_twice(use_case, tx)
