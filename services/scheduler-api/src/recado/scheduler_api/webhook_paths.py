"""The part of the OpenAPI document that describes connection-monitor's routes."""

from collections.abc import Callable
from typing import Any

from recado.contracts.gateways import Provider
from recado.gateways.events import InstanceEvents, SignedEvents
from recado.gateways.providers import DEFAULT_PROVIDER, DEFAULT_WEBHOOK_PATH, EVENTS, webhook_path

Json = dict[str, Any]
Errors = Callable[..., Json]

_ADDRESS = {"default": "http://connection-monitor", "description": "Where that service is."}
_SERVERS = [{"url": "{monitor}", "variables": {"monitor": _ADDRESS}}]
_TEXT = {"type": "string"}
_OBJECT = {"type": "object", "additionalProperties": True}
_SERVED = "Served by connection-monitor, and only while it has a secret."


def _scheme(events: type[InstanceEvents | SignedEvents]) -> Json:
    if issubclass(events, InstanceEvents):
        header, proof = events.secret_header, "The account's own webhook secret."
    else:
        header, proof = events.signature_header, "The body's HMAC under the app secret."
    return {"type": "apiKey", "in": "header", "name": header, "description": proof}


SECURITY_SCHEMES = {f"{provider}Webhook": _scheme(it) for provider, it in EVENTS.items()} | {
    f"{provider}VerifyToken": {"type": "apiKey", "in": "query", "name": it.token_parameter}
    for provider, it in EVENTS.items()
    if issubclass(it, SignedEvents)
}


def described(errors: Errors) -> Json:
    """`errors` gives the responses of some statuses."""
    default = _taking(DEFAULT_PROVIDER, "take_gateway_event", errors)
    paths: Json = {DEFAULT_WEBHOOK_PATH: {"servers": _SERVERS, "post": default}}
    gateway = {"name": "gateway", "in": "path", "required": True, "schema": _TEXT}
    for provider, events in EVENTS.items():
        methods = {"post": _taking(provider, f"take_{provider}_event", errors)}
        if issubclass(events, SignedEvents):
            methods["get"] = _handshake(provider, errors)
        shared = {"servers": _SERVERS, "parameters": [gateway]}
        paths[webhook_path(provider, "{gateway}")] = shared | methods
    return paths


def _taking(provider: Provider, name: str, errors: Errors) -> Json:
    body = _OBJECT | {"description": "As the gateway sends it. Unknown events are ignored."}
    taken = {"type": "object", "required": ["data"], "properties": {"data": _OBJECT}}
    stored = {"application/json": {"schema": taken}}
    return _operation(name) | {
        "security": [{f"{provider}Webhook": []}],
        "x-max-bytes": EVENTS[provider].most_bytes,
        "requestBody": {"required": True, "content": {"application/json": {"schema": body}}},
        "responses": {
            "200": {"description": "Stored, or ignored.", "content": stored},
            **errors(400, 401, 404, 408, 413, 503),
        },
    }


def _handshake(provider: Provider, errors: Errors) -> Json:
    challenge = {"description": "The challenge.", "content": {"text/plain": {"schema": _TEXT}}}
    return _operation(f"verify_{provider}_webhook") | {
        "security": [{f"{provider}VerifyToken": []}],
        "responses": {"200": challenge, **errors(403, 404, 503)},
    }


def _operation(name: str) -> Json:
    summary = name.replace("_", " ").title()
    return {"tags": ["Webhook"], "summary": summary, "description": _SERVED, "operationId": name}
