"""Running totals by status, so that no answer has to count a backlog."""

from collections.abc import Iterable
from operator import sub

from msgspec import Struct
from msgspec.structs import astuple

from recado.contracts.words import Status

_SLOT: dict[Status, int] = {"pending": 0, "processing": 1, "sent": 2, "failed": 3, "cancelled": 4}


class Counts(Struct, frozen=True, array_like=True, gc=False):
    """It is stored as an array, in this order."""

    pending: int = 0
    processing: int = 0
    sent: int = 0
    failed: int = 0
    cancelled: int = 0

    @property
    def open(self) -> int:
        return self.pending + self.processing

    @property
    def total(self) -> int:
        return sum(astuple(self))

    def of(self, status: Status) -> int:
        count: int = getattr(self, status)
        return count

    def without(self, other: "Counts") -> "Counts":
        return Counts(*map(sub, astuple(self), astuple(other)))

    def moved(self, old: Status | None, new: Status | None, how_many: int = 1) -> "Counts":
        slots = list(astuple(self))
        if old is not None:
            slots[_SLOT[old]] -= how_many
        if new is not None:
            slots[_SLOT[new]] += how_many
        return Counts(*slots)


NO_COUNTS = Counts()


def total_of(parts: Iterable[Counts]) -> Counts:
    return Counts(*map(sum, zip(*map(astuple, parts), strict=True)))
