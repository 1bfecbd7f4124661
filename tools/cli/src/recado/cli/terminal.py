"""Shows other people's text without letting it drive the terminal."""

import re

# These are the controls other than the line feed, and the marks that turn a line's direction.
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str, *, prose: bool = False) -> str:
    """Escapes control characters, line breaks, invisible characters and marks that reorder text.

    `prose` keeps the line feeds and the invisible characters, such as the joiner within an emoji.
    """
    return "".join(
        it if it.isprintable() or (prose and not _CONTROL.match(it)) else ascii(it)[1:-1]
        for it in text
    )
