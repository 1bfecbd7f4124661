"""Finds the API's address and a token, in the options or beside a running `recado dev`."""

import json
from datetime import timedelta

import httpx

from recado.cli.running import DEV_ENVIRONMENT, fail
from recado.client import Client


def client_for(url: str | None, token: str | None, account: str | None) -> Client:
    is_local = not url
    if not url:
        if not DEV_ENVIRONMENT.is_file():
            fail("Give --url and --token (RECADO_API_URL, RECADO_TOKEN), or start `recado dev`.")
        dev = json.loads(DEV_ENVIRONMENT.read_text())
        url, token = str(dev["api"]), token or _demo_token(dev["variables"])
    token = (token or "").strip()
    if not (token and token.isascii() and token.isprintable()):
        fail("Give the account owner's JWT in --token or RECADO_TOKEN.")
    try:
        address = httpx.URL(url)
    except httpx.InvalidURL:
        address = httpx.URL()
    if address.scheme not in ("http", "https") or not address.host:
        fail("--url must be an address such as https://recado.example.com.")
    # The command repeats requests itself, so that it can tell the user when it does.
    return Client(
        str(address), token, account_id=account, attempts=1, timeout=30, trust_env=not is_local
    )


def _demo_token(variables: dict[str, str]) -> str | None:
    from recado.runtime.auth import mint_token

    if not (secret := variables.get("RECADO_JWT_SECRET")):
        return None
    return mint_token(
        secret,
        tenant="demo",
        user="agent",
        permissions=["MESSAGE_CREATE", "MESSAGE_READ"],
        lifetime=timedelta(days=30),
        issuer=variables.get("RECADO_JWT_ISSUER"),
        audience=variables.get("RECADO_JWT_AUDIENCE"),
    )
