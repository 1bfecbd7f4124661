"""Settings that are each valid, but may not do what their operator means."""

from collections.abc import AsyncIterator
from datetime import timedelta
from urllib.parse import urlsplit

from recado.cli.doctor.finding import Finding
from recado.domain.policy import CALL_SHARE_OF_CLAIM, SendPolicy
from recado.gateways.providers import DEFAULT_WEBHOOK_PATH as WEBHOOK_PATH
from recado.runtime.jwks import KeySet, KeysUnavailable
from recado.runtime.settings import SendingSettings, TokenSettings, WebhookSettings

GOOD_SECRET_LENGTH = 32


async def check_tokens(settings: TokenSettings) -> AsyncIterator[Finding]:
    if settings.jwt_secret and len(settings.jwt_secret) < GOOD_SECRET_LENGTH:
        yield Finding("warn", "RECADO_JWT_SECRET is short; make one with `openssl rand -hex 32`.")
    elif settings.jwt_secret:
        yield Finding("ok", "HS256 tokens are verified with RECADO_JWT_SECRET.")
    if settings.jwt_previous_secret:
        yield Finding(
            "warn",
            "RECADO_JWT_PREVIOUS_SECRET still verifies tokens; unset it once they have expired.",
        )
    if settings.jwks_url:
        yield await _published_keys(KeySet(settings.jwks_url))
        if urlsplit(settings.jwks_url).scheme == "http":
            yield Finding("warn", "Anyone on the path can replace the keys; use https for JWKS.")


async def _published_keys(keys: KeySet) -> Finding:
    try:
        await keys.find(None)
    except KeysUnavailable:
        return Finding("FAIL", "RECADO_JWKS_URL gives no key set; check the address and provider.")
    if not keys.current():
        return Finding("FAIL", "RECADO_JWKS_URL lists no public signing key; publish one.")
    return Finding("ok", f"RECADO_JWKS_URL lists {len(keys.current())} signing key(s).")


async def check_webhook(settings: WebhookSettings) -> AsyncIterator[Finding]:
    if not (settings.secrets_key or settings.webhook_secret):
        yield Finding(
            "ok",
            "It is not set here, and replies are read from the gateway's history. "
            "RECADO_SECRETS_KEY and RECADO_WEBHOOK_URL make that quicker, and receipts complete.",
        )
    elif settings.webhook_url is None:
        yield Finding("ok", "It is on. Without RECADO_WEBHOOK_URL, you register it at the gateway.")
    elif not settings.secrets_key:
        yield Finding(
            "warn",
            "Each account's secret is made from RECADO_WEBHOOK_SECRET, so changing that changes "
            "them all. Set RECADO_SECRETS_KEY to give them a key of their own.",
        )
    elif not urlsplit(settings.webhook_url).path.endswith(WEBHOOK_PATH):
        yield Finding("warn", f"End RECADO_WEBHOOK_URL in {WEBHOOK_PATH}, unless a proxy maps it.")
    else:
        yield Finding("ok", "It is on, and recado registers it on instances that have none.")


async def check_timing(settings: SendingSettings) -> AsyncIterator[Finding]:
    timeout, stale = settings.send_timeout_seconds, settings.stale_claim_seconds
    if stale * CALL_SHARE_OF_CLAIM < timeout:
        yield Finding(
            "FAIL",
            f"A claim goes stale at {stale:g} s, which cuts short a send that may take {timeout:g} "
            "s; set RECADO_STALE_CLAIM_SECONDS to twice RECADO_SEND_TIMEOUT_SECONDS or more.",
        )
    else:
        policy = SendPolicy(send_timeout=timedelta(0, timeout), stale_claim=timedelta(0, stale))
        text, file = (policy.claim_lasts(has_file=it).total_seconds() for it in (False, True))
        yield Finding(
            "ok",
            f"A send may take {timeout:g} s; a dead sender's claim that the gateway does not show "
            f"goes stale at {text:g} s, or {file:g} s with a file.",
        )
