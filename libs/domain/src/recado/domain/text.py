"""Comparing words as people type them."""

import unicodedata


def words_of(text: str) -> list[str]:
    """The words of `text`, without case, accents, punctuation or emoji."""
    # Symbols go first: decomposing would spell some of them, such as the trade mark, in letters.
    spaced = "".join(" " if unicodedata.category(c)[0] in "PSZ" else c for c in text)
    letters = unicodedata.normalize("NFKD", spaced).casefold()
    return "".join(c for c in letters if c.isalnum() or c.isspace()).split()


def folded(text: str) -> str:
    """Equal for "First name", "first_name" and "FirstName"."""
    return "".join(words_of(text))
