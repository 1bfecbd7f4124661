"""One tenant's view of a transaction: what has been read, and what will be written.

Use cases are plain functions of a session. One that needs a row which is not loaded yet is
stopped by `NotLoaded` and undone; the batch then loads what all its use cases lacked, in one
statement, and runs them again. So a use case must change nothing but its session.
"""

from collections import defaultdict
from datetime import UTC, datetime, timedelta
from secrets import token_hex
from typing import Any, Generic, TypeVar

from msgspec import Struct

from recado.domain.contacts.contact import contact_id
from recado.domain.contents import Content
from recado.domain.events import Event
from recado.domain.messages.message import Message
from recado.domain.stored import Stored
from recado.domain.tenants.settings import TenantSettings
from recado.domain.tenants.tenant import Installation, Tenant
from recado.store.indexes import Key
from recado.store.lookups import Lookup, Range, SortKey
from recado.store.tables import SETTINGS, TENANTS, Table

T = TypeVar("T")
C = TypeVar("C", bound=Stored)
Mark = tuple[int, int, int]
START: SortKey = (datetime(1, 1, 2, tzinfo=UTC), 0)
# A transaction numbers what arrives in it within this many bits below its position in the log.
ARRIVAL_BITS = 20
# What writing a row costs, besides its text.
ROW_BYTES = 400

_ABSENT: Any = object()
_NEW_TENANT = Tenant()
_DEFAULT_SETTINGS = TenantSettings()


class NotLoaded(BaseException):
    """Not an error: the use case is run again when what it asked for has been loaded."""


class Selection(Struct, gc=False):
    """The stored rows of a scope from `since`. With `last`, more may follow it."""

    since: SortKey
    most: int
    ids: list[str]
    last: SortKey | None


class Chunk(Struct, Generic[T], gc=False):
    """Some rows of a scope. With `go_on_from`, more may follow from that place."""

    rows: list[T]
    go_on_from: SortKey | None


class Entry(Struct, gc=False):
    """An event of the log. `subject` is the id of what it is about."""

    event: Event
    subject: str
    id: str
    position: int
    time: datetime
    cause: str | None = None
    traceparent: str | None = None


class Frame(Struct, gc=False):
    """`message_id` is that of the message whose text it has, so that an erasure can find it."""

    user: str
    data: bytes
    message_id: str | None


