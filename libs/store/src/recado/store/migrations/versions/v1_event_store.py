"""The log, the outbox, the projections and the plain tables."""

from alembic import op

revision = "1"
down_revision = None

KEY = 'text COLLATE "C"'
ROW = f"key {KEY} PRIMARY KEY, state text NOT NULL"
# Rows that every send rewrites: leave room beside them, and vacuum early.
BUSY = "WITH (fillfactor = 70, autovacuum_vacuum_scale_factor = 0.05)"

SCHEMA = f"""
CREATE SEQUENCE log_position;
CREATE TABLE log (position bigint PRIMARY KEY, tenant {KEY} NOT NULL, events bytea NOT NULL);
CREATE INDEX log_by_tenant ON log (tenant, position);
CREATE VIEW event AS
    SELECT position, number, tenant, line::jsonb AS event
    FROM log, string_to_table(convert_from(events, 'UTF8'), E'\\n') WITH ORDINALITY l(line, number);
CREATE TABLE outbox (
    position bigint PRIMARY KEY, tenant text NOT NULL, at timestamptz NOT NULL DEFAULT now()
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000);

CREATE TABLE message (
    {ROW}, stage {KEY} NOT NULL, arrival bigint NOT NULL,
    ready_at timestamptz NOT NULL, sort_at timestamptz NOT NULL,
    line_key {KEY}, list_key {KEY} NOT NULL, group_key {KEY}, contact_key {KEY},
    gateway_key {KEY}, backoff_key {KEY}, doubt_key {KEY}, upload_key {KEY},
    timer_at timestamptz, lookup_at timestamptz
) {BUSY};
CREATE INDEX message_line ON message (line_key, ready_at, arrival) WHERE line_key IS NOT NULL;
CREATE INDEX message_list ON message (list_key, stage, sort_at, arrival);
CREATE INDEX message_group ON message (group_key, stage, sort_at, arrival)
    WHERE group_key IS NOT NULL;
CREATE INDEX message_contact ON message (contact_key, stage, sort_at, arrival)
    WHERE contact_key IS NOT NULL;
CREATE INDEX message_gateway ON message (gateway_key) WHERE gateway_key IS NOT NULL;
CREATE INDEX message_backoff ON message (backoff_key) WHERE backoff_key IS NOT NULL;
CREATE INDEX message_doubt ON message (doubt_key) WHERE doubt_key IS NOT NULL;
CREATE INDEX message_upload ON message (upload_key) WHERE upload_key IS NOT NULL;
CREATE INDEX message_timer ON message (timer_at) WHERE timer_at IS NOT NULL;
CREATE INDEX message_post_timer ON message (timer_at, arrival)
    WHERE timer_at IS NOT NULL AND line_key IS NULL;
CREATE INDEX message_lookup ON message (lookup_at) WHERE lookup_at IS NOT NULL;

CREATE TABLE account (
    {ROW}, instance text NOT NULL, pause_reason text,
    due_at timestamptz, offer_at timestamptz, timer_at timestamptz
) {BUSY};
CREATE INDEX account_offer ON account (offer_at) WHERE offer_at IS NOT NULL;
CREATE INDEX account_timer ON account (timer_at) WHERE timer_at IS NOT NULL;
CREATE INDEX account_paused ON account (pause_reason) WHERE pause_reason IS NOT NULL;
CREATE TABLE binding (
    {ROW}, instance {KEY}, owner_key {KEY}, phase bigint, changed_at timestamptz NOT NULL,
    CONSTRAINT one_account_per_instance UNIQUE (instance) DEFERRABLE INITIALLY DEFERRED
);
CREATE INDEX binding_owner ON binding (owner_key);
CREATE INDEX binding_phase ON binding (phase);
CREATE INDEX binding_change ON binding (changed_at);

CREATE TABLE campaign ({ROW}, list_key {KEY} NOT NULL, created_at timestamptz NOT NULL) {BUSY};
CREATE INDEX campaign_list ON campaign (list_key, created_at);
CREATE TABLE tally ({ROW}) {BUSY};
CREATE TABLE ticket_message (
    {ROW}, ticket_key {KEY} NOT NULL, created_at timestamptz NOT NULL, arrival bigint NOT NULL
);
CREATE INDEX ticket_message_list ON ticket_message (ticket_key, created_at, arrival);
CREATE TABLE opt_out ({ROW}, list_key {KEY}, created_at timestamptz NOT NULL);
CREATE INDEX opt_out_list ON opt_out (list_key, created_at, key) WHERE list_key IS NOT NULL;
CREATE TABLE notification ({ROW}, user_key {KEY} NOT NULL, created_at timestamptz NOT NULL);
CREATE INDEX notification_list ON notification (user_key, created_at);

CREATE TABLE tenant ({ROW}, timer_at timestamptz);
CREATE INDEX tenant_timer ON tenant (timer_at) WHERE timer_at IS NOT NULL;
CREATE TABLE app_user ({ROW});
CREATE TABLE ticket ({ROW}, list_key {KEY}, created_at timestamptz NOT NULL);
CREATE INDEX ticket_list ON ticket (list_key, created_at, key) WHERE list_key IS NOT NULL;
CREATE TABLE contact_alias ({ROW});
CREATE TABLE answer ({ROW}, keep_until timestamptz NOT NULL);
CREATE INDEX answer_expiry ON answer (keep_until);
CREATE TABLE notification_read (key {KEY} PRIMARY KEY, read_at timestamptz NOT NULL DEFAULT now());
CREATE TABLE upload (
    key {KEY} PRIMARY KEY, content bytea NOT NULL, saved_at timestamptz NOT NULL DEFAULT now()
);
ALTER TABLE upload ALTER content SET STORAGE EXTERNAL;
CREATE TABLE frame (
    room {KEY}, last_seq bigint, frames bytea NOT NULL, at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (room, last_seq)
);
CREATE TABLE command_progress (source text PRIMARY KEY, applied bigint NOT NULL);
CREATE TABLE periodic_task (
    name text PRIMARY KEY, every interval NOT NULL,
    previous_run timestamptz NOT NULL, last_run timestamptz NOT NULL
)
"""

# lz4 is several times quicker than the default, but a build of Postgres may lack it.
FAST_COMPRESSION = """
DO $$ BEGIN
    ALTER TABLE log ALTER events SET COMPRESSION lz4;
    ALTER TABLE frame ALTER frames SET COMPRESSION lz4;
    ALTER TABLE message ALTER state SET COMPRESSION lz4;
    ALTER TABLE account ALTER state SET COMPRESSION lz4;
EXCEPTION WHEN feature_not_supported THEN NULL;
END $$
"""


def upgrade() -> None:
    for statement in (*SCHEMA.split(";"), FAST_COMPRESSION):
        op.get_bind().exec_driver_sql(statement)
