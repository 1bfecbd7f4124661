"""Turns a bearer token into the caller it stands for."""

import math
import re
import time
from collections import OrderedDict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta
from typing import TYPE_CHECKING, Any

import jwt

from recado.runtime.jwks import KeySet

if TYPE_CHECKING:
    from pydantic import SecretStr

    from recado.runtime.settings import TokenSettings

TENANT_PERMISSIONS = (
    "MESSAGE_CREATE",
    "MESSAGE_READ",
    "MESSAGE_UPDATE",
    "MESSAGE_DELETE",
    "MESSAGE_SUPERVISE",
    "TENANT_ADMIN",
    "PLATFORM_ADMIN",
)
# This one reaches past its token's tenant, so a token has it only where it is asked for by name.
KNOWN_PERMISSIONS = (*TENANT_PERMISSIONS, "GATEWAY_ADMIN")

MAX_TOKEN_LENGTH = 16 * 1024
MAX_ID_LENGTH = 128
CACHED_TOKENS = 4096
# An issuer whose clock runs ahead must not have fresh tokens refused. Expiry gets no such grace.
CLOCK_SKEW_SECONDS = 60

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_EXPIRED = "The token has expired; get a new one."
_MALFORMED = "The token is not a well-formed JWT."


class Unauthorized(Exception):
    """The token proves nothing. The text says why, and is safe to show to the caller."""


@dataclass(frozen=True, slots=True)
class Caller:
    tenant: str
    user: str
    name: str | None
    permissions: frozenset[str]
    expires_at: float
    is_contact: bool


class Authenticator:
    def __init__(self, settings: "TokenSettings") -> None:
        self._settings = settings
        self._keys = KeySet(settings.jwks_url) if settings.jwks_url else None
        self._verified: OrderedDict[str, tuple[Caller, jwt.PyJWK | str]] = OrderedDict()

    async def caller(self, token: str) -> Caller:
        """Raises `Unauthorized`, or `KeysUnavailable` when the token cannot be judged yet."""
        known = self._verified.get(token)
        if known and self._still_trusted(known[1]):
            caller = known[0]
        else:
            caller = await self._verify(token)
        if caller.expires_at <= time.time():
            raise Unauthorized(_EXPIRED)
        return caller

    def _still_trusted(self, key: jwt.PyJWK | str) -> bool:
        # Each fetch of the keys makes new objects, so cached tokens are then verified again.
        return isinstance(key, str) or (self._keys is not None and key in self._keys.current())

    async def _verify(self, token: str) -> Caller:
        if len(token) > MAX_TOKEN_LENGTH:
            raise Unauthorized(f"The token is longer than {MAX_TOKEN_LENGTH} characters.")
        if not token.isascii():
            raise Unauthorized(_MALFORMED)
        try:
            key = await self._key_for(jwt.get_unverified_header(token))
            try:
                claims = self._decode(token, key)
            except jwt.InvalidSignatureError:
                if not (isinstance(key, str) and self._settings.jwt_previous_secret):
                    raise
                claims = self._decode(token, self._settings.jwt_previous_secret.get_secret_value())
        except jwt.PyJWTError as error:
            raise Unauthorized(_explain(error)) from None
        caller = _read_claims(claims)
        self._verified[token] = caller, key
        if len(self._verified) > CACHED_TOKENS:
            self._verified.popitem(last=False)
        return caller

    def _decode(self, token: str, key: jwt.PyJWK | str) -> dict[str, Any]:
        return jwt.decode(
            token,
            key,
            algorithms=["HS256" if isinstance(key, str) else key.algorithm_name],
            issuer=self._settings.jwt_issuer,
            audience=self._settings.jwt_audience,
            leeway=CLOCK_SKEW_SECONDS,
            options={
                "require": ["exp", "sub", "tenantId"],
                "verify_aud": self._settings.jwt_audience is not None,
                "verify_sub": False,  # PyJWT refuses integers.
                "verify_jti": False,
                "verify_iat": False,
            },
        )

    async def _key_for(self, header: dict[str, Any]) -> jwt.PyJWK | str:
        """The header only picks a key; the key alone decides which algorithm is accepted."""
        algorithm = header.get("alg")
        if algorithm == "HS256" and self._settings.jwt_secret:
            return self._settings.jwt_secret.get_secret_value()
        if self._keys is None or not str(algorithm).startswith(("RS", "PS", "ES", "Ed")):
            raise jwt.InvalidAlgorithmError
        key = await self._keys.find(header.get("kid"))
        if key is None:
            raise Unauthorized("The token's signing key is not among the issuer's published keys.")
        return key


def _explain(error: jwt.PyJWTError) -> str:
    match error:
        case jwt.ExpiredSignatureError():
            return _EXPIRED
        case jwt.ImmatureSignatureError():
            return "The token is not valid yet; check its nbf claim and the issuer's clock."
        case jwt.MissingRequiredClaimError():
            return f"The token lacks the claim {error.claim}."
        case jwt.InvalidIssuerError():
            return "The token comes from another issuer than the one configured."
        case jwt.InvalidAudienceError():
            return "The token is meant for another audience than the one configured."
        case jwt.InvalidAlgorithmError():
            return "The token is signed with an algorithm that is not accepted here."
        case jwt.InvalidSignatureError():
            return "The token's signature is wrong; it was signed with another key, or altered."
        case _:
            return _MALFORMED


def _read_claims(claims: dict[str, Any]) -> Caller:
    permissions = claims.get("permissions") or []
    if not isinstance(permissions, list) or not all(isinstance(p, str) for p in permissions):
        raise Unauthorized("The token's permissions claim must be a list of strings.")
    name = claims.get("name")
    if name is not None and (not isinstance(name, str) or _UNSTORABLE.search(name)):
        raise Unauthorized("The token's name claim must be text with no NUL or lone surrogate.")
    expires_at = claims["exp"]
    if type(expires_at) not in (int, float) or not expires_at < 1e18:
        raise Unauthorized("The token's exp claim must be a number of seconds since 1970.")
    return Caller(
        tenant=_read_id(claims, "tenantId"),
        user=_read_id(claims, "sub"),
        name=name or None,
        permissions=frozenset(permissions).intersection(KNOWN_PERMISSIONS),
        expires_at=float(expires_at),
        is_contact=claims.get("sendType") == "contact",
    )


def _read_id(claims: dict[str, Any], claim: str) -> str:
    value = claims[claim]
    if type(value) is int:
        value = str(value)
    if not isinstance(value, str) or not 0 < len(value) <= MAX_ID_LENGTH:
        raise Unauthorized(
            f"The token's {claim} claim must be an integer or 1 to {MAX_ID_LENGTH} characters."
        )
    if _UNSTORABLE.search(value):
        raise Unauthorized(f"The token's {claim} claim holds a NUL or a lone surrogate.")
    return value


def mint_token(
    secret: "str | SecretStr",
    *,
    tenant: str,
    user: str,
    permissions: Iterable[str],
    name: str | None = None,
    lifetime: timedelta = timedelta(hours=12),
    issuer: str | None = None,
    audience: str | None = None,
) -> str:
    claims = {
        "sub": user,
        "tenantId": tenant,
        "permissions": sorted(permissions),
        "exp": math.ceil(time.time() + lifetime.total_seconds()),
        "name": name,
        "iss": issuer,
        "aud": audience,
    }
    return jwt.encode(
        {claim: value for claim, value in claims.items() if value is not None},
        secret if isinstance(secret, str) else secret.get_secret_value(),
        algorithm="HS256",
    )
