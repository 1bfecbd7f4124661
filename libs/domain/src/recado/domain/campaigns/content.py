"""What a new campaign says: a message or a template, either of which its rows fill."""

from recado.contracts.campaigns import CampaignOptions
from recado.contracts.limits import TEXT_CHARACTERS
from recado.domain.accounts.account import Account
from recado.domain.campaigns.placeholders import MessageText, literal_pieces
from recado.domain.contents import CampaignContent
from recado.domain.refusal import wrong_field
from recado.domain.templates.definitions import Listed
from recado.domain.templates.intake import accepted_template, check_length


def content_of(
    options: CampaignOptions, account: Account, listed: Listed | None
) -> tuple[CampaignContent, MessageText]:
    if options.template is None:
        text, is_caption = options.message or "", options.has_media
        check_length("".join(literal_pieces(text)), account, "message", is_caption=is_caption)
        most = min(TEXT_CHARACTERS, account.abilities.longest(is_caption=is_caption))
        return CampaignContent(options.name, text), MessageText(text, longest=most)
    template = accepted_template(options.template, account, listed)
    values = template.joined_values
    if "".join(literal_pieces(values)).count("\n") != values.count("\n"):
        complaint = "one value opens a {{variable}} that another closes; keep each whole."
        raise wrong_field("template", complaint, "wrongFormat")
    return CampaignContent(options.name, template=template), MessageText(values, "template")
