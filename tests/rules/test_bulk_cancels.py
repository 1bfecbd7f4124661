import pytest

from recado.domain.messages.bulk_cancels import BulkCancel
from recado.domain.policy import SendPolicy
from recado.domain.tenants.tenant import Tenant
from recado.store.projections import count_ids_of
from recado.store.tables import MESSAGES, SCHEDULED_COUNTS, SETTINGS, TENANTS
from recado.usecases.plumbing.tx import Tx
from tests.rules.lives import CANCELLED, NOON, given, note


@pytest.mark.parametrize(("through", "counted"), [(9, []), (10, [4])])
def test_only_a_cancel_that_it_counts_puts_off_the_rescue_of_a_bulk_cancel(through, counted):
    message, tx = given(note()), Tx(SendPolicy(), "tenant", 2, NOON, 0)
    tx.stored[TENANTS][""] = Tenant(
        bulk_cancels=(BulkCancel("agent", through=through, jobs_left=5),)
    )
    tx.stored[SETTINGS][""] = None
    tx.stored[MESSAGES][message.id] = message
    tx.stored[SCHEDULED_COUNTS] |= dict.fromkeys(count_ids_of(message))

    tx.append([CANCELLED])

    assert [it.bulk_cancels[0].jobs_left for it in tx.changed[TENANTS].values()] == counted
