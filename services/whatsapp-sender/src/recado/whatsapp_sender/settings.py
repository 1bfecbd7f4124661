from pydantic import Field

from recado.runtime.settings import (
    DatabaseSettings,
    GatewaySettings,
    KafkaSettings,
    SendingSettings,
    ServiceSettings,
)


class Settings(ServiceSettings, DatabaseSettings, KafkaSettings, GatewaySettings, SendingSettings):
    sender_concurrency: int = Field(
        default=2000,
        ge=1,
        description="The most accounts that one sender serves at a time; each takes one "
        "connection to the gateway.",
    )
    sender_upload_mib: int = Field(
        default=192, ge=64, description="The most uploaded media that one sender holds in memory."
    )
