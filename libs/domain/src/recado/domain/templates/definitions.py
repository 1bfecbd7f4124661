"""What a gateway says of its templates, and whether a caller's values fit one."""

from collections.abc import Iterable

from msgspec import Struct

from recado.contracts.templates import HeaderFormat
from recado.domain.refusal import wrong_field
from recado.domain.stored import replace
from recado.domain.templates.template import NOT_ONE_LINE, VARIABLE, Template, language_key

APPROVED = "APPROVED"


class Header(Struct, frozen=True):
    format: HeaderFormat
    text: str | None = None

    @property
    def variable(self) -> str | None:
        found = VARIABLE.search(self.text or "")
        return found[1] if found else None

    @property
    def needs_value(self) -> bool:
        return self.format != "text" or self.variable is not None


class Button(Struct, frozen=True):
    """`type` is in lower case, such as `quick_reply`, `url` or `copy_code`."""

    type: str
    text: str = ""
    needs_value: bool = False

    @property
    def takes_value(self) -> bool:
        return self.needs_value or self.type == "quick_reply"


class Definition(Struct, frozen=True):
    name: str
    language: str
    status: str
    category: str
    body: str
    header: Header | None = None
    footer: str | None = None
    buttons: tuple[Button, ...] = ()

    @property
    def variables(self) -> list[str]:
        """Numbers are in their order, and names in the order in which they first come."""
        names = list(dict.fromkeys(VARIABLE.findall(self.body)))
        return sorted(names, key=int) if all(map(str.isdecimal, names)) else names


class Definitions:
    """A gateway's templates."""

    def __init__(self, found: Iterable[Definition]) -> None:
        self._by_key = {(it.name, language_key(it.language)): it for it in found}

    def all(self) -> list[Definition]:
        return [self._by_key[key] for key in sorted(self._by_key)]

    def of(self, template: Template) -> Definition | None:
        return self._by_key.get((template.name, language_key(template.language)))


class Listed(Struct, frozen=True):
    """What one gateway listed before a transaction, in which the account may be at another."""

    gateway: str
    definitions: Definitions


def checked(template: Template, known: Definitions | None, field: str) -> Template:
    """It comes back with its body, and with its values in the form that its definition has.

    Without `known` the gateway could not be asked, and it is for the send to find a fault.
    """
    if any(map(NOT_ONE_LINE.search, template.values)):
        complaint = "a value has a line break, a tab or five spaces, which WhatsApp refuses."
        raise wrong_field(field, complaint, "notOneLine")
    if known is None:
        return template
    if (definition := known.of(template)) is None:
        languages = [it.language for it in known.all() if it.name == template.name]
        complaint = "the account has no template of this name and language."
        complaint += f" It has this one in {', '.join(languages)}." if languages else ""
        raise wrong_field(field, complaint, "unknownTemplate", languages=languages)
    if (status := definition.status) != APPROVED:
        complaint = f"it is {status}, and only an approved template can be sent."
        raise wrong_field(field, complaint, "templateNotApproved", status=status)
    return fitted(template, definition, field)


def fitted(template: Template, definition: Definition, field: str = "template") -> Template:
    """Its `buttons` then have an entry for every button, or none at all."""
    _check_header(template.header, definition.header, f"{field}.header")
    variables = definition.variables
    is_named = not all(map(str.isdecimal, variables))
    return replace(
        template,
        language=definition.language,
        parameters=_in_order(template, variables, f"{field}.parameters"),
        names=tuple(variables) if is_named else (),
        buttons=_for_every_button(template.buttons, definition.buttons, f"{field}.buttons"),
        body=definition.body,
        is_marketing=definition.category == "MARKETING",
    )


def _in_order(template: Template, variables: list[str], field: str) -> tuple[str, ...]:
    given = dict(zip(template.names or variables, template.parameters, strict=False))
    if len(template.parameters) != len(variables) or given.keys() != set(variables):
        listed = f" ({', '.join(variables)})" if variables else ""
        complaint = f"the template takes {len(variables)} value(s){listed}; give just those."
        raise wrong_field(
            field, complaint, "wrongParameters", count=len(variables), variables=variables
        )
    return tuple(given[name] for name in variables)


def _check_header(value: str | None, header: Header | None, field: str) -> None:
    if header is None or not header.needs_value:
        complaint = value and "the template has no header that takes a value; leave it out."
    elif header.format == "location":
        complaint = "the template's header is a location, which recado cannot send."
    elif header.format == "text":
        complaint = None if value else "the template's header has a variable; give its value."
    else:
        # In a campaign, a column may have the whole address.
        is_address = (value or "").lower().startswith(("https://", "http://", "{{"))
        complaint = None if is_address else f"give the public URL of the {header.format}."
    if complaint:
        raise wrong_field(field, complaint, "wrongHeader")


def _for_every_button(
    values: tuple[str | None, ...], buttons: tuple[Button, ...], field: str
) -> tuple[str | None, ...]:
    needed = sum(it.needs_value for it in buttons)
    if len(values) == needed:
        in_turn = iter(values)
        values = tuple(next(in_turn) if it.needs_value else None for it in buttons)
    fits = len(values) == len(buttons) and all(
        button.takes_value if value else not button.needs_value
        for button, value in zip(buttons, values, strict=True)
    )
    if not fits:
        complaint = f"{needed} of the template's buttons need a value; give just those, in order."
        raise wrong_field(field, complaint, "wrongButtons", count=needed)
    return values if any(values) else ()
