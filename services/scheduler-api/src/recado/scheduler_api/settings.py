from pydantic import Field

from recado.runtime.settings import (
    CommaList,
    CoreSettings,
    EndpointSettings,
    GatewaySettings,
    KafkaSettings,
    MediaSettings,
    ServiceSettings,
    TokenSettings,
    WebhookSettings,
)


class Settings(
    ServiceSettings,
    CoreSettings,
    KafkaSettings,
    TokenSettings,
    GatewaySettings,
    WebhookSettings,
    EndpointSettings,
    MediaSettings,
):
    cors_origins: CommaList = Field(
        default=[], description="Origins whose pages may call the API, with commas between."
    )
    idempotency_key_hours: float = Field(
        default=48, ge=24, description="How long an Idempotency-Key is remembered."
    )
    command_key_days: float = Field(
        default=14,
        gt=0,
        description="How long an applied command is remembered. Keep it above the commands "
        "topic's retention, which is 7 days where recado created the topic.",
    )
    notifier_url: str | None = Field(
        default=None,
        pattern=r"^wss?://[\w.:\[\]-]+(/[\w./-]*)?$",
        description="The socket's address as browsers reach it, for the console. "
        "Unset, the console uses /ws on its own host.",
    )
