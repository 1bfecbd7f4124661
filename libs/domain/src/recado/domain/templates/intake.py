"""What an account's gateway can take of a new message."""

from recado.contracts import templates as public
from recado.domain.accounts.account import Account
from recado.domain.refusal import wrong_field
from recado.domain.templates.definitions import Listed, checked
from recado.domain.templates.template import Template, template_of


def accepted_template(given: public.Template, account: Account, listed: Listed | None) -> Template:
    if not account.abilities.templates:
        complaint = "the account's gateway has no templates; send a text."
        raise wrong_field("template", complaint, "noTemplates")
    return _checked(given, account, listed, "template")


def accepted_fallback(
    given: public.Template | None, account: Account | None, listed: Listed | None, field: str
) -> Template | None:
    """Any account takes one, so that a caller need not know its gateway, which may also change."""
    return _checked(given, account, listed, field) if given and account else None


def check_length(
    text: str, account: Account | None, field: str, *, is_caption: bool = False
) -> None:
    if account and len(text) > (most := account.abilities.longest(is_caption=is_caption)):
        complaint = f"the account's gateway takes at most {most} characters."
        raise wrong_field(field, complaint, "tooLong", most=most)


def _checked(
    given: public.Template, account: Account, listed: Listed | None, field: str
) -> Template:
    known = listed.definitions if listed and listed.gateway == account.gateway else None
    return checked(template_of(given), known, field)
