"""A template as a message keeps it: its name, and its caller's values."""

import re
from collections.abc import Sequence

from recado.contracts import templates as public
from recado.domain.campaigns.placeholders import filled
from recado.domain.stored import Stored, replace

VARIABLE = re.compile(r"\{\{\s*(\w+)\s*\}\}")
# WhatsApp refuses a value that has any of these.
NOT_ONE_LINE = re.compile(r"[\n\r\t]| {5}")


class Template(Stored, frozen=True):
    name: str
    language: str
    parameters: tuple[str, ...] = ()
    # Where the parameters are by name, these are their names in turn.
    names: tuple[str, ...] = ()
    header: str | None = None
    buttons: tuple[str | None, ...] = ()
    # These two are from its definition, unless the gateway could not be asked for that.
    body: str | None = None
    is_marketing: bool = False

    @property
    def text(self) -> str:
        """What the contact reads, without the header and the buttons."""
        if self.body is None:
            return f"[{self.name}] {', '.join(self.parameters)}".rstrip()
        names = self.names or [str(n + 1) for n in range(len(self.parameters))]
        values = dict(zip(names, self.parameters, strict=True))
        return VARIABLE.sub(lambda found: values.get(found[1], found[0]), self.body)

    @property
    def is_plain_text(self) -> bool:
        """Whether its text alone says all that its values do."""
        return self.body is not None and self.header is None and not any(self.buttons)

    @property
    def values(self) -> list[str]:
        return [it for it in (*self.parameters, self.header, *self.buttons) if it]

    @property
    def characters(self) -> int:
        return len(self.body or "") + sum(map(len, self.values))

    @property
    def joined_values(self) -> str:
        """A campaign's list fills this as it would fill a message. No value has a line break."""
        return "\n".join(self.values)

    def for_row(self, cells: Sequence[str]) -> "Template":
        """`cells` fill the variables of `joined_values` in turn. Each is put on one line."""
        on_one_line = [" ".join(it.split()) for it in cells]
        values = iter(filled(self.joined_values, on_one_line).split("\n"))
        return replace(
            self,
            parameters=tuple(next(values) for _ in self.parameters),
            header=self.header and next(values),
            buttons=tuple(it and next(values) for it in self.buttons),
        )

    def is_named(self, name: str, language: str) -> bool:
        return (self.name, language_key(self.language)) == (name, language_key(language))

    def shown(self) -> public.Template:
        by_name = dict(zip(self.names, self.parameters, strict=False))
        # A campaign's cells may have made a value longer than a request's can be.
        return public.Template.model_construct(
            name=self.name,
            language=self.language,
            parameters=by_name or list(self.parameters),
            header=self.header,
            buttons=list(self.buttons) or None,
        )


def language_key(code: str) -> str:
    """Meta itself writes both `en_US` and `en-US`."""
    return code.replace("-", "_").lower()


def template_of(given: public.Template) -> Template:
    values = given.parameters or []
    names = tuple(values) if isinstance(values, dict) else ()
    in_order = tuple(values.values() if isinstance(values, dict) else values)
    buttons = tuple(given.buttons or ())
    return Template(given.name, given.language, in_order, names, given.header, buttons)
