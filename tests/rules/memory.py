"""Runs use cases with no database."""

from collections import defaultdict
from datetime import UTC, datetime

from recado.domain.policy import SendPolicy
from recado.domain.tenants.tenant import Installation
from recado.store import lookups
from recado.store.session import START, NotLoaded, Selection
from recado.store.tables import BINDINGS
from recado.usecases.plumbing.run_twice import run_twice
from recado.usecases.plumbing.tx import Tx

BEGINNING = datetime(2030, 1, 7, 12, tzinfo=UTC)
POLICY = SendPolicy()


class Memory:
    """Stands where Postgres would: keeps committed rows, and loads what a use case lacks."""

    def __init__(self):
        self.rows = defaultdict(dict)

    def attempt(self, use_case, position, now):
        tx = Tx(POLICY, "tenant", position, now, (now - BEGINNING).total_seconds())
        self._load(tx)
        while True:
            mark = tx.mark()
            try:
                result = run_twice(use_case, tx)
            except NotLoaded:
                tx.undo_to(mark)
                self._load(tx)
            else:
                tx.finish()
                return tx, result

    def commit(self, tx):
        for table, changed in tx.changed.items():
            self.rows[table] |= changed

    def _load(self, tx):
        tx.installation = Installation(b"key", held_by_operator=False)
        for table, ids in tx.wanted_rows.items():
            tx.stored[table] |= {id: self.rows[table].get(id) for id in ids}
        for scope, key in tx.wanted_selections:
            found = {id: it for id, it in self.rows[scope.table].items() if scope.key_of(it) == key}
            tx.stored[scope.table] |= found
            tx.selections[scope, key] = Selection(START, len(found) + 1, list(found), None)
        for question, key in tx.wanted_answers:
            matches = {
                lookups.ACCOUNT_OF_INSTANCE: lambda it, *place: it.place == place,
                lookups.ACCOUNTS_OF_TENANT: lambda _: True,
            }[question]
            bound = self.rows[BINDINGS].items()
            found = [id for id, it in bound if matches(it, *key) and not it.removed]
            tx.answers[question, key] = found
