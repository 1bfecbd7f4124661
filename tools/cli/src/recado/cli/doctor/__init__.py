"""doctor: checks whatever is configured, says what is not, and leaves nothing changed."""

import asyncio
import os
from collections.abc import AsyncIterator, Callable
from typing import Any

from recado.cli.dead_letters import LetterSettings
from recado.cli.doctor import endpoints, gateway, kafka, media_store, postgres, rules
from recado.cli.doctor.finding import Finding
from recado.cli.running import fail
from recado.cli.terminal import printable
from recado.runtime import settings as groups

Check = Callable[[Any], AsyncIterator[Finding]]

# A row has a subject, its variables, its settings and its check. A subject that lists variables
# is skipped unless one of them is set.
_CHECKS: list[tuple[str, tuple[str, ...], type[groups.SettingsGroup], Check]] = [
    ("Postgres", ("DATABASE_URL",), groups.DatabaseSettings, postgres.check),
    ("Kafka", ("KAFKA_SERVERS",), LetterSettings, kafka.check),
    ("Gateway", ("GATEWAY_URL", "GATEWAY_KEY"), groups.GatewaySettings, gateway.check_default),
    ("Gateways", ("DATABASE_URL",), gateway.Settings, gateway.check_named),
    ("Webhook", (), groups.WebhookSettings, rules.check_webhook),
    ("Endpoints", ("DATABASE_URL",), endpoints.Settings, endpoints.check),
    ("Media", ("MEDIA_STORE",), groups.MediaStoreSettings, media_store.check),
    ("Tokens", ("JWT_SECRET", "JWKS_URL"), groups.TokenSettings, rules.check_tokens),
    ("Timing", (), groups.SendingSettings, rules.check_timing),
]


async def examine() -> None:
    results = await asyncio.gather(*(_findings(*check[1:]) for check in _CHECKS))
    for (subject, *_), findings in zip(_CHECKS, results, strict=True):
        for level, text in findings:
            print(f"{level:6}{subject:10}{printable(text)}")
    levels = [finding.level for findings in results for finding in findings]
    if problems := levels.count("FAIL"):
        fail(f"{problems} problem(s).")
    if levels.count("skip") == sum(bool(variables) for _, variables, *_ in _CHECKS):
        fail("Nothing is configured; run this with the services' RECADO_* variables.")


async def _findings(
    variables: tuple[str, ...], group: type[groups.SettingsGroup], check: Check
) -> list[Finding]:
    names = [groups.PREFIX + name for name in variables]
    if names and not any(map(os.environ.get, names)):
        return [Finding("skip", f"Not checked: {' or '.join(names)} is not set.")]
    try:
        return [finding async for finding in check(groups.load(group))]
    except groups.SettingsError as error:
        return [Finding("FAIL", line) for line in str(error).splitlines()]
