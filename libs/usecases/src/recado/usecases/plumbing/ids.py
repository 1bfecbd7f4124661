"""New ids: 24 hexadecimal digits that begin with the time, which keeps index writes together."""

from random import getrandbits
from time import time


def new_id(seconds: float | None = None) -> str:
    return f"{int(seconds or time()):08x}{getrandbits(64):016x}"
