"""The installation's gateways, and pairing a phone at one."""

import re
from datetime import datetime
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    AnyHttpUrl,
    ConfigDict,
    Field,
    StrictStr,
    ValidationError,
    model_validator,
)
from pydantic.alias_generators import to_camel
from pydantic_core import PydanticCustomError

from .fields import Camel, CamelRequest, Id, Number, Request, Snake
from .words import ConnectionState

DEFAULT_GATEWAY = "default"
Provider = Literal["evolution", "cloud"]
# The fields that each provider needs, and those that it may have besides.
_NEEDED: dict[Provider, tuple[str, ...]] = {
    "evolution": ("url", "key"),
    "cloud": ("access_token", "app_secret", "business_account_id"),
}
_OPTIONAL = ("provider", "tenant_id", "url")
_URL = re.compile(r"https?://([\w.-]+|\[[0-9a-f:.]+\])(:[0-9]{1,5})?(/[\w./~%-]*)?", re.I | re.A)


def _base_address(url: str) -> str:
    if not (_URL.fullmatch(url := url.strip()) and _is_address(url)):
        complaint = "must be an http(s) address, without a user, a password or a query"
        raise PydanticCustomError("malformedUrl", complaint)
    return url.rstrip("/")


def _is_address(url: str) -> bool:
    try:
        return AnyHttpUrl(url).port != 0
    except ValidationError:
        return False


def _fits_in_a_header(secret: str) -> str:
    """A pasted secret often comes with a line break."""
    if not re.fullmatch(r"[ -~]+", secret := secret.strip()):
        raise PydanticCustomError("wrongFormat", "must be one line of ASCII characters")
    return secret


GatewayId = Annotated[StrictStr, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]{0,63}$")]
_Url = Annotated[StrictStr, Field(max_length=2048), AfterValidator(_base_address)]
_Secret = Annotated[StrictStr, Field(max_length=4096), AfterValidator(_fits_in_a_header)]


class GatewayInput(CamelRequest):
    """`evolution` needs `url` and `key`. `cloud` needs the other three, and may have a `url`."""

    model_config = ConfigDict(hide_input_in_errors=True)

    provider: Provider
    url: _Url | None = Field(default=None, description="For `cloud`, the Graph API and version.")
    key: _Secret | None = Field(default=None, repr=False)
    access_token: _Secret | None = Field(default=None, repr=False)
    app_secret: _Secret | None = Field(default=None, repr=False)
    business_account_id: Id | None = None
    tenant_id: Id | None = Field(default=None, description="Only this tenant may bind to it.")

    @model_validator(mode="after")
    def _has_its_providers_fields(self) -> Self:
        needed = _NEEDED[self.provider]
        for name, value in self:
            context = {"field": to_camel(name), "provider": self.provider}
            if value is None and name in needed:
                raise PydanticCustomError("required", "is required for {provider}", context)
            if value is not None and name not in (*needed, *_OPTIONAL):
                raise PydanticCustomError("unknownField", "is not a field of {provider}", context)
        return self


class Abilities(Camel):
    """What an account can do through its gateway."""

    history: bool = Field(description="recado can read what the instance sent and received.")
    connection_check: bool = Field(description="The connection is checked before each send.")
    templates: bool = Field(description="It sends templates, and has a 24-hour window.")
    pairing: bool
    several_calls: bool = Field(description="Without a gap, several calls are in flight.")


class GatewayRecord(Camel):
    id: str
    provider: Provider
    url: str
    business_account_id: str | None
    tenant_id: str | None
    abilities: Abilities
    read_only: bool = Field(description="The operator's variables define it.")
    accounts: int = Field(description="How many are bound to it.")
    webhook_path: str = Field(description="Where connection-monitor takes its events.")
    webhook_url: str | None = Field(description="The same, where RECADO_WEBHOOK_URL tells it.")
    webhook_verified_at: datetime | None = Field(
        description="For `cloud`, when Meta last showed that it has the webhook's address."
    )


class GatewayWithToken(GatewayRecord):
    verify_token: str | None = Field(description="For `cloud`. Meta asks for it with the address.")


class PairInput(Request):
    number: Number | None = Field(default=None, description="The phone's own, for a pairing code.")


class Pairing(Snake):
    """Ask again every few seconds until `connection` is `open`, since a QR soon expires."""

    connection: ConnectionState
    qr: str | None = Field(description="An image's data URL.")
    pairing_code: str | None
