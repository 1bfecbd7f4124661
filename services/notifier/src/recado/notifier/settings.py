from recado.runtime.settings import (
    DatabaseSettings,
    KafkaSettings,
    ServiceSettings,
    TenantLimits,
    TokenSettings,
)


class Settings(ServiceSettings, DatabaseSettings, KafkaSettings, TokenSettings, TenantLimits):
    pass
