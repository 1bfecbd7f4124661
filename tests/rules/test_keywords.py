import pytest

from recado.domain.contacts.keywords import is_opt_out

KEYWORDS = ["STOP", "SAIR", "Não quero", "🛑", ""]


@pytest.mark.parametrize(
    "text", ["stop", " *Saír!!* 🙏🏽\n", "S.T.O.P", "nao  quero.", "🛑", "sair❤️"]
)
def test_a_keyword_alone_is_an_opt_out(text):
    assert is_opt_out(text, KEYWORDS)


@pytest.mark.parametrize(
    "text",
    [
        *("Stop, thanks", "Sair por favor", "STOP STOP", "I'd like to stop, thank you"),
        *("Oi, bom dia! Eu quero sair. Obrigada", "Hola, quiero darme de baja"),
    ],
)
def test_a_keyword_with_only_courtesy_or_a_wish_around_it_is_one_too(text):
    assert is_opt_out(text, [*KEYWORDS, "BAJA"])


@pytest.mark.parametrize(
    "text",
    [
        "vou sair agora",
        "don't stop",
        "stopped",
        "",
        "👍",
        "?",
        "thanks",
        "por favor",
        "não quero sair do grupo",
        "stop by the shop, please",
        "posso sair?",
    ],
)
def test_any_other_message_is_not(text):
    assert not is_opt_out(text, KEYWORDS)
