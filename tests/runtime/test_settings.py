import pytest

from recado.runtime import settings as groups
from recado.runtime.settings import CommaList, GatewaySettings, SettingsError, load


class Everything(
    groups.ServiceSettings,
    groups.DatabaseSettings,
    groups.KafkaSettings,
    groups.TokenSettings,
    groups.GatewaySettings,
    groups.WebhookSettings,
    groups.MediaSettings,
    groups.SendingSettings,
):
    pass


REQUIRED = {
    "DATABASE_URL": "postgres://recado:hunter2@db/recado?sslmode=require",
    "KAFKA_SERVERS": "one:9092, two:9092",
    "JWT_SECRET": "hunter2" * 5,
    "GATEWAY_URL": "http://gateway:8080",
    "GATEWAY_KEY": "hunter2\n",
}


@pytest.fixture
def read(monkeypatch):
    def read(cls=Everything, **variables):
        for name, value in (REQUIRED | variables).items():
            monkeypatch.setenv(f"RECADO_{name}", value)
        return load(cls)

    return read


def test_every_missing_variable_is_named_at_once():
    with pytest.raises(SettingsError) as raised:
        load(Everything)
    named = {line.split()[0] for line in str(raised.value).splitlines()}
    assert named == {"RECADO_DATABASE_URL", "RECADO_KAFKA_SERVERS"}


@pytest.mark.parametrize("half", ["gateway_url", "gateway_key"])
def test_half_a_default_gateway_is_refused(half):
    with pytest.raises(ValueError, match="or neither"):
        GatewaySettings(**{half: "http://gateway"})


@pytest.mark.parametrize(
    ("variable", "value", "named"),
    [
        ("PORT", "hunter2", "RECADO_PORT"),
        ("PORT", "tcp://10.0.0.7:80", "enableServiceLinks"),
        ("LOG_LEVEL", "hunter2", "RECADO_LOG_LEVEL"),
        ("DATABASE_URL", "mysql://u:hunter2@db", "RECADO_DATABASE_URL must begin"),
        ("KAFKA_SERVERS", "kafka://hunter2:9092", "RECADO_KAFKA_SERVERS"),
        ("KAFKA_REPLICATION", "0", "RECADO_KAFKA_REPLICATION"),
        ("KAFKA_CA_FILE", "/no/hunter2.pem", "RECADO_KAFKA_CA_FILE"),
        ("KAFKA_PASSWORD", "hunter2", "RECADO_KAFKA_USERNAME"),
        ("TOPIC_PREFIX", "hunter2 /", "RECADO_TOPIC_PREFIX"),
        ("JWT_SECRET", "hunter2", "RECADO_JWT_SECRET is under"),
        ("JWT_SECRET", "", "RECADO_JWT_SECRET or RECADO_JWKS_URL"),
        ("JWT_PREVIOUS_SECRET", "hunter2", "RECADO_JWT_PREVIOUS_SECRET is under"),
        ("JWKS_URL", "https://hunter2.test/keys", "RECADO_JWT_AUDIENCE"),
        ("GATEWAY_URL", "http://u:p@host:hunter2", "RECADO_GATEWAY_URL"),
        ("WEBHOOK_URL", "https://hunter2.test", "RECADO_SECRETS_KEY or RECADO_WEBHOOK_SECRET"),
        ("SECRETS_KEY", "hunter2" * 4 + "    ", "RECADO_SECRETS_KEY is under 32"),
        ("REPLY_READ_SECONDS", "31", "RECADO_REPLY_READ_SECONDS"),
        ("REPLY_READ_SECONDS", "0.0", "RECADO_REPLY_READ_SECONDS"),
        ("SWEEP_SECONDS", "nan", "RECADO_SWEEP_SECONDS"),
    ],
)
def test_a_wrong_variable_is_named_and_its_value_is_not(read, variable, value, named):
    with pytest.raises(SettingsError, match=named) as raised:
        read(**{variable: value})
    assert value == "" or value not in str(raised.value)
    assert "hunter2" not in str(raised.value)


def test_values_are_read_as_people_type_them(read):
    settings = read(PORT="", LOG_LEVEL="debug")
    assert (settings.port, settings.log_level) == (8080, "DEBUG")
    assert settings.kafka_servers == "one:9092,two:9092"
    assert settings.gateway_key.get_secret_value() == "hunter2"
    assert settings.database_url.get_secret_value() == REQUIRED["DATABASE_URL"]


@pytest.mark.parametrize("name", ["SECRETS_KEY", "WEBHOOK_SECRET"])
def test_either_secret_is_enough_for_the_webhook(read, name):
    settings = read(WEBHOOK_URL="https://recado.test", **{name: "k" * 32 + "\n"})
    assert getattr(settings, name.lower()).get_secret_value() == "k" * 32


def test_printed_settings_hold_no_secret(read):
    assert "hunter2" not in repr(read(KAFKA_USERNAME="u", KAFKA_PASSWORD="hunter2"))


def test_a_comma_list_ignores_spaces_and_empty_items(read):
    class Cors(groups.ServiceSettings):
        origins: CommaList

    assert read(Cors, ORIGINS="https://a, https://b,").origins == ["https://a", "https://b"]


def test_every_setting_is_described():
    assert [name for name, field in Everything.model_fields.items() if not field.description] == []
