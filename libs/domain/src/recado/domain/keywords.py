"""Recognising a contact's wish to get no more marketing."""

from collections.abc import Iterable

from recado.domain.words import folded


def is_opt_out(text: str, keywords: Iterable[str]) -> bool:
    """True for "Sair!", but not for "vou sair agora": the message is the keyword and no more."""
    said = folded(text)
    if not said:
        # A keyword that is itself an emoji or a sign has no words to compare.
        return bool(text.strip()) and any(text.strip() == word.strip() for word in keywords)
    return any(said == folded(keyword) for keyword in keywords)
