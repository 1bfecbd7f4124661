from pydantic import Field

from recado.runtime.settings import CoreSettings, KafkaSettings, ServiceSettings


class Settings(ServiceSettings, CoreSettings, KafkaSettings):
    frame_retention_hours: float = Field(
        default=72, ge=0, description="How far back a socket can catch up before it must resync."
    )
    media_retention_days: float = Field(
        default=14,
        gt=0,
        description="How long an uploaded file is kept after its upload, and after its last job "
        "ended, for retries. That of a ticket message stays as long as the message.",
    )
    retention_days: float | None = Field(
        default=None,
        gt=0,
        le=36_500,
        description="Messages, tickets and the rest are deleted this long after they ended, for "
        "tenants that set no `retentionDays`. Unset, they are kept for ever.",
    )
    prune_seconds: float = Field(
        default=3600, gt=0, description="How often whatever is past its time is deleted."
    )
