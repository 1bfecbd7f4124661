"""Whether a notifier with these settings could sign the webhook endpoints' deliveries."""

from collections.abc import AsyncIterator

from recado.cli.doctor.finding import Finding
from recado.cli.doctor.reading import UNREAD, read
from recado.domain.endpoints.endpoint import Endpoint
from recado.runtime.settings import DatabaseSettings, SecretsSettings
from recado.store.across_tenants import endpoints_that_are_on
from recado.usecases.plumbing.sealing import Sealer

MOST_NAMED = 10


class Settings(DatabaseSettings, SecretsSettings):
    pass


async def check(settings: Settings) -> AsyncIterator[Finding]:
    endpoints = await read(settings.database_url, endpoints_that_are_on)
    if endpoints is None:
        yield UNREAD
    elif settings.secrets_key is None:
        yield _without_a_key(len(endpoints))
    else:
        yield _under_the_key(endpoints, Sealer(settings.secrets_key))


def _without_a_key(count: int) -> Finding:
    if not count:
        return Finding("ok", "None is on. Tenants can make one once RECADO_SECRETS_KEY is set.")
    # It is no failure, because a dispatcher's or a sender's environment rightly lacks the key.
    return Finding(
        "warn",
        f"RECADO_SECRETS_KEY is not set here, and a notifier without it calls none of the {count} "
        "that are on; give the notifier and scheduler-api the key that they were made under.",
    )


def _under_the_key(endpoints: list[tuple[str, Endpoint]], sealer: Sealer) -> Finding:
    closed = [
        f"{it.id} of {tenant}"
        for tenant, it in endpoints
        if sealer.opened(it.settings.sealed_secret) is None
    ]
    if not closed:
        return Finding("ok", f"{len(endpoints)} on, and RECADO_SECRETS_KEY opens every secret.")
    named = ", ".join(closed[:MOST_NAMED]) + (" and more" if len(closed) > MOST_NAMED else "")
    return Finding(
        "FAIL",
        f"RECADO_SECRETS_KEY does not open the secrets of {len(closed)} of the {len(endpoints)} "
        f"that are on, so they are not called ({named}); set the key that they were made under, "
        "or have each tenant rotate its endpoints' secrets.",
    )
