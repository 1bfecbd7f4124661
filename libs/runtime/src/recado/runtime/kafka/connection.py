"""Reaching the cluster, and saying why when that fails."""

import asyncio
import random
import ssl
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Any
from urllib.parse import urlsplit

import stamina
import structlog
from aiokafka import AIOKafkaClient
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.conn import create_conn
from aiokafka.errors import KafkaConnectionError, KafkaError, NodeNotReadyError

from recado.runtime.kafka.closed_connections import treat_closed_as_broken
from recado.runtime.settings import KafkaSettings, SettingsError

log = structlog.get_logger()

ADMIN_TIMEOUT_SECONDS = 20.0
CONNECT_TIMEOUT_MS = 5000
RETRY_BACKOFF_MS = 200
RECONNECT_SECONDS = 1.0
COMPLAIN_EVERY_SECONDS = 60.0

# The admin client asks a broker at random, and one that has died stays on its list for a while.
of_any_broker = stamina.AsyncRetryingCaller(
    attempts=12, wait_initial=0.01, wait_max=0.01, wait_jitter=0
).on(NodeNotReadyError)


class KafkaUnavailable(Exception):
    """Kafka did not answer, or refused. Whatever was being published may still arrive."""


def client_options(settings: KafkaSettings) -> dict[str, Any]:
    """Keyword arguments that any aiokafka client takes."""
    treat_closed_as_broken()
    return {"bootstrap_servers": settings.kafka_servers.split(","), **_security_options(settings)}


def _security_options(settings: KafkaSettings) -> dict[str, Any]:
    tls = _tls_context(settings)
    if not (settings.kafka_username and settings.kafka_password):
        return {"security_protocol": "SSL" if tls else "PLAINTEXT", "ssl_context": tls}
    return {
        "security_protocol": "SASL_SSL" if tls else "SASL_PLAINTEXT",
        "ssl_context": tls,
        # aiokafka's default, PLAIN, would hand the password to whoever answers.
        "sasl_mechanism": settings.kafka_sasl_mechanism or "SCRAM-SHA-512",
        "sasl_plain_username": settings.kafka_username,
        "sasl_plain_password": settings.kafka_password.get_secret_value(),
    }


def _tls_context(settings: KafkaSettings) -> ssl.SSLContext | None:
    if not (settings.kafka_tls or settings.kafka_ca_file or settings.kafka_cert_file):
        return None
    try:
        context = ssl.create_default_context(cafile=settings.kafka_ca_file)
    except OSError:
        raise SettingsError("RECADO_KAFKA_CA_FILE must be readable PEM certificates.") from None
    if settings.kafka_cert_file:
        try:
            context.load_cert_chain(settings.kafka_cert_file, settings.kafka_key_file, password="")
        except OSError:
            raise SettingsError(
                "RECADO_KAFKA_CERT_FILE and RECADO_KAFKA_KEY_FILE must be a readable PEM "
                "certificate and its own key, with no passphrase."
            ) from None
    return context


@asynccontextmanager
async def admin_client(
    settings: KafkaSettings, seconds: float | None = ADMIN_TIMEOUT_SECONDS
) -> AsyncIterator[AIOKafkaAdminClient]:
    """A client for `seconds` of requests. Any failure of them is raised as `KafkaUnavailable`."""
    admin = AIOKafkaAdminClient(**client_options(settings), request_timeout_ms=CONNECT_TIMEOUT_MS)
    try:
        async with asyncio.timeout(seconds):
            try:
                await admin.start()
            except KafkaConnectionError:
                raise KafkaUnavailable(await _diagnose(settings)) from None
            yield admin
    except (KafkaError, TimeoutError) as error:
        raise KafkaUnavailable(f"Kafka did not complete a request: {error!r}.") from error
    finally:
        await admin.close()


async def _diagnose(settings: KafkaSettings) -> str:
    """aiokafka drops the reason why it could not bootstrap, so ask one broker again."""
    broker = urlsplit("//" + settings.kafka_servers.split(",")[0])
    host, port = broker.hostname, broker.port or 9092
    where = f"Kafka at {host}:{port}"
    try:
        connection = await create_conn(
            host, port, request_timeout_ms=CONNECT_TIMEOUT_MS, **_security_options(settings)
        )
    except ssl.SSLCertVerificationError as error:
        return (
            f"{where} has a certificate that is not trusted ({error.verify_message}); "
            "check RECADO_KAFKA_CA_FILE and the host's name."
        )
    except (OSError, KafkaError) as error:
        match getattr(error, "errno", None), isinstance(error, KafkaError):
            case 58, True:  # SASL_AUTHENTICATION_FAILED
                return (
                    f"{where} refused the username or password; "
                    "check RECADO_KAFKA_USERNAME and RECADO_KAFKA_PASSWORD."
                )
            case 33, True:  # UNSUPPORTED_SASL_MECHANISM
                return f"{where} does not offer this mechanism; set RECADO_KAFKA_SASL_MECHANISM."
        return (
            f"{where} cannot be reached ({type(error).__name__}); check that it is running, "
            "RECADO_KAFKA_SERVERS, and whether it expects TLS."
        )
    connection.close()
    return f"{where} accepts connections but no requests; it may be starting, or expect SASL."


async def reachable(client: AIOKafkaClient) -> bool:
    """Whether some broker is connected. While one is, this sends no request."""
    for broker in client.cluster.brokers():
        if await client.ready(broker.nodeId):
            return True
    return False


async def stay_connected(role: str, session: Callable[[], Awaitable[None]]) -> None:
    """Begin a new session whenever the last one ends, until cancelled."""
    complained_of, quiet_until = "", 0.0
    while True:
        try:
            await session()
        except Exception as error:
            # The text of any other error might quote a record.
            known = isinstance(error, KafkaUnavailable | KafkaError | SettingsError)
            reason = str(error) if known else type(error).__name__
            if reason != complained_of or time.monotonic() >= quiet_until:
                complained_of, quiet_until = reason, time.monotonic() + COMPLAIN_EVERY_SECONDS
                details = {} if known else {"exc_info": error}
                log.warning("kafka_unavailable", role=role, reason=reason, **details)
            await asyncio.sleep(random.uniform(RECONNECT_SECONDS / 2, RECONNECT_SECONDS))


async def close_within(seconds: float | None, *closings: Awaitable[object]) -> None:
    """Wait a while for clients to close. One that waits for Kafka goes on in the background."""
    # This also absorbs the cancellations of aiokafka's inner tasks, which its stop() lets escape.
    await asyncio.wait([asyncio.gather(*closings, return_exceptions=True)], timeout=seconds)
