"""Who asks for something."""

from msgspec import Struct


class Actor(Struct, frozen=True, gc=False):
    """`supervises` is the one exception to privacy within a tenant."""

    user: str
    supervises: bool = False
