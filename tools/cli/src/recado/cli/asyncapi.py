"""The AsyncAPI document of the four topics and the socket, from the contracts' models."""

import inspect
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import JsonSchemaMode, models_json_schema

from recado.contracts import limits
from recado.contracts.commands import COMMANDS, CommandEnvelope, UpdateSettings
from recado.contracts.directory import TenantSettings
from recado.contracts.events import EVENTS, Envelope, SendDue
from recado.contracts.frames import (
    CLOSE_TOO_MANY,
    CLOSE_TRY_AGAIN,
    CLOSE_UNAUTHORIZED,
    FRAMES,
    Hello,
)
from recado.contracts.queue import QueueSettings

Json = dict[str, Any]
Shape = type[BaseModel]

_TEXT = {"type": "string"}
_SEQ = {"type": "integer", "minimum": 0}
_SERVERS = {
    "kafka": {
        "host": "{servers}",
        "protocol": "kafka",
        "variables": {"servers": {"description": "`RECADO_KAFKA_SERVERS`."}},
    },
    "notifier": {
        "host": "{notifier}",
        "protocol": "ws",
        "variables": {"notifier": {"description": "The notifier's host and port."}},
    },
}
_DESCRIPTIONS = {
    "commands": "Whoever may write here is trusted, so guard it with ACLs. Commands that depend "
    "on each other must share a key. A refusal is the event `CommandRejected`.",
    "events": "Keyed by the room, `<tenantId>:user:<id>`. Events come at least once, and in "
    "order for each message; drop repeats by `id`.",
    "send-due": "The dispatcher's offers to the senders, keyed by the account.",
    "dead-letters": "Commands that could not be read, with their key and value unchanged.",
    "socket": "JSON text frames for one user. Within 5 s the client sends `hello`. `seq` rises by "
    f"exactly 1. A bad or expired token closes it with {CLOSE_UNAUTHORIZED}, a client that cannot "
    f"keep up with {CLOSE_TRY_AGAIN}, one over its tenant's limit with {CLOSE_TOO_MANY}, and a "
    f"frame over {limits.CLIENT_FRAME_BYTES} bytes with 1009.",
}


class _Schemas:
    def __init__(self) -> None:
        commands = [shape for shapes in COMMANDS.values() for shape in shapes]
        read: list[Shape] = [CommandEnvelope, *commands, TenantSettings, QueueSettings, Hello]
        written: list[Shape] = [Envelope, *EVENTS.values(), SendDue, *FRAMES.values()]
        modes: list[tuple[Shape, JsonSchemaMode]] = [(shape, "validation") for shape in read]
        modes += [(shape, "serialization") for shape in written]
        refs, found = models_json_schema(modes, ref_template="#/components/schemas/{model}")
        self.ref = {shape: ref for (shape, _), ref in refs.items()}
        self.definitions: Json = found["$defs"]
        self._spell_out_settings()

    def _definition(self, shape: Shape) -> Json:
        definition: Json = self.definitions[self.ref[shape]["$ref"].rpartition("/")[2]]
        return definition

    def _spell_out_settings(self) -> None:
        """The model leaves the patch's fields open, since they depend on `account_id`."""
        for patch in (TenantSettings, QueueSettings):
            self._definition(UpdateSettings)["properties"] |= self._definition(patch)["properties"]

    def cloud_event(self, name: str, envelope: Shape, *shapes: Shape) -> Json:
        refs = [self.ref[shape] for shape in shapes]
        data = refs[0] if len(refs) == 1 else {"anyOf": refs}
        payload = {"allOf": [self.ref[envelope], _object(type={"const": name}, data=data)]}
        summary = {"summary": inspect.cleandoc(shapes[0].__doc__)} if shapes[0].__doc__ else {}
        return {**summary, "payload": payload}


def _object(**properties: Json) -> Json:
    return {"type": "object", "required": list(properties), "properties": properties}


def _server_frames(schemas: _Schemas) -> Json:
    return {
        "ready": {
            "summary": "The answer to `hello`. `seq` is the room's latest.",
            "payload": _object(event={"const": "ready"}, room=_TEXT, seq=_SEQ),
        },
        "resync": {
            "summary": "Missed frames are gone: read the state over REST. Frames follow `seq`.",
            "payload": _object(event={"const": "resync"}, seq=_SEQ),
        },
        **{
            name: {"payload": _object(event={"const": name}, seq=_SEQ, data=schemas.ref[shape])}
            for name, shape in FRAMES.items()
        },
    }


def _topic(name: str, messages: Json) -> Json:
    return {
        "address": "{prefix}" + name,
        "description": _DESCRIPTIONS[name],
        "parameters": {"prefix": {"default": "recado.", "description": "`RECADO_TOPIC_PREFIX`."}},
        "servers": [{"$ref": "#/servers/kafka"}],
        "messages": messages,
    }


def _operation(action: str, channel: str, messages: Json) -> Json:
    return {
        "action": action,
        "channel": {"$ref": f"#/channels/{channel}"},
        "messages": [{"$ref": f"#/channels/{channel}/messages/{name}"} for name in messages],
    }


def document() -> Json:
    schemas = _Schemas()
    commands = {
        name: schemas.cloud_event(name, CommandEnvelope, *shapes)
        for name, shapes in COMMANDS.items()
    }
    events = {name: schemas.cloud_event(name, Envelope, shape) for name, shape in EVENTS.items()}
    offers = {"SendDue": schemas.cloud_event("SendDue", Envelope, SendDue)}
    origin = {f"recado-{name}": _TEXT for name in ("reason", "topic", "partition", "offset")}
    dead = {"DeadLetter": {"contentType": "application/octet-stream", "headers": _object(**origin)}}
    hello, frames = {"hello": {"payload": schemas.ref[Hello]}}, _server_frames(schemas)
    topics = {"commands": commands, "events": events, "send-due": offers, "dead-letters": dead}
    return {
        "asyncapi": "3.0.0",
        "info": {
            "title": "recado",
            "version": "1",
            "description": "recado's Kafka topics, whose values are CloudEvents 1.0 in structured "
            "JSON, and its socket. `send` and `receive` are from recado's side.",
        },
        "defaultContentType": "application/json",
        "servers": _SERVERS,
        "channels": {
            **{name: _topic(name, messages) for name, messages in topics.items()},
            "socket": {
                "address": "/ws",
                "description": _DESCRIPTIONS["socket"],
                "servers": [{"$ref": "#/servers/notifier"}],
                "messages": hello | frames,
            },
        },
        "operations": {
            "takeCommands": _operation("receive", "commands", commands),
            "publishEvents": _operation("send", "events", events),
            "offerAccounts": _operation("send", "send-due", offers),
            "takeOffers": _operation("receive", "send-due", offers),
            "setCommandsAside": _operation("send", "dead-letters", dead),
            "takeHello": _operation("receive", "socket", hello),
            "sendFrames": _operation("send", "socket", frames),
        },
        "components": {"schemas": schemas.definitions},
    }
