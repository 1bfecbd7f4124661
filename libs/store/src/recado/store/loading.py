"""Loads everything that a batch's sessions lack, in one statement."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import count
from typing import Any

from recado.domain.directory import Tenant
from recado.store import keys
from recado.store.columns import pack, unpacking
from recado.store.database import Connection
from recado.store.questions import Question, Scope
from recado.store.session import START, Selection, Session
from recado.store.tables import TENANTS, Table

Asked = tuple[Session, str, Any, int]


NO_LIMIT = 1 << 62


class TooHeavy(Exception):
    """The work is too much for one transaction. Each session's `weight` says whose it is."""


async def load(connection: Connection, sessions: Sequence[Session], room: int = NO_LIMIT) -> None:
    """Raises `TooHeavy`, having read only their sizes, if the rows come to over `room` bytes."""
    rows: defaultdict[Table[Any], dict[str, tuple[Session, str]]] = defaultdict(dict)
    asked: defaultdict[Question, list[Asked]] = defaultdict(list)
    for session in sessions:
        for table, row_ids in session.wanted_rows.items():
            stored, wanted, prefix = session.stored[table], rows[table], session.prefix
            for row_id in row_ids:
                stored.setdefault(row_id, None)
                wanted[prefix + row_id] = (session, row_id)
        for (scope, key), (since, most) in session.wanted_selections.items():
            asked[scope].append((session, key, since, most))
        for question, value in session.wanted_answers:
            asked[question].append((session, value, START, 0))
        session.wanted_rows.clear()
        session.wanted_selections.clear()
        session.wanted_answers.clear()

    tables = sorted(rows, key=lambda table: table.name)
    questions = sorted(asked, key=lambda question: question.sql)
    arguments: list[Any] = [room]
    for table in tables:
        arguments.append(
            [*rows[table], keys.INSTALLATION] if table is TENANTS else list(rows[table])
        )
    for question in questions:
        arguments += _arguments(question, asked[question])
    records = await connection.fetch(_statement(tuple(tables), tuple(questions)), *arguments)

    for part, key, number, size, _, _ in records:
        if number is not None:
            asked[questions[part]][number - 1][0].weight += size or 0
        elif key != keys.INSTALLATION:
            rows[tables[part]][key][0].weight += size
    if records and records[0]["is_too_much"]:
        raise TooHeavy

    installation = Tenant()
    texts: list[list[list[str]]] = [[[] for _ in asked[question]] for question in questions]
    for part, key, number, _, _, text in records:
        if number is not None:
            texts[part][number - 1].append(text)
        elif key == keys.INSTALLATION:
            installation = TENANTS.decode(text)
        else:
            table = tables[part]
            session, row_id = rows[table][key]
            session.stored[table][row_id] = table.decode(text)
    for question, answers in zip(questions, texts, strict=True):
        _hand_out(question, zip(asked[question], answers, strict=True))
    for session in sessions:
        session.installation = session.installation or installation


def _arguments(question: Question, asked: list[Asked]) -> list[str]:
    scoped = isinstance(question, Scope)
    return pack(
        (session.prefix + value if scoped else value, since[0], since[1], most)
        for session, value, since, most in asked
    )


def _hand_out(question: Question, answers: Iterable[tuple[Asked, list[str]]]) -> None:
    for (session, value, since, most), texts in answers:
        if not isinstance(question, Scope):
            session.answers[question, value] = texts
            continue
        found = {
            question.id_of(row): row for row in map(question.table.decode, filter(None, texts))
        }
        session.stored[question.table] |= found
        more_follow = len(texts) == most or len(found) < len(texts)
        last = max(map(question.place_of, found.values())) if more_follow else None
        session.selections[question, value] = Selection(since, most, list(found), last)


@cache
def _statement(tables: tuple[Table[Any], ...], questions: tuple[Question, ...]) -> str:
    parameters = (f"${n}" for n in count(2))
    parts = [
        f"SELECT {part}, key, NULL::bigint, state FROM {table.name}"
        f" WHERE key = ANY({next(parameters)}::text[])"
        for part, table in enumerate(tables)
    ]
    parts += [
        f"""
        SELECT {part}, NULL::text, q.n, found.text FROM (
            SELECT value, at::timestamptz, number::bigint, most::int, n
            FROM ROWS FROM ({unpacking(parameters, 4)})
                WITH ORDINALITY asked(value, at, number, most, n) OFFSET 0
        ) q, LATERAL ({question.sql} OFFSET 0) found(text)
        """
        for part, question in enumerate(questions)
    ]
    # Postgres knows the size of a large value without reading it.
    return f"""
        SELECT part, key, n, size, total > $1 AS is_too_much, CASE WHEN total <= $1 THEN text END
        FROM (
            SELECT *, octet_length(text) AS size, sum(octet_length(text)) OVER () AS total
            FROM ({" UNION ALL ".join(parts)}) wanted(part, key, n, text)
        ) sized
    """
