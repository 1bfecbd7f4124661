"""The base of every shape that Postgres keeps. None of them is a shape of the public contract."""

from typing import TYPE_CHECKING, Any

from msgspec import Meta, Struct, field

# mypy checks the names and types of the changed fields only for the standard library's `replace`.
if TYPE_CHECKING:
    from dataclasses import replace as replace
else:
    from msgspec.structs import replace as replace

# Marks an optional field that only tells people why. A word there that a later release added
# reads as None, where any other unknown word stops this release from touching the row.
ONLY_SHOWN = Meta(extra={"only_shown": True})
UNKNOWN = "_unknown"


class Stored(
    Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True, gc=False
):
    """`unknown` has the fields that a later release wrote, so that `replace` carries them along.

    A value that equals its default is not stored, so changing a default changes stored rows.
    """

    unknown: dict[str, Any] | None = field(default=None, name=UNKNOWN)
