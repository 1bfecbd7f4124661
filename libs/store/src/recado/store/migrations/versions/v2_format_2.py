"""Format 2: sets the tables of format 1 aside, and makes the new ones beside them, empty.

`from_format_1` then fills them, in steps. From the moment that this commits, every statement of
the first release names a sequence, a table or a column that is gone, so it can do nothing more.
"""

from secrets import token_bytes

from alembic import op
from sqlalchemy import text

revision = "2"
down_revision = "1"

FORMAT_1_TABLES = (
    *("log", "outbox", "message", "account", "binding", "campaign", "tally", "ticket_message"),
    *("opt_out", "notification", "tenant", "app_user", "ticket", "contact_alias", "answer"),
    *("notification_read", "upload", "frame"),
)
# Every writer draws a position before it touches a table, so the sequence is taken first.
SET_ASIDE = f"""
ALTER SEQUENCE log_position RENAME TO next_position;
DROP VIEW event;
{";".join(f"ALTER TABLE {name} RENAME TO v1_{name}" for name in FORMAT_1_TABLES)};
ALTER TABLE command_progress RENAME TO partition_progress;
ALTER TABLE periodic_task RENAME TO task_run;
ALTER TABLE v1_campaign ADD COLUMN content bigint NOT NULL DEFAULT nextval('next_position') << 20
"""
OLD_INDEXES = """
    SELECT indexrelid::regclass::text, relname FROM pg_index JOIN pg_class ON oid = indexrelid
    WHERE indrelid = ANY(CAST(:tables AS text[])::regclass[])
"""

ID = 'text COLLATE "C"'
ROW = f"tenant {ID}, id {ID}, state bytea NOT NULL, PRIMARY KEY (tenant, id)"
# `store/lookups.py` says why the lists' indexes have this collation.
LISTED = 'tenant COLLATE "POSIX"'
# Rows that every send rewrites: leave room beside them, and vacuum early.
BUSY = "WITH (fillfactor = 70, autovacuum_vacuum_scale_factor = 0.05)"
# Rows that come and go all the time, so that their space is used again soon.
PASSING = "WITH (autovacuum_vacuum_scale_factor = 0.05)"

