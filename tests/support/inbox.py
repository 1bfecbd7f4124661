import asyncio

from tests.support.waiting import eventually


class Inbox:
    """Gathers what an async iterator yields, in the background, into `received`."""

    def __init__(self, source):
        self.received = []
        self._reader = asyncio.create_task(self._read(source))

    async def _read(self, source):
        async for item in source:
            self.received.append(item)

    async def first(self, matches, description, timeout):
        __tracebackhide__ = True

        def found():
            for item in self.received:
                if matches(item):
                    return item
            if self._reader.done():
                self._reader.result()
            raise AssertionError(f"no {description} among {self.received[-20:]}")

        return await eventually(found, timeout=timeout, interval=0.01)

    async def aclose(self):
        self._reader.cancel()
        await asyncio.gather(self._reader, return_exceptions=True)


def includes(actual, expected):
    """Whether `actual` has the fields of `expected`, at any depth."""
    if isinstance(expected, dict):
        return isinstance(actual, dict) and all(
            name in actual and includes(actual[name], value) for name, value in expected.items()
        )
    return actual == expected
