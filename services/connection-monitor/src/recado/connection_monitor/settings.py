from pydantic import Field

from recado.runtime.settings import CoreSettings, GatewaySettings, ServiceSettings, WebhookSettings


class Settings(ServiceSettings, CoreSettings, GatewaySettings, WebhookSettings):
    check_concurrency: int = Field(
        default=50,
        ge=1,
        description="The most checks that one monitor has under way at each gateway.",
    )
