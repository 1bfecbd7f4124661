"""The RECADO_* variables, in groups that a service's own settings class inherits."""

import re
from typing import Annotated, Literal, Self, TypeVar
from urllib.parse import urlsplit

import pydantic_settings
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    FilePath,
    SecretStr,
    ValidationError,
    field_validator,
    model_validator,
)
from pydantic_core import ErrorDetails
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from recado.contracts import limits

PREFIX = "RECADO_"
MIN_JWT_SECRET_LENGTH = 16
MIN_SECRETS_KEY_LENGTH = 32


class SettingsError(Exception):
    """Names each missing or wrong variable, and never its value."""


def _split_commas(value: object) -> object:
    if isinstance(value, str):
        return [item.strip() for item in value.split(",") if item.strip()]
    return value


def _upper(value: object) -> object:
    return value.strip().upper() if isinstance(value, str) else value


def _http_url(value: str) -> str:
    url = value.strip()
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid:
        raise ValueError("must be an address such as https://host:port/path")
    return url


def _postgres_url(value: SecretStr) -> SecretStr:
    url = value.get_secret_value().strip()
    if not url.startswith(("postgres://", "postgresql://")):
        raise ValueError("must begin with postgresql:// or postgres://")
    return SecretStr(url)


def _bucket_url(value: str) -> str:
    url = value.strip().rstrip("/")
    if not re.fullmatch(r"s3://[\w.-]+(/[\w=-][\w.=-]*)*", url, re.ASCII):
        raise ValueError("must be s3://bucket or s3://bucket/prefix")
    return url


def _header_secret(value: SecretStr) -> SecretStr:
    # A secret made from a file usually ends in a line break, which no HTTP header can carry.
    secret = value.get_secret_value().strip()
    if not (secret and secret.isascii() and secret.isprintable()):
        raise ValueError("must be printable ASCII, since it travels in an HTTP header")
    return SecretStr(secret)


def _brokers(value: str) -> str:
    servers = [server.strip() for server in value.split(",") if server.strip()]
    host_and_port = re.compile(r"([\w.-]+|\[[0-9a-fA-F:.]+\])(:\d{1,5})?")
    if not servers or not all(host_and_port.fullmatch(server) for server in servers):
        raise ValueError("must be host:port, or several with commas between, with no scheme")
    return ",".join(servers)


CommaList = Annotated[list[str], NoDecode, BeforeValidator(_split_commas)]
HttpAddress = Annotated[str, AfterValidator(_http_url)]
PostgresAddress = Annotated[SecretStr, AfterValidator(_postgres_url)]
HeaderSecret = Annotated[SecretStr, AfterValidator(_header_secret)]
LogLevel = Annotated[Literal["DEBUG", "INFO", "WARNING", "ERROR"], BeforeValidator(_upper)]
SaslMechanism = Annotated[
    Literal["SCRAM-SHA-512", "SCRAM-SHA-256", "PLAIN"], BeforeValidator(_upper)
]


class SettingsGroup(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix=PREFIX, env_ignore_empty=True, hide_input_in_errors=True, allow_inf_nan=False
    )

    @field_validator("*", mode="before")
    @classmethod
    def _refuse_service_links(cls, value: object) -> object:
        if isinstance(value, str) and re.fullmatch(r"tcp://[\d.]+:\d+|tcp://\[.+\]:\d+", value):
            raise ValueError(
                "holds a tcp:// address, as Kubernetes sets for a Service of a matching name; "
                "set the variable yourself, or enableServiceLinks: false on the pod"
            )
        return value


class ServiceSettings(SettingsGroup):
    host: str = Field(default="0.0.0.0", description="The address to listen on.")
    port: int = Field(
        default=8080, ge=0, le=65535, description="The port for requests, probes and metrics."
    )
    request_timeout_seconds: float = Field(
        default=30,
        gt=0,
        description="How long a caller may take over its headers, go silent in the middle of its "
        "body, or leave an answer unread.",
    )
    log_level: LogLevel = Field(default="INFO", description="DEBUG, INFO, WARNING or ERROR.")
    otlp_endpoint: HttpAddress | None = Field(
        default=None,
        description="An OpenTelemetry collector's OTLP/HTTP address, such as "
        "http://collector:4318. Tracing is off unless this or OTEL_EXPORTER_OTLP_ENDPOINT is set.",
    )


