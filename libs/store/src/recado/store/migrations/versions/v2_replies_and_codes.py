"""Replies' times, fetched media, failure codes, more opt-out words, and what tenants use."""

from alembic import op
from sqlalchemy import text

from recado.domain.numbers import contact_of

revision = "2"
down_revision = "1"

KEY = 'text COLLATE "C"'
PART = 384 * 1024
BUSY = "WITH (fillfactor = 70, autovacuum_vacuum_scale_factor = 0.05)"
SCHEMA = f"""
ALTER TABLE message ADD COLUMN series_key {KEY};
CREATE INDEX message_series ON message (series_key, sort_at, arrival) WHERE series_key IS NOT NULL;
CREATE TABLE reply (key {KEY} PRIMARY KEY, state text NOT NULL);
CREATE TABLE download (
    key {KEY} PRIMARY KEY, state text NOT NULL, group_key {KEY}, keep_until timestamptz NOT NULL,
    sha256 text, size bigint NOT NULL DEFAULT 0
);
CREATE INDEX download_expiry ON download (keep_until);

CREATE TABLE file_part (key {KEY}, number int, content bytea NOT NULL, PRIMARY KEY (key, number));
ALTER TABLE file_part ALTER content SET STORAGE EXTERNAL;
INSERT INTO file_part
    SELECT key, number, substring(content FROM number * {PART} + 1 FOR {PART})
    FROM upload, generate_series(0, (octet_length(content) - 1) / {PART}) number;
ALTER TABLE upload ALTER content TYPE bigint USING octet_length(content);
ALTER TABLE upload RENAME content TO size;

CREATE TABLE campaign_line (
    key {KEY} PRIMARY KEY, state text NOT NULL,
    summary_key {KEY}, first timestamptz NOT NULL, arrival bigint NOT NULL
) {BUSY};
CREATE INDEX campaign_line_summary ON campaign_line (summary_key, first, arrival)
    WHERE summary_key IS NOT NULL;
ALTER TABLE campaign ADD COLUMN open_key {KEY};
CREATE INDEX campaign_open ON campaign (open_key) WHERE open_key IS NOT NULL;

CREATE TABLE text_taken (key {KEY} PRIMARY KEY, state text NOT NULL) {BUSY};
CREATE TABLE media_total (key {KEY} PRIMARY KEY, bytes bigint NOT NULL) {BUSY};
INSERT INTO media_total
    SELECT split_part(key, '/', 1) || '/', sum(size) FROM upload GROUP BY 1;
CREATE TABLE tenant_progress (key {KEY} PRIMARY KEY, applied bigint NOT NULL);

DROP INDEX message_post_timer;
CREATE INDEX message_timer_of_tenant
    ON message (split_part(key, '/', 1), (line_key IS NULL), timer_at, arrival)
    WHERE timer_at IS NOT NULL;
CREATE INDEX frame_age ON frame (at)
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
    _mark_campaigns_of_follow_ups()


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


def _mark_campaigns_of_follow_ups() -> None:
    """Format 1 says that only on a campaign's rows, and its line must know from the start."""
    _run(
        """
        WITH marked AS (
            SELECT campaign.state::json ->> 'id' AS id
            FROM campaign WHERE strpos((
                SELECT state FROM message WHERE group_key
                    = split_part(campaign.key, '/', 1) || '/c/' || (campaign.state::json ->> 'id')
                LIMIT 1
            ), :on_row) > 0
        ),
        accepted AS MATERIALIZED (
            SELECT position, substring(convert_from(events, 'UTF8') FROM :beginning) AS id
            FROM log WHERE position('"type":"CampaignAccepted"' IN events) > 0
        )
        UPDATE log SET events
            = convert_to(regexp_replace(convert_from(events, 'UTF8'), :beginning, :marked), 'UTF8')
        FROM accepted JOIN marked USING (id) WHERE log.position = accepted.position
        """,
        on_row='"cancel_on_reply":true',
        beginning='"campaignId":"([0-9a-f]+)","name":',
        marked=r'"campaignId":"\1","cancelOnReply":true,"name":',
    )


def _run(sql: str, **values: str) -> None:
    op.get_bind().execute(text(sql), values)
