"""Asks the gateway something about one instance."""

from functools import lru_cache
from typing import Any
from urllib.parse import quote

import msgspec

from recado.domain.gateway import GatewayFailed
from recado.gateways import loose_json
from recado.gateways.transport import Answer, NoAnswer, Transport

QUERY_SECONDS = 10.0
# The gateway's other kinds of instance answer 201 to messages that fail at Meta or go nowhere.
SUPPORTED_INTEGRATION = "WHATSAPP-BAILEYS"


@lru_cache(maxsize=65_536)
def path_of(route: str, instance: str) -> str:
    return f"{route}/{quote(instance, safe='')}"


def instances_path(named: str | None) -> str:
    """Only this route checks the key before the instance."""
    query = "" if named is None else f"?instanceName={quote(named, safe='')}"
    return f"instance/fetchInstances{query}"


async def ask(transport: Transport, path: str, json: Any = None) -> tuple[Any, Answer]:
    """The parsed answer, and the raw one. With `json` it is a POST. Raises `GatewayFailed`."""
    method, body = ("GET", None) if json is None else ("POST", msgspec.json.encode(json))
    try:
        answer = await transport.call(method, path, QUERY_SECONDS, body)
    except NoAnswer as error:
        raise GatewayFailed("no answer") from error
    if answer.status not in (200, 201):
        raise GatewayFailed(f"HTTP {answer.status}")
    try:
        return loose_json.parse(answer.body), answer
    except ValueError:
        raise GatewayFailed("the answer is not JSON") from None