class DatabaseSettings(SettingsGroup):
    database_url: PostgresAddress = Field(
        description="Postgres, as postgresql://user:password@host/database. "
        "libpq's options, such as sslmode, go in the query."
    )
    database_listen_url: PostgresAddress | None = Field(
        default=None,
        description="A direct connection for LISTEN, where the first goes through PgBouncer.",
    )
    database_pool_size: int = Field(
        default=8, ge=1, description="The most connections that one process pools."
    )


class KafkaSettings(SettingsGroup):
    kafka_servers: Annotated[str, AfterValidator(_brokers)] = Field(
        description="Kafka's brokers, as host:port with commas between."
    )
    topic_prefix: str = Field(
        default="recado.",
        pattern=r"^[A-Za-z0-9._-]{0,200}$",
        description="Goes before the name of every topic and consumer group.",
    )
    kafka_partitions: int = Field(
        default=6, ge=1, description="Partitions of each topic that recado creates."
    )
    kafka_replication: int = Field(
        default=-1,
        ge=-1,
        le=32767,
        description="Replicas of each topic that recado creates; -1 takes the broker's default.",
    )
    kafka_create_topics: bool = Field(
        default=True, description="Create missing topics. Turn off where the operator makes them."
    )
    kafka_tls: bool = Field(
        default=False, description="Connect with TLS. A CA or certificate file also turns it on."
    )
    kafka_ca_file: FilePath | None = Field(
        default=None, description="PEM certificates to trust in place of the system's."
    )
    kafka_cert_file: FilePath | None = Field(
        default=None, description="The client's PEM certificate, for mutual TLS."
    )
    kafka_key_file: FilePath | None = Field(
        default=None, description="The certificate's PEM key, where it is in a file of its own."
    )
    kafka_sasl_mechanism: SaslMechanism | None = Field(
        default=None,
        description="SCRAM-SHA-512 (used when only a username is set), SCRAM-SHA-256 or PLAIN.",
    )
    kafka_username: str | None = Field(default=None, description="The SASL user; turns SASL on.")
    kafka_password: SecretStr | None = Field(default=None, description="The SASL password.")
    kafka_session_timeout_seconds: float = Field(
        default=6,
        ge=1,
        le=1800,
        description="How long a dead replica keeps its partitions. "
        "Not below the broker's group.min.session.timeout.ms, which is 6 s by default.",
    )

    @field_validator("kafka_replication")
    @classmethod
    def _refuse_no_replicas(cls, value: int) -> int:
        if value == 0:
            raise ValueError("must be at least 1, or -1 for the broker's default")
        return value

    @model_validator(mode="after")
    def _check_kafka_credentials(self) -> Self:
        wants_sasl = self.kafka_sasl_mechanism or self.kafka_username or self.kafka_password
        if wants_sasl and not (self.kafka_username and self.kafka_password):
            raise ValueError("SASL needs both RECADO_KAFKA_USERNAME and RECADO_KAFKA_PASSWORD")
        if self.kafka_key_file and not self.kafka_cert_file:
            raise ValueError("RECADO_KAFKA_KEY_FILE needs RECADO_KAFKA_CERT_FILE")
        return self


