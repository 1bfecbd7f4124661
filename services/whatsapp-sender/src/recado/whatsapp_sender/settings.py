from pydantic import Field

from recado.runtime.settings import (
    CoreSettings,
    GatewaySettings,
    KafkaSettings,
    MediaSettings,
    ServiceSettings,
)


class Settings(ServiceSettings, CoreSettings, KafkaSettings, GatewaySettings, MediaSettings):
    sender_concurrency: int = Field(
        default=2000,
        ge=1,
        description="The most accounts of each gateway that one sender serves at a time. Each "
        "call takes a connection. One tenant gets up to nine tenths of them.",
    )
    sender_upload_mib: int = Field(
        default=192,
        ge=64,
        description="The most media that one sender holds in memory. A file that is being sent "
        "takes up to 1.5 MiB of it.",
    )
    media_fetch_seconds: float = Field(
        default=60, gt=0, le=60, description="How long fetching a media URL may take in all."
    )
