"""`recado token` prints a signed JWT."""

from datetime import timedelta

from recado.cli.running import fail
from recado.runtime.auth import KNOWN_PERMISSIONS, TENANT_PERMISSIONS, mint_token
from recado.runtime.settings import TokenSettings, load


async def print_token(
    tenant: str, user: str, permissions: list[str] | None, name: str | None, hours: float
) -> None:
    settings = load(TokenSettings)
    if settings.jwt_secret is None:
        fail("Set RECADO_JWT_SECRET. With JWKS alone, tokens come from the identity provider.")
    if unknown := sorted(set(permissions or ()) - set(KNOWN_PERMISSIONS)):
        fail(f"{', '.join(unknown)}: choose among {', '.join(sorted(KNOWN_PERMISSIONS))}.")
    token = mint_token(
        settings.jwt_secret,
        tenant=tenant,
        user=user,
        permissions=permissions or TENANT_PERMISSIONS,
        name=name,
        lifetime=timedelta(hours=hours),
        issuer=settings.jwt_issuer,
        audience=settings.jwt_audience,
    )
    print(token)
