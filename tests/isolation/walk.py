"""Calls every route that the served OpenAPI document lists, so a new route needs no new test."""

import re
from dataclasses import dataclass
from itertools import product
from urllib.parse import quote

from tests.support.cloud import template
from tests.support.files import OGG, encoded
from tests.support.tenant import in_seconds

TICKET, ACCOUNT, NUMBER = "ticket", "main", "5511977770001"

FILTERS = ("ticket_id", "author_id", "campaign_id", "reference")


@dataclass(frozen=True)
class Route:
    method: str
    path: str
    permissions: tuple[str, ...]
    any_permission: tuple[str, ...]
    takes_account: bool
    fields: tuple[str, ...] | None
    takes_file: bool
    receiver_url: str

    def __str__(self):
        return f"{self.method} {self.path}"

    def variants(self, ids):
        """Each of the ids in the path, with and without the account in the query."""
        paths = {re.sub(r"{\w+}", quote(id, safe=""), self.path) for id in ids}
        queries = ["", f"?account_id={ACCOUNT}"] if self.takes_account else [""]
        if self.path == "/messages":
            queries += [f"?{name}={quote(id, safe='')}" for name in FILTERS for id in ids]
            queries += [f"?number={NUMBER}"]
        elif self.path == "/whatsapp/accounts":
            queries += ["?all=true"]
        return [path + query for path, query in product(sorted(paths), queries)]

    async def call(self, client, target, instance="unused", **options):
        body = None
        if self.takes_file:
            options["files"] = {"file": ("intruding.ogg", OGG, "audio/ogg")}
        if self.fields is not None:
            values = field_values(instance) | {"url": self.receiver_url}
            if "message" not in self.fields:
                values["template"] = template()
            body = {name: it for name, it in values.items() if name in self.fields}
        return await client.request(self.method, target, json=body, **options)


def field_values(instance):
    """A route's body is made of those that its schema has."""
    return {
        **dict.fromkeys(("body", "message", "name", "username", "contactId"), "intruding"),
        **dict.fromkeys(("media", "audio"), encoded(OGG)),
        **dict.fromkeys(("scheduledAt", "send_at"), in_seconds(7200)),
        "ticketId": TICKET,
        "accountId": ACCOUNT,
        "number": NUMBER,
        "recipients": [{"number": NUMBER}],
        "media_type": "image",
        "instance": instance,
        "ownerUserId": "intruder",
        "whatsapp_delay_max": 77,
        "optOutKeywords": ["intruding"],
        "include_unconfirmed": True,
        # No test makes this event, so an endpoint that a walk leaves behind is never called.
        "events": ["TenantErased"],
    }


def routes_of(document, receiver_url):
    """Reads first and deletions last, so that a walk keeps its own data for as long as it can."""

    def bodies_of(operation):
        return operation.get("requestBody", {}).get("content", {})

    def fields_of(operation):
        if "application/json" not in bodies_of(operation):
            return None
        schema = bodies_of(operation)["application/json"]["schema"]
        schema = schema.get("anyOf", [schema])[0]
        if "$ref" in schema:
            schema = document["components"]["schemas"][schema["$ref"].rpartition("/")[2]]
        return tuple(schema["properties"])

    def permissions_of(operation):
        needed = operation.get("x-permission") or []
        return (needed,) if isinstance(needed, str) else tuple(needed)

    routes = [
        Route(
            method.upper(),
            path.removeprefix("/api/v1"),
            permissions_of(operation),
            tuple(operation.get("x-any-permission", ())),
            any(it["name"] == "account_id" for it in operation.get("parameters", ())),
            fields_of(operation),
            list(bodies_of(operation)) == ["multipart/form-data"],
            receiver_url,
        )
        for path, methods in document["paths"].items()
        if "servers" not in methods  # Another service's.
        for method, operation in methods.items()
    ]
    return sorted(routes, key=lambda it: ["GET", "POST", "PATCH", "PUT", "DELETE"].index(it.method))
