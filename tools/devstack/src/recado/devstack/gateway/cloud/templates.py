"""A template, as Meta lists it."""

import re
from dataclasses import dataclass
from typing import Literal

import msgspec

from recado.devstack.gateway.world import Json

VARIABLE = re.compile(r"\{\{([a-z0-9_]+)\}\}")


class Button(msgspec.Struct):
    type: str
    url: str = ""


class Component(msgspec.Struct):
    type: Literal["HEADER", "BODY", "FOOTER", "BUTTONS"]
    format: Literal["TEXT", "IMAGE", "VIDEO", "DOCUMENT", "LOCATION"] = "TEXT"
    text: str = ""
    buttons: tuple[Button, ...] = ()


def variables(text: str) -> list[str]:
    """Each variable once. Positional ones are in the order of their numbers."""
    names = list(dict.fromkeys(VARIABLE.findall(text)))
    return sorted(names, key=int) if all(name.isdigit() for name in names) else names


@dataclass
class Template:
    id: str
    name: str
    language: str
    category: str
    status: str
    components: list[Json]

    def __post_init__(self) -> None:
        self.parts = {it.type: it for it in msgspec.convert(self.components, list[Component])}
        if "BODY" not in self.parts or not self.parts["BODY"].text:
            raise ValueError("A template needs a `BODY` with a `text`.")
        names = [name for part in self.parts.values() for name in variables(part.text)]
        self.is_named = not all(name.isdigit() for name in names)

    def row(self) -> Json:
        return {
            "name": self.name,
            "parameter_format": "NAMED" if self.is_named else "POSITIONAL",
            "components": self.components,
            "language": self.language,
            "status": self.status,
            "category": self.category,
            "id": self.id,
        }
