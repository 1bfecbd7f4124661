"""Makes the OpenAPI document's request schemas fit for code generators.

A generator demands a field that has a `default`, or fills it in. In a PATCH, that overwrites a
setting. So a request's schema gives its defaults in words, and shares no schema with an answer.
"""

import json
from collections.abc import Iterator
from copy import deepcopy
from typing import Any

Json = dict[str, Any]


def separate_requests_from_answers(document: Json) -> None:
    schemas = document["components"]["schemas"]
    operations = [it for methods in document["paths"].values() for it in methods.values()]
    bodies = [it.get("requestBody") for it in operations]
    answered = _names_in([it["responses"] for it in operations], schemas)
    shared = _names_in(bodies, schemas) & answered
    schemas |= {f"{name}-Input": deepcopy(schemas[name]) for name in shared}
    for reference in _references(bodies, schemas):
        if _name(reference) in shared:
            reference["$ref"] += "-Input"

    for name in _names_in(bodies, schemas):
        _put_defaults_in_words(schemas[name])
        # What a request may leave out, the answer of the same shape always has.
        plain = name.removesuffix("-Input")
        for twin in {plain, f"{plain}-Output"} & answered:
            schemas[twin]["required"] = list(schemas[twin]["properties"])
    document["components"]["schemas"] = dict(sorted(schemas.items()))


def _put_defaults_in_words(schema: Json) -> None:
    for field in schema["properties"].values():
        if "default" in field:
            words = f"Default: `{json.dumps(field.pop('default'))}`."
            field["description"] = f"{field.get('description', '')} {words}".lstrip()


def _name(reference: Json) -> str:
    return str(reference["$ref"]).removeprefix("#/components/schemas/")


def _names_in(part: object, schemas: Json) -> set[str]:
    return {_name(it) for it in _references(part, schemas)}


def _references(part: object, schemas: Json) -> Iterator[Json]:
    """Each reference to a schema, at any depth. It is followed after the caller has changed it."""
    unread, followed = [part], set()
    while unread:
        node = unread.pop()
        if isinstance(node, list):
            unread += node
        elif isinstance(node, dict):
            unread += node.values()
            if "$ref" in node and _name(node) in schemas:
                yield node
                if (name := _name(node)) not in followed:
                    followed.add(name)
                    unread.append(schemas[name])
