"""The caller's token, and the permissions that a route lists in its `dependencies`."""

from fastapi import Depends, Security, params
from fastapi.security import HTTPBearer
from starlette.datastructures import Headers
from starlette.types import Scope

from recado.domain.refusal import Refusal
from recado.runtime.auth import Authenticator, Caller

bearer = HTTPBearer(
    scheme_name="token",
    bearerFormat="JWT",
    description="With the claims `sub`, `tenantId`, `permissions` (a list) and `exp`.",
    auto_error=False,
)

# FastAPI runs dependencies only after it has read the body, so GuardedRoute checks these scopes.
ANY_TOKEN = Security(bearer)
MESSAGE_CREATE = Security(bearer, scopes=["MESSAGE_CREATE"])
MESSAGE_READ = Security(bearer, scopes=["MESSAGE_READ"])
MESSAGE_UPDATE = Security(bearer, scopes=["MESSAGE_UPDATE"])
MESSAGE_DELETE = Security(bearer, scopes=["MESSAGE_DELETE"])
MESSAGE_SUPERVISE = Security(bearer, scopes=["MESSAGE_SUPERVISE"])
TENANT_ADMIN = Security(bearer, scopes=["TENANT_ADMIN"])
PLATFORM_ADMIN = Security(bearer, scopes=["PLATFORM_ADMIN"])
GATEWAY_ADMIN = Security(bearer, scopes=["GATEWAY_ADMIN"])


class AnyPermission:
    """A route lists `Depends(AnyPermission(...))` where any one of several permissions will do."""

    def __init__(self, *permissions: str) -> None:
        self.permissions = permissions

    async def __call__(self) -> None:
        """GuardedRoute has made the check by the time that FastAPI calls this."""


def any_of(*permissions: str) -> list[params.Depends]:
    return [ANY_TOKEN, Depends(AnyPermission(*permissions))]


async def identify(scope: Scope, authenticator: Authenticator) -> Caller | Exception:
    """Returns a failure for the route to raise, because the console's files need no token."""
    scheme, _, token = Headers(scope=scope).get("authorization", "").partition(" ")
    if scheme.lower() != "bearer":
        return Refusal("unauthorized", "Send a token, as Authorization: Bearer <JWT>.")
    try:
        return await authenticator.caller(token.strip())
    except Exception as error:
        return error


def authorise(caller: Caller | Exception, *permissions: str) -> Caller:
    if isinstance(caller, Exception):
        raise caller
    if caller.is_contact:
        raise Refusal("forbidden", "A contact's token cannot be used here.", "contactToken")
    for permission in permissions:
        if permission not in caller.permissions:
            detail = f"The token lacks the permission {permission}."
            raise Refusal("forbidden", detail, "missingPermission", permission=permission)
    return caller


def authorise_any(caller: Caller, *permissions: str) -> None:
    if permissions and not any(it in caller.permissions for it in permissions):
        detail = f"The token lacks the permission {' or '.join(permissions)}."
        raise Refusal("forbidden", detail, "missingPermission", permission=permissions[0])
