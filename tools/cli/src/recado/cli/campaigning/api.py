"""The campaign routes, and where to find them."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any, TypeVar

import httpx
from pydantic import BaseModel, ValidationError

from recado.cli.campaigning.upload import Upload
from recado.cli.running import DEV_ENVIRONMENT, fail
from recado.contracts.answers import Data, Page
from recado.contracts.campaigns import CampaignRecord, CampaignReport
from recado.contracts.directory import TenantSettings
from recado.contracts.errors import Error

Shape = TypeVar("Shape", bound=BaseModel)
_PATH = "/whatsapp/campaigns"
_UPLOAD_SECONDS = 600


class Refused(Exception):
    """The API said no, and asking again will not help."""


class NoAnswer(Exception):
    """The request may or may not have been applied."""


class CampaignApi:
    def __init__(self, http: httpx.Client) -> None:
        self._http = http

    def latest(self, account: str | None) -> CampaignRecord | None:
        page = self._ask(Page[CampaignRecord], "GET", _PATH, params=_on(account) | {"limit": "1"})
        return next(iter(page.results), None)

    def country(self) -> str | None:
        return self._ask(TenantSettings, "GET", "/settings").default_country

    def create(self, upload: Upload) -> CampaignReport:
        return self._ask(
            CampaignReport,
            "POST",
            _PATH,
            params=_on(upload.account),
            data=upload.fields,
            files=upload.files,
            headers={"Idempotency-Key": upload.key},
            timeout=httpx.Timeout(_UPLOAD_SECONDS, connect=10),
        )

    def progress(self, campaign_id: str) -> CampaignRecord:
        return self._ask(CampaignRecord, "GET", f"{_PATH}/{campaign_id}")

    def _ask(self, shape: type[Shape], method: str, path: str, **request: Any) -> Shape:
        place = self._http.base_url.netloc.decode()
        try:
            answer = self._http.request(method, path, **request)
        except httpx.TransportError as error:
            raise NoAnswer(
                f"No answer from {place}: {str(error).rstrip('.') or 'timed out'}."
            ) from None
        if answer.is_server_error:
            raise NoAnswer(f"{place} is unavailable ({answer.status_code}).")
        try:
            if answer.is_success:
                return shape.model_validate(Data[Any].model_validate_json(answer.content).data)
            refusal = Error.model_validate_json(answer.content)
        except ValidationError:
            raise Refused(
                f"{place} answered {answer.status_code}, but not as recado does. Check --url."
            ) from None
        if refusal.message in ("rateLimited", "requestTimeout"):
            raise NoAnswer(refusal.detail)
        raise Refused(f"{refusal.detail} ({refusal.message})")


@contextmanager
def connect(url: str | None, token: str | None) -> Iterator[CampaignApi]:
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
        base = httpx.URL(url.rstrip("/").removesuffix("/api/v1") + "/api/v1")
    except httpx.InvalidURL:
        base = httpx.URL()
    if base.scheme not in ("http", "https") or not base.host:
        fail("--url must be an address such as https://recado.example.com.")
    headers = {"Authorization": f"Bearer {token}"}
    with httpx.Client(base_url=base, headers=headers, timeout=30, trust_env=not is_local) as http:
        yield CampaignApi(http)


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


def _on(account: str | None) -> dict[str, str]:
    return {} if account is None else {"account_id": account}