# An index that begins with the tenant is partial, so that only its own queries can choose it.
SCHEMA = f"""
CREATE TABLE installation (
    is_the_only_row boolean PRIMARY KEY DEFAULT true CHECK (is_the_only_row),
    contact_key bytea NOT NULL,
    held_by_operator boolean NOT NULL DEFAULT false,
    hold_changed_at timestamptz NOT NULL DEFAULT '-infinity',
    is_migrated boolean NOT NULL DEFAULT false,
    server text NOT NULL DEFAULT '', copy text NOT NULL DEFAULT '',
    awaits_operator boolean NOT NULL DEFAULT false, is_unread boolean NOT NULL DEFAULT false,
    first_seq bigint NOT NULL DEFAULT 0, opened_at timestamptz NOT NULL DEFAULT now()
);
CREATE TABLE recovery (
    is_the_only_row boolean PRIMARY KEY DEFAULT true CHECK (is_the_only_row),
    bookmark bytea, latest bytea
);
INSERT INTO recovery DEFAULT VALUES;
CREATE UNLOGGED TABLE missing_event (
    position bigint NOT NULL, number int NOT NULL, envelope bytea NOT NULL, carried bytea NOT NULL
);
CREATE TABLE migration_step (name text PRIMARY KEY, after text, done bigint NOT NULL);

CREATE TABLE log (
    position bigint, last_position bigint NOT NULL, committed_with bigint,
    at timestamptz NOT NULL, line_count int NOT NULL, is_packed boolean NOT NULL DEFAULT false,
    tenant {ID}, types text[] NOT NULL, lines bytea NOT NULL, PRIMARY KEY (tenant, position)
) {PASSING};
CREATE INDEX log_to_pack ON log (at) WHERE NOT is_packed;
CREATE INDEX log_committed_late ON log (tenant, committed_with, position)
    WHERE committed_with IS NOT NULL;
CREATE TABLE log_start (tenant {ID} PRIMARY KEY, place bytea NOT NULL);
CREATE TABLE checkpoint (
    tenant {ID}, name {ID}, id {ID}, state bytea NOT NULL, ended_at timestamptz,
    history bytea NOT NULL, PRIMARY KEY (tenant, name, id)
) {PASSING};
CREATE INDEX checkpoint_end ON checkpoint (tenant, ended_at) WHERE ended_at IS NOT NULL;
CREATE TABLE content (
    id bigint PRIMARY KEY, tenant {ID} NOT NULL, message_id {ID}, contact {ID}, data text NOT NULL
) {PASSING};
CREATE INDEX content_of_message ON content (message_id) WHERE message_id IS NOT NULL;
CREATE INDEX content_of_contact ON content (contact) WHERE contact IS NOT NULL;
CREATE TABLE outbox (
    position bigint PRIMARY KEY, at timestamptz NOT NULL DEFAULT now(), tenant {ID} NOT NULL,
    contents bigint[] NOT NULL, events bytea NOT NULL
) WITH (
    autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000,
    toast.autovacuum_vacuum_scale_factor = 0, toast.autovacuum_vacuum_threshold = 1000
);

CREATE TABLE message (
    arrival bigint NOT NULL, content bigint NOT NULL, shared_text bigint,
    created_at timestamptz NOT NULL,
    sort_at timestamptz NOT NULL, ready_at timestamptz, expires_at timestamptz,
    unconfirmed_since timestamptz, timer_at timestamptz, lookup_at timestamptz,
    is_claimed boolean NOT NULL, is_job boolean NOT NULL,
    {ROW}, stage {ID} NOT NULL, account_id {ID}, author {ID} NOT NULL, kind {ID},
    sub_queue {ID}, ticket_id {ID}, campaign_id {ID}, contact {ID}, number text,
    gateway_id {ID}, backoff {ID}, upload_id {ID}, series_id {ID}, reference {ID},
    unconfirmed_claim {ID}, sequence_id {ID}
) WITH (fillfactor = 90, autovacuum_vacuum_scale_factor = 0.05);
CREATE INDEX message_sub_queue ON message (tenant, account_id, sub_queue, ready_at, arrival)
    WHERE sub_queue IS NOT NULL;
CREATE INDEX message_job
    ON message ({LISTED}, account_id, author, kind, stage, sort_at, arrival) WHERE kind IS NOT NULL;
CREATE INDEX message_scheduled ON message ({LISTED}, author, stage, sort_at, arrival)
    WHERE kind IS NULL;
CREATE INDEX message_ticket ON message ({LISTED}, ticket_id, stage, sort_at, arrival)
    WHERE ticket_id IS NOT NULL;
CREATE INDEX message_campaign ON message (campaign_id, stage, sort_at, arrival)
    WHERE campaign_id IS NOT NULL;
CREATE INDEX message_contact ON message (contact, stage, sort_at, arrival)
    WHERE contact IS NOT NULL;
CREATE INDEX message_newest
    ON message ({LISTED}, stage, created_at, arrival, is_job, author, account_id)
    WHERE created_at > '-infinity';
CREATE INDEX message_reference ON message ({LISTED}, reference, stage, arrival)
    WHERE reference IS NOT NULL;
CREATE INDEX message_gateway ON message (gateway_id) WHERE gateway_id IS NOT NULL;
CREATE INDEX message_backoff ON message (contact, account_id, backoff, sort_at, arrival)
    WHERE backoff IS NOT NULL;
CREATE INDEX message_unconfirmed ON message (contact, account_id, sort_at, arrival)
    WHERE unconfirmed_since IS NOT NULL;
CREATE INDEX message_claim ON message (unconfirmed_claim) WHERE unconfirmed_claim IS NOT NULL;
CREATE INDEX message_upload ON message (upload_id) WHERE upload_id IS NOT NULL;
CREATE INDEX message_series ON message (series_id, sort_at, arrival) WHERE series_id IS NOT NULL;
CREATE INDEX message_sequence ON message (sequence_id, sort_at, arrival)
    WHERE sequence_id IS NOT NULL;
CREATE INDEX message_recurring ON message (tenant, sort_at, arrival)
    WHERE series_id IS NOT NULL AND stage = 'open';
CREATE INDEX message_timer ON message (timer_at) WHERE timer_at IS NOT NULL;
CREATE INDEX message_timer_of_tenant ON message (tenant, (sub_queue IS NULL), timer_at, arrival)
    WHERE timer_at IS NOT NULL;
CREATE INDEX message_lookup ON message (lookup_at) WHERE lookup_at IS NOT NULL;

CREATE TABLE gateway (
    id {ID} PRIMARY KEY, provider text NOT NULL, url text NOT NULL, business_account_id text,
    only_for {ID}, sealed text NOT NULL, verified_at timestamptz
);
CREATE TABLE account (
    {ROW}, gateway text NOT NULL, instance text NOT NULL, pause_reason text,
    has_queue boolean NOT NULL, due_at timestamptz, offer_at timestamptz, timer_at timestamptz
) {BUSY};
CREATE INDEX account_offer ON account (offer_at) WHERE offer_at IS NOT NULL;
CREATE INDEX account_timer ON account (timer_at) WHERE timer_at IS NOT NULL;
CREATE INDEX account_paused ON account (pause_reason) WHERE pause_reason IS NOT NULL;
CREATE TABLE binding (
    {ROW}, gateway {ID}, instance {ID}, owner {ID}, members jsonb, transferred jsonb,
    phase bigint, changed_at timestamptz NOT NULL,
    CONSTRAINT one_account_per_instance UNIQUE (gateway, instance) DEFERRABLE INITIALLY DEFERRED
);
CREATE INDEX binding_owner ON binding (tenant, owner) WHERE owner IS NOT NULL;
CREATE INDEX binding_phase ON binding (phase);
CREATE INDEX binding_change ON binding (changed_at);

CREATE TABLE campaign (
    {ROW}, content bigint NOT NULL, account_id {ID}, author {ID},
    created_at timestamptz NOT NULL, is_open boolean NOT NULL, timer_at timestamptz
) {BUSY};
CREATE INDEX campaign_timer ON campaign (timer_at) WHERE timer_at IS NOT NULL;
CREATE INDEX campaign_list ON campaign (tenant, account_id, author, created_at)
    WHERE author IS NOT NULL;
CREATE INDEX campaign_open ON campaign (tenant) WHERE is_open;
CREATE TABLE campaign_sub_queue (
    {ROW}, account_id {ID} NOT NULL, summary {ID},
    first timestamptz NOT NULL, arrival bigint NOT NULL
) {BUSY};
CREATE INDEX campaign_sub_queue_summary
    ON campaign_sub_queue (tenant, account_id, summary, first, arrival) WHERE summary IS NOT NULL;
CREATE TABLE rejected_row (
    tenant {ID}, campaign_id {ID}, number int, digits text, data text NOT NULL,
    PRIMARY KEY (tenant, campaign_id, number)
);
CREATE TABLE scheduled_counts ({ROW}) {BUSY};
CREATE TABLE ticket_message (
    {ROW}, content bigint NOT NULL, ticket_id {ID},
    created_at timestamptz NOT NULL, arrival bigint NOT NULL
);
CREATE INDEX ticket_message_list ON ticket_message (tenant, ticket_id, created_at, arrival)
    WHERE ticket_id IS NOT NULL;
CREATE TABLE opt_out (
    {ROW}, content bigint NOT NULL, is_listed boolean NOT NULL, number text,
    created_at timestamptz NOT NULL
);
CREATE INDEX opt_out_list ON opt_out (tenant, created_at, id) WHERE is_listed;
CREATE TABLE erasure ({ROW});
CREATE TABLE notification ({ROW}, user_id {ID}, created_at timestamptz NOT NULL);
CREATE INDEX notification_list ON notification (tenant, user_id, created_at)
    WHERE user_id IS NOT NULL;
CREATE TABLE settings ({ROW}, retention_days float8);
CREATE TABLE app_user ({ROW}, content bigint NOT NULL);
CREATE TABLE ticket (
    {ROW}, content bigint NOT NULL, contact {ID}, is_listed boolean NOT NULL,
    created_at timestamptz NOT NULL
);
CREATE INDEX ticket_list ON ticket (tenant, created_at, id) WHERE is_listed;
CREATE INDEX ticket_contact ON ticket (contact, created_at) WHERE contact IS NOT NULL;

CREATE TABLE daily_usage ({ROW}) {BUSY};
CREATE TABLE endpoint ({ROW}, is_listed boolean NOT NULL, is_on boolean NOT NULL);
CREATE INDEX endpoint_on ON endpoint (is_on) WHERE is_on;

CREATE TABLE endpoint_progress (
    tenant {ID}, id {ID}, place bytea NOT NULL, failing_since timestamptz, PRIMARY KEY (tenant, id)
) {BUSY};
CREATE TABLE endpoint_retry (
    tenant {ID}, id {ID}, place bytea, attempts int NOT NULL,
    first_at timestamptz NOT NULL, due_at timestamptz NOT NULL, PRIMARY KEY (tenant, id, place)
) {PASSING};
CREATE INDEX endpoint_retry_due ON endpoint_retry (id, due_at);
CREATE TABLE endpoint_attempt (
    tenant {ID}, id {ID}, succeeded boolean, at timestamptz, attempt bytea NOT NULL,
    PRIMARY KEY (tenant, id, succeeded, at)
) {PASSING};
CREATE UNLOGGED TABLE notifier (
    id text PRIMARY KEY, began_at timestamptz NOT NULL, seen_at timestamptz NOT NULL
) {BUSY};

CREATE TABLE tenant ({ROW}, has_holds boolean NOT NULL, timer_at timestamptz);
CREATE INDEX tenant_timer ON tenant (timer_at) WHERE timer_at IS NOT NULL;
CREATE TABLE text_taken ({ROW}) {BUSY};
CREATE TABLE contact_alias ({ROW}, alias {ID} NOT NULL, seen_at timestamptz);
CREATE INDEX contact_alias_other ON contact_alias (alias);
CREATE INDEX contact_alias_age ON contact_alias (seen_at);
CREATE TABLE reply ({ROW}, seen_at timestamptz);
CREATE INDEX reply_age ON reply (seen_at);
CREATE TABLE answer (
    {ROW}, keep_until timestamptz NOT NULL, message_id {ID}, has_rows boolean NOT NULL
) {PASSING};
CREATE INDEX answer_expiry ON answer (keep_until);
CREATE INDEX answer_of_message ON answer (message_id) WHERE message_id IS NOT NULL;
CREATE INDEX answer_with_rows ON answer (keep_until) WHERE has_rows;
CREATE TABLE notification_read (
    tenant {ID}, id {ID}, read_at timestamptz NOT NULL DEFAULT now(), PRIMARY KEY (tenant, id)
);
CREATE TABLE frame (
    last_seq bigint, at timestamptz NOT NULL DEFAULT now(), tenant {ID}, user_id {ID},
    frames bytea NOT NULL, message_ids text[], PRIMARY KEY (tenant, user_id, last_seq)
) {PASSING};
CREATE INDEX frame_age ON frame (at);
CREATE INDEX frame_of_message ON frame USING gin (message_ids) WHERE message_ids IS NOT NULL;
CREATE TABLE tenant_progress (
    tenant {ID}, source text, applied bigint NOT NULL, PRIMARY KEY (tenant, source)
);
ALTER TABLE partition_progress ADD COLUMN recorded_at timestamptz NOT NULL DEFAULT now();
CREATE TABLE commands_topic (
    one boolean PRIMARY KEY DEFAULT true CHECK (one), id text, applied_before timestamptz
);
INSERT INTO commands_topic DEFAULT VALUES;

CREATE TABLE upload (
    tenant {ID}, id {ID}, size bigint NOT NULL, saved_at timestamptz NOT NULL DEFAULT now(),
    object_key {ID}, PRIMARY KEY (tenant, id)
);
CREATE INDEX upload_object ON upload (object_key) WHERE object_key IS NOT NULL;
CREATE TABLE media ({ROW}, upload_id {ID} NOT NULL);
CREATE INDEX media_upload ON media (upload_id);
CREATE TABLE download (
    {ROW}, campaign_id {ID}, keep_until timestamptz NOT NULL,
    sha256 text, size bigint NOT NULL DEFAULT 0, object_key {ID}
);
CREATE INDEX download_object ON download (object_key) WHERE object_key IS NOT NULL;
CREATE TABLE deleted_object (key {ID} PRIMARY KEY) {PASSING};
CREATE INDEX download_expiry ON download (keep_until);
CREATE TABLE file_part (
    tenant {ID}, file_id {ID}, number int, content bytea NOT NULL,
    PRIMARY KEY (tenant, file_id, number)
);
ALTER TABLE file_part ALTER content SET STORAGE EXTERNAL;
CREATE TABLE media_total (tenant {ID} PRIMARY KEY, bytes bigint NOT NULL) {BUSY}
"""

