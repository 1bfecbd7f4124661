"""Lets aiokafka read a record whose header name is not UTF-8, as Kafka's own client does.

Brokers accept such a record, and aiokafka can neither parse nor skip it: one careless producer
would stop every tenant's commands.

This reaches into aiokafka, because it has no option or hook for headers.
Seeking past the record does not help: a batch is always parsed from its start, so the records
after it in the batch would be lost too.
"""

from collections.abc import Iterator
from typing import Any

from aiokafka.consumer import fetcher
from aiokafka.record.default_records import _DefaultRecordBatchPy
from aiokafka.record.memory_records import _MemoryRecordsPy


def tolerate_any_header_name() -> None:
    fetcher.MemoryRecords = _Batches


class _Batches(_MemoryRecordsPy):  # type: ignore[misc]
    def next_batch(self) -> "_Batch":
        raw = self._next_slice
        return _Batch(super().next_batch(), raw)


class _Batch:
    def __init__(self, parsed: Any, raw: memoryview) -> None:
        self._parsed = parsed
        self._raw = raw

    def __getattr__(self, name: str) -> Any:
        return getattr(self._parsed, name)

    def __next__(self) -> Any:
        return next(self._parsed)

    def __iter__(self) -> Iterator[Any]:
        try:
            yield from self._parsed
        except UnicodeDecodeError:
            # The Python parser reads the batch again, and the fetcher skips the offsets it has had.
            again = iter(_DefaultRecordBatchPy(self._raw))
            again._buffer = _Lenient(again._buffer)
            yield from again


class _Lenient(bytes):
    """Bytes whose slices decode without error. The parser decodes only the headers' names."""

    def __getitem__(self, where: Any) -> Any:
        found = super().__getitem__(where)
        return _Lenient(found) if isinstance(where, slice) else found

    def decode(self, encoding: str = "utf-8", errors: str = "replace") -> str:
        return super().decode(encoding, errors)