class Session:
    # Only a migration logs events that are not for Kafka.
    publishes = True

    def __init__(self, tenant_id: str, position: int, now: datetime, monotonic: float) -> None:
        self.tenant_id = tenant_id
        self.position = position
        self.now = now
        self.monotonic = monotonic
        self.installation: Installation | None = None
        # The bytes read and written so far, with those of work that was undone.
        self.weight = 0
        self.entries: list[Entry] = []
        self.frames: list[Frame] = []

        self.stored: defaultdict[Table[Any], dict[str, Any]] = defaultdict(dict)
        self.changed: defaultdict[Table[Any], dict[str, Any]] = defaultdict(dict)
        self.selections: dict[tuple[Range[Any], Key], Selection] = {}
        self.answers: dict[tuple[Lookup, Key], list[str]] = {}
        self.wanted_rows: defaultdict[Table[Any], set[str]] = defaultdict(set)
        self.wanted_selections: dict[tuple[Range[Any], Key], tuple[SortKey, int]] = {}
        self.wanted_answers: set[tuple[Lookup, Key]] = set()

        self._undo: list[tuple[dict[str, Any], str, Any]] = []
        self._arrivals = 0
        self._written: defaultdict[Table[Any], list[Any]] = defaultdict(list)
        self._joined: dict[Range[Any], tuple[int, defaultdict[Key | None, set[str]]]] = {}
        # Events' ids are random rather than positions, which a restored database would repeat.
        self._id_of_events = token_hex(10)
        self.prefetch(TENANTS, "")
        self.prefetch(SETTINGS, "")

    def finish(self) -> None:
        """Runs after the last use case and before the write. It can load nothing."""

    @property
    def tenant(self) -> Tenant:
        return self.get(TENANTS, "") or _NEW_TENANT

    @property
    def settings(self) -> TenantSettings:
        return self.get(SETTINGS, "") or _DEFAULT_SETTINGS

    @property
    def zone(self) -> str:
        return self.settings.timezone or "UTC"

    @property
    def contact_key(self) -> bytes:
        if self.installation is None:
            raise NotLoaded
        return self.installation.contact_key

    def contact(self, address: str) -> str:
        """The opaque id of whoever has this address."""
        return contact_id(self.contact_key, self.tenant_id, address)

    def new_content(self, value: C) -> Content[C]:
        """It is stored with the first event that has it."""
        return Content(self.next_arrival(), value)

    def log(
        self, event: Event, subject: str, cause: str | None = None, traceparent: str | None = None
    ) -> None:
        event_id = f"{self._id_of_events}-{len(self.entries)}"
        self.entries.append(
            Entry(event, subject, event_id, self.position, self.now, cause, traceparent)
        )

    def next_arrival(self) -> int:
        """Rises across the tenant's whole history, and no other tenant draws the same."""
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
                raise NotLoaded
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
        self._written[table].append(state)
        self.weight += ROW_BYTES + (state.characters if isinstance(state, Message) else 0)

    def ask(self, question: Lookup, *key: str) -> list[str]:
        """The answer as of the transaction's start."""
        answer = self.answers.get((question, key))
        if answer is None:
            self.prefetch_answer(question, *key)
            raise NotLoaded
        return answer

    def prefetch_answer(self, question: Lookup, *key: str) -> None:
        if (question, key) not in self.answers:
            self.wanted_answers.add((question, key))

    def select(self, scope: Range[T], key: Key, count: int, since: SortKey = START) -> list[T]:
        """The first `count` rows of a scope from `since`, with this transaction's changes."""
        known = self.selections.get((scope, key))
        most = count
        if known is not None and known.since <= since:
            found = self._known_rows(scope, key, known, since)
            if len(found) >= count or known.last is None:
                return found[:count]
            since, most = known.since, max(most, known.most * 4)
        self.prefetch_selection(scope, key, most, since)
        raise NotLoaded

    def chunk(self, scope: Range[T], key: Key, count: int, since: SortKey = START) -> Chunk[T]:
        """Like `select`, but it gives fewer where the rows are large."""
        known = self.selections.get((scope, key))
        if known is None or since < known.since or (known.last and known.last < since):
            self.prefetch_selection(scope, key, count, since)
            raise NotLoaded
        found = self._known_rows(scope, key, known, since)
        last = scope.sort_key_of(found[count - 1]) if len(found) > count else known.last
        return Chunk(found[:count], last and (last[0], last[1] + 1))

    def prefetch_selection(self, scope: Range[Any], key: Key, count: int, since: SortKey) -> None:
        wanted = self.wanted_selections.get((scope, key))
        if wanted is not None:
            since, count = min(since, wanted[0]), max(count, wanted[1])
        self.wanted_selections[scope, key] = (since, count)

    def _known_rows(self, scope: Range[T], key: Key, known: Selection, since: SortKey) -> list[T]:
        changed, stored = self.changed[scope.table], self.stored[scope.table]
        found = []
        for row_id in self._changed_into(scope, key).union(known.ids):
            row = changed.get(row_id) or stored.get(row_id)
            if row is not None and scope.key_of(row) == key:
                place = scope.sort_key_of(row)
                if since <= place and (known.last is None or place <= known.last):
                    found.append((place, row_id, row))
        found.sort()
        return [entry[2] for entry in found]

    def _changed_into(self, scope: Range[Any], key: Key) -> set[str]:
        """At least the rows that this transaction has moved into a scope."""
        written = self._written[scope.table]
        seen, members = self._joined.get(scope) or (0, defaultdict(set))
        if seen < len(written):
            for row in written[seen:]:
                members[scope.key_of(row)].add(scope.id_of(row))
            self._joined[scope] = (len(written), members)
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
