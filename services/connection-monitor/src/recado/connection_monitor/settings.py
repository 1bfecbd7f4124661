from pydantic import Field

from recado.runtime.settings import (
    DatabaseSettings,
    GatewaySettings,
    SendingSettings,
    ServiceSettings,
    TenantLimits,
    WebhookSettings,
)


class Settings(
    ServiceSettings,
    DatabaseSettings,
    GatewaySettings,
    WebhookSettings,
    SendingSettings,
    TenantLimits,
):
    check_concurrency: int = Field(
        default=50, ge=1, description="The most checks that one monitor has under way."
    )
