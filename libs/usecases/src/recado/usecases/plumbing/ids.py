"""New ids: 24 hexadecimal digits that begin with the time, which keeps index writes together."""

from random import getrandbits
from time import time


def new_id() -> str:
    return f"{int(time()):08x}{getrandbits(64):016x}"
