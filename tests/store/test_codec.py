"""What one release stores, the one before it and the one after it can read."""

import json
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Literal

import msgspec
import pytest
from msgspec import inspect
from msgspec.structs import replace
from pydantic import BaseModel

from recado.contracts import events as public
from recado.domain import contents
from recado.domain import events as ev
from recado.domain.recovery.recovery import Bookmark, Recovery
from recado.domain.stored import ONLY_SHOWN, Stored
from recado.store import log, tables
from recado.store.codec import Codec, Unreadable

NOW = datetime(2030, 1, 1, tzinfo=UTC)
SHAPES = Path(__file__).with_name("stored_shapes.json")
both_encodings = pytest.mark.parametrize("binary", [False, True])


class Line(Stored, frozen=True):
    at: datetime


class Queue(Stored, frozen=True):
    name: str
    lines: dict[str, Line]
    state: Literal["open", "closed"] = "open"
    why: Annotated[Literal["asked"] | None, ONLY_SHOWN] = None


class LaterLine(Line, frozen=True):
    weight: int = 0


class LaterQueue(Stored, frozen=True):
    name: str
    lines: dict[str, LaterLine]
    state: Literal["open", "closed", "recovering"] = "open"
    why: Literal["asked", "supervisor"] | None = None
    since: datetime | None = None


@both_encodings
def test_fields_of_a_later_release_survive_a_change_by_this_one(binary):
    ours, theirs = Codec(Queue, binary=binary), Codec(LaterQueue, binary=binary)
    written = LaterQueue("a", {"x": LaterLine(NOW, 3)}, why="supervisor", since=NOW)

    data = theirs.encode(written)
    for name in ("b", "c"):
        read = ours.decode(data)
        assert (read.why, read.lines["x"].at) == (None, NOW)
        data = ours.encode(replace(read, name=name))

    assert theirs.decode(data) == replace(written, name="c")


@both_encodings
def test_a_new_word_that_decides_something_is_never_guessed_at(binary):
    data = Codec(LaterQueue, binary=binary).encode(LaterQueue("a", {}, "recovering"))
    with pytest.raises(Unreadable, match="recovering"):
        Codec(Queue, binary=binary).decode(data)


@both_encodings
def test_upcasters_run_in_turn_from_the_version_that_was_stored(binary):
    steps = [lambda it, mark=mark: it | {"name": it["name"] + mark} for mark in "23"]
    first, second, third = (Codec(Queue, binary=binary, upcasters=steps[:n]) for n in range(3))
    queue = Queue("v", {"x": Line(NOW)})

    names = [third.decode(it.encode(queue)).name for it in (first, second, third)]

    assert names == ["v23", "v3", "v"]
    with pytest.raises(Unreadable, match="version 3 of Queue"):
        second.decode(third.encode(queue))


def test_a_text_that_has_the_name_of_the_unknown_fields_is_only_a_text():
    queue = Queue('"_unknown":{"state":"closed"}', {})
    assert Codec(Queue).decode(Codec(Queue).encode(queue)) == queue


def test_each_stored_event_has_a_public_one_of_its_name():
    shapes = [it for it in vars(ev).values() if isinstance(it, type) and issubclass(it, ev.Event)]
    assert {it.__name__ for it in shapes if not it.__subclasses__()} == public.EVENTS.keys()


def fields_by_shape():
    """Of each struct that is stored: its fields' stored names, each with its default."""
    found = {}

    def visit(kind):
        if isinstance(kind, inspect.CustomType):
            assert not issubclass(kind.cls, BaseModel), "A public model is never stored."
        if isinstance(kind, inspect.StructType):
            found[kind.cls.__name__] = {it.encode_name: default_of(it) for it in kind.fields}
        for name in kind.__struct_fields__:
            inner = getattr(kind, name)
            for it in inner if isinstance(inner, tuple) else (inner,):
                if isinstance(it, inspect.Type | inspect.Field):
                    visit(it)

    def default_of(field):
        default = field.default if field.default_factory is msgspec.NODEFAULT else {}
        return "required" if field.required else json.loads(msgspec.json.encode(default))

    rows = [it.codec.shape for it in vars(tables).values() if isinstance(it, tables.Table)]
    personal = [it for name, it in vars(contents).items() if name.endswith("Content")]
    for shape in (*rows, *log.EVENTS.values(), *personal, Bookmark, Recovery):
        visit(inspect.type_info(shape))
    return found


def test_no_stored_field_changes_its_name_or_its_default():
    """Adding a field with a default is safe: add it to the file too. All else needs an upcaster."""
    assert fields_by_shape() == json.loads(SHAPES.read_text())
