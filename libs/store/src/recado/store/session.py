"""One tenant's view of a transaction: what has been read, and what will be written.

Use cases are plain functions of a session. One that needs a row which is not loaded yet is
stopped by `Missing` and undone; the batch then loads what all its use cases lacked, in one
statement, and runs them again. So a use case must change nothing but its session.
"""

from collections import defaultdict
from datetime import UTC, datetime, timedelta
from typing import Any, TypeVar

from msgspec import Struct

from recado.contracts.events import Event
from recado.domain.directory import Tenant
from recado.domain.messages import Message
from recado.store import keys
from recado.store.questions import Question, Scope
from recado.store.tables import MESSAGES, TENANTS, Table

T = TypeVar("T")
Place = tuple[datetime, int]
Mark = tuple[int, int, int]
START: Place = (datetime(1, 1, 2, tzinfo=UTC), 0)
# A transaction numbers what arrives in it within this many bits below its position in the log.
ARRIVAL_BITS = 20
_ABSENT: Any = object()
_NEW_TENANT = Tenant()


class Missing(BaseException):
    """Not an error: the use case is run again when what it asked for has been loaded."""


class Selection(Struct, gc=False):
    """The stored messages of a scope from `since`. With `last`, more may follow it."""

    since: Place
    most: int
    ids: list[str]
    last: Place | None


class Entry(Struct, gc=False):
    """An event on its way to the log."""

    event: Event
    subject: str
    cause: str | None
    traceparent: str | None


class Session:
    def __init__(self, tenant_id: str, position: int, now: datetime, monotonic: float) -> None:
        self.tenant_id = tenant_id
        self.prefix = keys.part(tenant_id)
        self.position = position
        self.now = now
        self.monotonic = monotonic
        self.installation: Tenant | None = None
        self.entries: list[Entry] = []
        self.frames: list[tuple[str, bytes]] = []

        self.stored: defaultdict[Table[Any], dict[str, Any]] = defaultdict(dict)
        self.changed: defaultdict[Table[Any], dict[str, Any]] = defaultdict(dict)
        self.selections: dict[tuple[Scope, str], Selection] = {}
        self.answers: dict[tuple[Question, str], list[str]] = {}
        self.wanted_rows: defaultdict[Table[Any], set[str]] = defaultdict(set)
        self.wanted_selections: dict[tuple[Scope, str], tuple[Place, int]] = {}
        self.wanted_answers: set[tuple[Question, str]] = set()

        self._undo: list[tuple[dict[str, Any], str, Any]] = []
        self._arrivals = 0
        self._written: list[Message] = []
        self._joined: dict[Scope, tuple[int, defaultdict[str | None, set[str]]]] = {}
        self.prefetch(TENANTS, "")

    def finish(self) -> None:
        """Runs after the last use case and before the write. It can load nothing."""

    @property
    def tenant(self) -> Tenant:
        return self.get(TENANTS, "") or _NEW_TENANT

    def next_arrival(self) -> int:
        """Rises across the tenant's whole history."""
        self._arrivals += 1
        return (self.position << ARRIVAL_BITS) + self._arrivals

    def time_of(self, monotonic: float) -> datetime:
        """A reading of this process's clock, on the clock that all replicas share."""
        return self.now + timedelta(0, monotonic - self.monotonic)

    def monotonic_of(self, at: datetime) -> float:
        return self.monotonic + (at - self.now).total_seconds()

    def get(self, table: Table[T], row_id: str) -> T | None:
        state: T | None = self.changed[table].get(row_id)
        if state is None:
            state = self.stored[table].get(row_id, _ABSENT)
            if state is _ABSENT:
                self.wanted_rows[table].add(row_id)
                raise Missing
        return state

    def existing(self, table: Table[T], row_id: str) -> T:
        state: T | None = self.changed[table].get(row_id) or self.get(table, row_id)
        if state is None:
            raise LookupError(f"{table.name} {row_id} is missing")
        return state

    def prefetch(self, table: Table[Any], row_id: str) -> None:
        """Has a row come along with the next load, which saves a round trip and nothing else."""
        if row_id not in self.stored[table]:
            self.wanted_rows[table].add(row_id)

    def put(self, table: Table[T], row_id: str, state: T) -> None:
        rows = self.changed[table]
        self._undo.append((rows, row_id, rows.get(row_id)))
        rows[row_id] = state
        if isinstance(state, Message):
            self._written.append(state)

    def ask(self, question: Question, value: str) -> list[str]:
        """The answer as of the transaction's start."""
        answer = self.answers.get((question, value))
        if answer is None:
            self.prefetch_answer(question, value)
            raise Missing
        return answer

    def prefetch_answer(self, question: Question, value: str) -> None:
        self.wanted_answers.add((question, value))

    def select(self, scope: Scope, key: str, count: int, since: Place = START) -> list[Message]:
        """The first `count` messages of a scope from `since`, with this transaction's changes."""
        known = self.selections.get((scope, key))
        most = count
        if known is not None and known.since <= since:
            changed, stored = self.changed[MESSAGES], self.stored[MESSAGES]
            found = []
            for message_id in self._changed_into(scope, key).union(known.ids):
                message = changed.get(message_id) or stored.get(message_id)
                if message is not None and scope.key_of(message) == key:
                    place = scope.place_of(message)
                    if since <= place and (known.last is None or place <= known.last):
                        found.append((place, message_id, message))
            if len(found) >= count or known.last is None:
                found.sort()
                return [entry[2] for entry in found[:count]]
            since, most = known.since, max(most, known.most * 4)
        self.prefetch_selection(scope, key, most, since)
        raise Missing

    def prefetch_selection(self, scope: Scope, key: str, count: int, since: Place) -> None:
        wanted = self.wanted_selections.get((scope, key))
        if wanted is not None:
            since, count = min(since, wanted[0]), max(count, wanted[1])
        self.wanted_selections[scope, key] = (since, count)

    def _changed_into(self, scope: Scope, key: str) -> set[str]:
        """At least the messages that this transaction has moved into a scope."""
        seen, members = self._joined.get(scope) or (0, defaultdict(set))
        if seen < len(self._written):
            for message in self._written[seen:]:
                members[scope.key_of(message)].add(message.id)
            self._joined[scope] = (len(self._written), members)
        return members[key]

    def mark(self) -> Mark:
        return len(self._undo), len(self.entries), len(self.frames)

    def undo_to(self, mark: Mark) -> None:
        changes, entries, frames = mark
        while len(self._undo) > changes:
            rows, row_id, previous = self._undo.pop()
            if previous is None:
                del rows[row_id]
            else:
                rows[row_id] = previous
        del self.entries[entries:], self.frames[frames:]
