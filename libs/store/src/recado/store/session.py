"""One tenant's view of a transaction: what has been read, and what will be written.

Use cases are plain functions of a session. One that reads a row which is not loaded yet is stopped
by `NotLoaded` and undone. The batch then loads what all its use cases lacked, in one statement, and
runs them again. So a use case must change nothing but its session, which `run_twice.py` checks.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from itertools import islice
from secrets import token_hex
from typing import Any, Generic, TypeVar, cast

from msgspec import Struct

from recado.domain.contacts.contact import contact_id
from recado.domain.contents import Content
from recado.domain.events import Event
from recado.domain.messages.message import Message
from recado.domain.queues.windows import Calendar, calendar_of
from recado.domain.stored import Stored
from recado.domain.tenants.settings import TenantSettings
from recado.domain.tenants.tenant import Installation, Tenant
from recado.store.lookups import Key, Lookup, Range, SortKey
from recado.store.tables import SETTINGS, TENANTS, Table

T = TypeVar("T")
C = TypeVar("C", bound=Stored)
Mark = tuple[int, int, int, int]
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
    """The loaded rows of a range from `since`. With `last`, more may follow that one."""

    since: SortKey
    most: int
    ids: list[str]
    last: SortKey | None
    # Their places as they are stored, once they have been asked for.
    in_order: list[tuple[SortKey, str]] | None = None


class Chunk(Struct, Generic[T], gc=False):
    """Some rows of a range. With `go_on_from`, more may follow from there."""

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

    @property
    def content(self) -> Content[Any] | None:
        return getattr(self.event, "content", None)


class Frame(Struct, gc=False):
    """`message_id` is that of the message whose text it has, so that an erasure can find it."""

    user: str
    data: bytes
    message_id: str | None


class Session:
    # Events that have already happened, as in a migration or a recovery, are not for Kafka.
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
        # Within `together`, this says whether a read has lacked something. Outside it is None.
        self._has_lacked: bool | None = None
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
    def calendar(self) -> Calendar:
        return calendar_of(self.settings)

    @property
    def is_checked(self) -> bool:
        return self.installation is not None and self.installation.is_checked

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

    @contextmanager
    def together(self) -> Iterator[None]:
        """The reads in this block share one round trip. It must do nothing but read.

        A read of what is not loaded finds nothing, so that the block goes on to its other reads.
        The use case is then stopped at the block's end, whatever the block made of that.
        """
        if self._has_lacked is not None:
            yield
            return
        self._has_lacked = False
        try:
            yield
        finally:
            has_lacked, self._has_lacked = self._has_lacked, None
            if has_lacked:
                raise NotLoaded

    def _lack(self) -> None:
        if self._has_lacked is None:
            raise NotLoaded
        self._has_lacked = True

    def get(self, table: Table[T], row_id: str) -> T | None:
        state: T | None = self.changed[table].get(row_id)
        if state is None and (state := self.stored[table].get(row_id, _ABSENT)) is _ABSENT:
            self.wanted_rows[table].add(row_id)
            self._lack()
            return None
        return state

    def existing(self, table: Table[T], row_id: str) -> T:
        """Within `together`, a row that is not loaded yet comes as None all the same."""
        state: T | None = self.changed[table].get(row_id) or self.get(table, row_id)
        if state is None and not self._has_lacked:
            raise LookupError(f"{table.name} {row_id} is missing")
        return cast(T, state)

    def get_all(self, table: Table[T], row_ids: Iterable[str]) -> list[T]:
        """Those of the rows that exist, in the order given."""
        with self.together():
            return [row for id in row_ids if (row := self.get(table, id)) is not None]

    def prefetch(self, table: Table[Any], row_id: str) -> None:
        """Has a row come along with the next load, which saves a round trip and nothing else."""
        if row_id not in self.stored[table]:
            self.wanted_rows[table].add(row_id)

    def put(self, table: Table[T], row_id: str, state: T) -> None:
        self.set_undoably(self.changed[table], row_id, state)
        self._written[table].append(state)
        self.weight += ROW_BYTES + (state.characters if isinstance(state, Message) else 0)

    def set_undoably(self, values: dict[str, Any], key: str, value: object) -> None:
        self._undo.append((values, key, values.get(key)))
        values[key] = value

    def ask(self, lookup: Lookup, *key: str) -> list[str]:
        """The answer as of the transaction's start."""
        if (answer := self.answers.get((lookup, key))) is None:
            self.prefetch_answer(lookup, *key)
            self._lack()
        return answer or []

    def prefetch_answer(self, lookup: Lookup, *key: str) -> None:
        self.wanted_answers.add((lookup, key))

    def select(self, rows: Range[T], key: Key, count: int, since: SortKey = START) -> list[T]:
        """The first `count` rows of a range from `since`, with this transaction's changes."""
        known, most = self.selections.get((rows, key)), count
        if known is not None and known.since <= since:
            found = self._known_rows(rows, key, known, since, count)
            if len(found) == count or known.last is None:
                return found
            # This transaction has taken rows out of what was loaded, as a run of claims does. The
            # database still has those, so the read begins where it did, and goes four times as far.
            since, most = known.since, max(most, known.most * 4)
        self.prefetch_selection(rows, key, most, since)
        self._lack()
        return []

    def chunk(self, rows: Range[T], key: Key, count: int, since: SortKey = START) -> Chunk[T]:
        """Like `select`, but it gives fewer where the rows are large."""
        known = self.selections.get((rows, key))
        if known is None or since < known.since or (known.last and known.last < since):
            self.prefetch_selection(rows, key, count, since)
            self._lack()
            return Chunk([], None)
        found = self._known_rows(rows, key, known, since, count + 1)
        last = rows.sort_key_of(found[count - 1]) if len(found) > count else known.last
        return Chunk(found[:count], last and (last[0], last[1] + 1))

    def prefetch_selection(self, rows: Range[Any], key: Key, count: int, since: SortKey) -> None:
        if (wanted := self.wanted_selections.get((rows, key))) is not None:
            since, count = min(since, wanted[0]), max(count, wanted[1])
        self.wanted_selections[rows, key] = (since, count)

    def _known_rows(
        self, rows: Range[T], key: Key, known: Selection, since: SortKey, count: int
    ) -> list[T]:
        """Nothing beyond `known.last` is given, since an unloaded row may come before it.

        A run of claims asks again and again, so the time does not grow with the rows loaded.
        """
        changed, stored = self.changed[rows.table], self.stored[rows.table]
        if known.in_order is None:
            known.in_order = sorted(_places(rows, key, stored, known.ids))
        moved = _places(rows, key, changed, self._changed_into(rows, key))
        onwards = islice(known.in_order, bisect_left(known.in_order, (since,)), None)
        found = [place for place in moved if since <= place[0]]
        found += islice((place for place in onwards if place[1] not in changed), count)
        return [
            changed.get(row_id) or stored[row_id]
            for sort_key, row_id in sorted(found)[:count]
            if known.last is None or sort_key <= known.last
        ]

    def _changed_into(self, rows: Range[Any], key: Key) -> set[str]:
        """The ids of all that this transaction has moved into a range, and may have moved on."""
        written = self._written[rows.table]
        seen, members = self._joined.get(rows) or (0, defaultdict(set))
        if seen < len(written):
            for row in written[seen:]:
                members[rows.key_of(row)].add(rows.id_of(row))
            self._joined[rows] = (len(written), members)
        return members[key]

    def mark(self) -> Mark:
        return len(self._undo), len(self.entries), len(self.frames), self._arrivals

    def undo_to(self, mark: Mark) -> None:
        changes, entries, frames, self._arrivals = mark
        while len(self._undo) > changes:
            values, key, previous = self._undo.pop()
            if previous is None:
                del values[key]
            else:
                values[key] = previous
        del self.entries[entries:], self.frames[frames:]


def _places(
    rows: Range[T], key: Key, states: dict[str, T], ids: Iterable[str]
) -> list[tuple[SortKey, str]]:
    return [
        (rows.sort_key_of(row), row_id)
        for row_id in ids
        if (row := states.get(row_id)) is not None and rows.key_of(row) == key
    ]
