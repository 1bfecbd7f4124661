from typing import Literal, NamedTuple


class Finding(NamedTuple):
    """A warning or a failure names its remedy. No finding's text holds a secret."""

    level: Literal["ok", "skip", "warn", "FAIL"]
    text: str
