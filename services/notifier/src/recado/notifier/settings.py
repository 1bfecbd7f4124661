from pydantic import Field

from recado.runtime.settings import (
    CoreSettings,
    EndpointSettings,
    KafkaSettings,
    ServiceSettings,
    TokenSettings,
)


class Settings(ServiceSettings, CoreSettings, KafkaSettings, TokenSettings, EndpointSettings):
    webhook_retry_seconds: float = Field(
        default=5,
        gt=0,
        le=3600,
        description="The wait before a failed delivery's second attempt. It doubles up to an hour.",
    )
    webhook_give_up_hours: float = Field(
        default=72,
        gt=0,
        le=24 * 365,
        description="How long an event is tried, and an endpoint may fail before it is turned off.",
    )