class TokenSettings(SettingsGroup):
    jwt_secret: SecretStr | None = Field(
        default=None,
        description="Verifies HS256 tokens. Use 32 random characters or more. "
        "This or the JWKS address is required.",
    )
    jwt_previous_secret: SecretStr | None = Field(
        default=None,
        description="Also verifies HS256 tokens, while the secret is being changed.",
    )
    jwks_url: HttpAddress | None = Field(
        default=None, description="Where the identity provider publishes its public keys."
    )
    jwt_issuer: str | None = Field(
        default=None, description="The `iss` that tokens must carry. Required with JWKS."
    )
    jwt_audience: str | None = Field(
        default=None, description="The `aud` that tokens must carry. Required with JWKS."
    )

    @field_validator("jwt_secret", "jwt_previous_secret")
    @classmethod
    def _refuse_guessable_secret(cls, value: SecretStr | None) -> SecretStr | None:
        if value is not None and len(value) < MIN_JWT_SECRET_LENGTH:
            raise ValueError(
                f"is under {MIN_JWT_SECRET_LENGTH} characters, so anyone with a token could work "
                "it out; make one with `openssl rand -hex 32`"
            )
        return value

    @model_validator(mode="after")
    def _check_token_keys(self) -> Self:
        if self.jwt_previous_secret and not self.jwt_secret:
            raise ValueError("RECADO_JWT_PREVIOUS_SECRET needs RECADO_JWT_SECRET")
        if not (self.jwt_secret or self.jwks_url):
            raise ValueError("Set RECADO_JWT_SECRET or RECADO_JWKS_URL; there is no default secret")
        if self.jwks_url and not (self.jwt_issuer and self.jwt_audience):
            raise ValueError("RECADO_JWKS_URL needs both RECADO_JWT_ISSUER and RECADO_JWT_AUDIENCE")
        return self


class SecretsSettings(SettingsGroup):
    secrets_key: SecretStr | None = Field(
        default=None,
        description="The key that encrypts gateways' credentials and webhook endpoints' secrets, "
        "and from which each account's webhook secret is made. Make one with "
        "`openssl rand -hex 32`.",
    )

    @field_validator("secrets_key")
    @classmethod
    def _refuse_short_key(cls, value: SecretStr | None) -> SecretStr | None:
        if value is None:
            return None
        # A line break that came with the key from a file must not make it another key.
        key = value.get_secret_value().strip()
        if len(key) < MIN_SECRETS_KEY_LENGTH:
            raise ValueError(
                f"is under {MIN_SECRETS_KEY_LENGTH} characters; "
                "make one with `openssl rand -hex 32`"
            )
        return SecretStr(key)


class GatewaySettings(SecretsSettings):
    gateway_url: HttpAddress | None = Field(
        default=None,
        description="The address of the Evolution API that is the gateway `default`. "
        "Other gateways are defined through the API.",
    )
    gateway_key: HeaderSecret | None = Field(default=None, description="Its global key.")

    @model_validator(mode="after")
    def _refuse_half_a_gateway(self) -> Self:
        if (self.gateway_url is None) != (self.gateway_key is None):
            raise ValueError("Set both RECADO_GATEWAY_URL and RECADO_GATEWAY_KEY, or neither")
        return self


class WebhookSettings(SecretsSettings):
    webhook_secret: HeaderSecret | None = Field(
        default=None,
        description="What a forwarder that serves all instances sends in x-recado-secret. "
        "It never goes to a gateway.",
    )
    webhook_url: HttpAddress | None = Field(
        default=None,
        description="connection-monitor's /webhooks/evolution, as the gateway reaches it. "
        "Set, binding an account registers it on an instance that has no webhook.",
    )

    @model_validator(mode="after")
    def _check_webhook(self) -> Self:
        if self.webhook_url and not (self.secrets_key or self.webhook_secret):
            raise ValueError("RECADO_WEBHOOK_URL needs RECADO_SECRETS_KEY or RECADO_WEBHOOK_SECRET")
        return self


class EndpointSettings(SecretsSettings):
    webhook_hosts: CommaList = Field(
        default=[],
        description="Hosts (or host:port) that webhook endpoints may name although they are not "
        "public.",
    )


class MediaSettings(SettingsGroup):
    media_hosts: CommaList = Field(
        default=[],
        description="Hosts (or host:port) that media URLs may name although they are not public.",
    )


class MediaStoreSettings(SettingsGroup):
    media_store: Annotated[str, AfterValidator(_bucket_url)] | None = Field(
        default=None,
        description="Keeps files in an S3-compatible store, as s3://bucket/prefix, in place of "
        "Postgres. The usual AWS_* variables give its endpoint, region and credentials.",
    )


