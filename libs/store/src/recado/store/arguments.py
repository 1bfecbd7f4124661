"""The arguments of a statement that is put together from a caller's filters."""

from typing import Any


class Arguments(list[Any]):
    def add(self, value: object) -> str:
        """Returns the mark that stands for it in the statement."""
        self.append(value)
        return f"${len(self)}"

    def tests(self, *pairs: tuple[str, object]) -> list[str]:
        """Each test whose value is not None, with that value's mark in its braces."""
        return [test.format(self.add(value)) for test, value in pairs if value is not None]
