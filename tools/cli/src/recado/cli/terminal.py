"""Shows other people's text without letting it drive the terminal."""


def printable(text: str) -> str:
    """Escapes control characters, line breaks and marks that reorder text."""
    return "".join(it if it.isprintable() else ascii(it)[1:-1] for it in text)
