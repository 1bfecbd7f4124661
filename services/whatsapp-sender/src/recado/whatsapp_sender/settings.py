from pydantic import Field

from recado.runtime.settings import (
    DatabaseSettings,
    GatewaySettings,
    KafkaSettings,
    MediaSettings,
    SendingSettings,
    ServiceSettings,
)


class Settings(
    ServiceSettings,
    DatabaseSettings,
    KafkaSettings,
    GatewaySettings,
    SendingSettings,
    MediaSettings,
):
    sender_concurrency: int = Field(
        default=2000,
        ge=1,
        description="The most accounts that one sender serves at a time; each takes one "
        "connection to the gateway.",
    )
    sender_upload_mib: int = Field(
        default=192, ge=64, description="The most media that one sender holds in memory."
    )
    media_fetch_seconds: float = Field(
        default=60, gt=0, le=60, description="How long fetching a media URL may take in all."
    )