class SendingSettings(SettingsGroup):
    max_attempts: int = Field(
        default=3, ge=1, description="Attempts at a send that certainly did not happen."
    )
    retry_base_seconds: float = Field(
        default=30, ge=0, description="The wait before the second attempt; it then doubles."
    )
    send_timeout_seconds: float = Field(
        default=90,
        gt=0,
        description="How long to wait for the gateway's answer to a send. A dead sender's claim "
        "that the gateway does not show is given up 6 s after this, or 31 s with a file.",
    )
    stale_claim_seconds: float = Field(
        default=300,
        gt=0,
        description="The longest that a claim lasts, whatever the send timeout, and how long "
        "after it a message at the gateway counts as proof. Keep it above the send timeout.",
    )
    sweep_seconds: float = Field(
        default=30, gt=0, description="How often overdue accounts are offered again."
    )
    connection_check_seconds: float = Field(
        default=60, gt=0, description="How often each account's connection is checked."
    )
    reply_grace_seconds: float = Field(
        default=15,
        ge=0,
        description="How long marketing and follow-ups with cancelOnReply wait after a "
        "reconnection, for replies and opt-outs that came while the phone was offline.",
    )
    reply_read_seconds: float = Field(
        default=30,
        gt=0,
        le=30,
        description="How recently an account's incoming messages must have been read "
        "for marketing or a follow-up to leave.",
    )
    notification_quiet_seconds: float = Field(
        default=300,
        ge=0,
        description="The least time between two notifications of one type about one account.",
    )


class TenantLimits(SettingsGroup):
    tenant_requests_per_second: float = Field(
        default=limits.TENANT_REQUESTS_PER_SECOND,
        gt=0,
        description="The requests that each replica takes from one tenant in a second. Its Kafka "
        "commands are counted apart, and slowed to the same rate.",
    )
    tenant_sockets: int = Field(
        default=limits.TENANT_SOCKETS,
        ge=1,
        description="The sockets that one tenant may have open on each notifier.",
    )
    tenant_media_mib: int = Field(
        default=limits.TENANT_MEDIA_MIB,
        ge=0,
        description="The uploaded and fetched media that one tenant may have stored.",
    )
    tenant_text_per_day: int = Field(
        default=limits.TENANT_TEXT_PER_DAY,
        ge=0,
        description="The characters of messages, edits and campaign rows that one tenant may "
        "give in a day, from midnight UTC.",
    )
    tenant_write_mib_per_second: float = Field(
        default=limits.TENANT_WRITE_MIB_PER_SECOND,
        ge=16,
        description="How fast each replica writes one tenant's campaigns and files to Postgres. "
        "Files are read at up to four times that.",
    )
    tenant_open_campaigns: int = Field(
        default=limits.TENANT_OPEN_CAMPAIGNS,
        ge=0,
        description="The campaigns with rows still to send that one tenant may have.",
    )


class CoreSettings(DatabaseSettings, MediaStoreSettings, SendingSettings, TenantLimits):
    """What every process that runs use cases needs."""


AnySettings = TypeVar("AnySettings", bound=BaseSettings)


def load(cls: type[AnySettings]) -> AnySettings:
    """Read `cls` from the environment, or raise `SettingsError` with one line for each fault."""
    try:
        return cls()
    except ValidationError as error:
        raise SettingsError("\n".join(_explain(cls, fault) for fault in error.errors())) from None
    except pydantic_settings.SettingsError as error:
        raise SettingsError(str(error)) from None


def _explain(cls: type[BaseSettings], fault: ErrorDetails) -> str:
    reason = fault["msg"].removeprefix("Value error, ")
    if not fault["loc"]:
        return f"{reason}."
    field = str(fault["loc"][0])
    variable = PREFIX + field.upper()
    if fault["type"] == "missing":
        return f"{variable} is not set. {cls.model_fields[field].description or ''}".rstrip()
    if fault["type"] == "value_error":
        return f"{variable} {reason}."
    return f"{variable} is wrong: {reason}."
