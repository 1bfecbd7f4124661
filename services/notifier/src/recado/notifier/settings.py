from recado.runtime.settings import (
    DatabaseSettings,
    KafkaSettings,
    ServiceSettings,
    TokenSettings,
)


class Settings(ServiceSettings, DatabaseSettings, KafkaSettings, TokenSettings):
    pass
