"""Reads. Each takes a snapshot of one tenant and no lock."""

from msgspec import Struct

from recado.contracts.answers import PageMeta


class Paging(Struct, frozen=True):
    page: int
    limit: int

    @property
    def span(self) -> tuple[int, int]:
        """The offset and the limit."""
        return (self.page - 1) * self.limit, self.limit

    def meta(self, total: int) -> PageMeta:
        return PageMeta(total=total, page=self.page, limit=self.limit)
