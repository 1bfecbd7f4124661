import pytest

from recado.domain.keywords import is_opt_out

KEYWORDS = ["STOP", "SAIR", "Não quero", "🛑", ""]


@pytest.mark.parametrize(
    "text", ["stop", " *Saír!!* 🙏🏽\n", "S.T.O.P", "nao  quero.", "🛑", "sair❤️"]
)
def test_a_keyword_alone_is_an_opt_out(text):
    assert is_opt_out(text, KEYWORDS)


@pytest.mark.parametrize("text", ["vou sair agora", "don't stop", "stopped", "", "👍", "?"])
def test_any_other_message_is_not(text):
    assert not is_opt_out(text, KEYWORDS)