# lz4 is several times quicker than the default, but a build of Postgres may lack it.
FAST_COMPRESSION = """
DO $$ BEGIN
    ALTER TABLE log ALTER lines SET COMPRESSION lz4;
    ALTER TABLE checkpoint ALTER history SET COMPRESSION lz4;
    ALTER TABLE content ALTER data SET COMPRESSION lz4;
    ALTER TABLE outbox ALTER events SET COMPRESSION lz4;
    ALTER TABLE frame ALTER frames SET COMPRESSION lz4;
    ALTER TABLE account ALTER state SET COMPRESSION lz4;
EXCEPTION WHEN feature_not_supported THEN NULL;
END $$
"""


def upgrade() -> None:
    connection = op.get_bind()
    for statement in SET_ASIDE.split(";"):
        connection.exec_driver_sql(statement)
    old_tables = [f"v1_{name}" for name in FORMAT_1_TABLES]
    for index, name in connection.execute(text(OLD_INDEXES), {"tables": old_tables}).all():
        connection.exec_driver_sql(f"ALTER INDEX {index} RENAME TO v1_{name}")
    for statement in (*SCHEMA.split(";"), FAST_COMPRESSION):
        connection.exec_driver_sql(statement)
    connection.execute(
        text("INSERT INTO installation (contact_key) VALUES (:key)"), {"key": token_bytes(32)}
    )
