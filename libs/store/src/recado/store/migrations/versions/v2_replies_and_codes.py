"""Replies' times, fetched media, failure codes and more opt-out words."""

from alembic import op
from sqlalchemy import text

from recado.domain.numbers import contact_of

revision = "2"
down_revision = "1"

KEY = 'text COLLATE "C"'
SCHEMA = f"""
ALTER TABLE message ADD COLUMN series_key {KEY};
CREATE INDEX message_series ON message (series_key, sort_at, arrival) WHERE series_key IS NOT NULL;
CREATE TABLE reply (key {KEY} PRIMARY KEY, state text NOT NULL);
CREATE TABLE download (
    key {KEY} PRIMARY KEY, state text NOT NULL, group_key {KEY}, keep_until timestamptz NOT NULL,
    sha256 text, content bytea
);
ALTER TABLE download ALTER content SET STORAGE EXTERNAL;
CREATE INDEX download_expiry ON download (keep_until)
"""

# Format 1 has only a sentence for a failure. These are their beginnings; the first match wins.
CODE_OF_SENTENCE = [
    ("The number is not on WhatsApp", "not_on_whatsapp"),
    ("The phone is not connected|WhatsApp is disconnected", "disconnected"),
    ("The gateway has no instance", "instance_not_found"),
    ("The gateway refuses recado", "key_refused"),
    ("No gateway answers", "not_a_gateway"),
    ("The gateway's licence", "unlicensed"),
    ("The gateway cannot be reached", "gateway_unreachable"),
    ("The gateway refused|The message |WhatsApp refused", "refused"),
    ("Its file is no longer kept", "media_unavailable"),
    ("Not sent", "not_called"),
    ("The gateway is taking|The gateway could not|The upload", "gateway_error"),
]
WITHDRAWN_CODE = '"webhookNotConfigured",'
# Format 1 stores the default words with every tenant, so the same list counts as never set.
OLD_WORDS = '"optOutKeywords":["STOP","SAIR","PARAR","BAJA"'
NEW_WORDS = OLD_WORDS + ',"PARE","CANCELAR","DESCADASTRAR","UNSUBSCRIBE"'


def upgrade() -> None:
    for statement in SCHEMA.split(";"):
        op.get_bind().exec_driver_sql(statement)
    _give_failures_codes()
    _replace_withdrawn_code()
    _run(
        "UPDATE tenant SET state = replace(state, :old, :new)",
        old=OLD_WORDS + "]",
        new=NEW_WORDS + "]",
    )
    _widen_cancellations_under_way()
    _rekey_aliases()


def _give_failures_codes() -> None:
    """A quotation mark inside a user's text is escaped, so no pattern here can match there."""
    events, values = "convert_from(events, 'UTF8')", {}
    for n, (beginning, code) in enumerate(CODE_OF_SENTENCE):
        events = f"regexp_replace({events}, :pattern{n}, :with{n}, 'g')"
        values[f"pattern{n}"] = f'("error":"(?:{beginning})[^"]*"),"retryAt"'
        values[f"with{n}"] = rf'\1,"errorCode":"{code}","retryAt"'
    _run(
        f"""
        UPDATE log SET events = convert_to({events}, 'UTF8')
        WHERE position('"type":"SendFailed"' IN events) > 0
        """,
        **values,
    )


def _replace_withdrawn_code() -> None:
    old, new = WITHDRAWN_CODE + '"detail":"Cancelling', '"invalidRequest","detail":"Cancelling'
    for table, column in (("log", "events"), ("frame", "frames")):
        _run(
            f"""
            UPDATE {table}
            SET {column} = convert_to(replace(convert_from({column}, 'UTF8'), :old, :new), 'UTF8')
            WHERE position(convert_to(:old, 'UTF8') IN {column}) > 0
            """,
            old=old,
            new=new,
        )
    _run(
        "UPDATE answer SET state = replace(state, :old, :new) WHERE strpos(state, :old) > 0",
        old=f'"refusal":[{WITHDRAWN_CODE}',
        new='"refusal":["invalidRequest",',
    )


def _widen_cancellations_under_way() -> None:
    """Follow-ups now have lines of their own, which a deleted account's cancellation must cover."""
    _run(
        "UPDATE tenant SET state = regexp_replace(state, :scan, :scans, 'g')",
        scan=r'\["line","((?:[^"\\]|\\.)*)/chat\+retry",',
        scans=r'["line","\1/chat+followup",null],["line","\1/chat+followup+retry",null],\&',
    )


def _rekey_aliases() -> None:
    """A number from before its country renumbered is now one contact with its present form."""
    moved = []
    for (key,) in op.get_bind().execute(text("SELECT key FROM contact_alias")):
        tenant, _, contact = key.partition("/")
        if contact_of(contact) != contact:
            moved.append((key, f"{tenant}/{contact_of(contact)}"))
    for old, new in moved:
        _run(
            """
            WITH gone AS (DELETE FROM contact_alias WHERE key = :old RETURNING state)
            INSERT INTO contact_alias SELECT :new, state FROM gone ON CONFLICT DO NOTHING
            """,
            old=old,
            new=new,
        )


def _run(sql: str, **values: str) -> None:
    op.get_bind().execute(text(sql), values)
