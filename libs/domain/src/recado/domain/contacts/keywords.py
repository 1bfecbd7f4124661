"""Recognising a contact's wish to get no more marketing."""

from collections.abc import Iterable

from recado.domain.text import folded, words_of

_MOST_WORDS = 40
_LONGEST_TEXT = 1000
# What may stand around a keyword without changing its meaning, in English, Portuguese and Spanish.
_COURTESY_AND_WISH = """
    hi, hello, hey, good morning, good afternoon, good evening, ok, okay, please, pls, plz, kindly,
    thanks, thank you, thx, many thanks, i want to, want to, i wanna, i would like to, i'd like to,
    i wish to, me,
    oi, olá, bom dia, boa tarde, boa noite, por favor, favor, pf, pfv, pfvr, por gentileza, obg,
    obrigado, obrigada, muito obrigado, muito obrigada, grato, grata, valeu, quero, eu quero,
    queria, desejo, gostaria de, eu gostaria de, pode, podem,
    hola, buen día, buenos días, buenas, buenas tardes, buenas noches, porfa, gracias,
    muchas gracias, quiero, yo quiero, quisiera, deseo, solicito, la, darme de, dar de
"""
_FILLERS = frozenset(map(folded, _COURTESY_AND_WISH.split(",")))


def is_opt_out(text: str, keywords: Iterable[str]) -> bool:
    """True for "Sair!" and "Stop, thanks", but not for "vou sair agora"."""
    text = text.strip()
    words = words_of(text) if len(text) <= _LONGEST_TEXT else None
    if not words:
        # A keyword that is itself an emoji or a sign has no words to compare.
        return bool(text) and any(text == word.strip() for word in keywords)
    if len(words) > _MOST_WORDS:
        return False
    wanted = set(map(folded, keywords))
    # For each count of words that is all keywords and fillers: whether a keyword is among them.
    has_keyword = {0: False}
    for stop in range(1, len(words) + 1):
        for start, seen in list(has_keyword.items()):
            phrase = "".join(words[start:stop])
            if phrase in wanted or phrase in _FILLERS:
                has_keyword[stop] = has_keyword.get(stop, False) or seen or phrase in wanted
    return has_keyword.get(len(words), False)
