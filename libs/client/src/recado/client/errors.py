"""What a call can raise."""

from ..contracts.errors import ErrorCode
from ..contracts.reasons import Params, Reason


class RecadoError(Exception):
    pass


class Refused(RecadoError):
    """recado said no, and changed nothing. `code` and `reason` are stable, and `detail` is not."""

    def __init__(
        self,
        status: int,
        code: ErrorCode,
        detail: str,
        reason: Reason | None = None,
        params: Params | None = None,
    ) -> None:
        super().__init__(f"{code}: {detail}")
        self.status = status
        self.code = code
        self.detail = detail
        self.reason = reason
        self.params = params or {}


class Unavailable(RecadoError):
    """No definite answer came, so a write may or may not have happened.

    A creation is safe to repeat with this `idempotency_key`.
    """

    def __init__(self, reason: str, idempotency_key: str | None = None) -> None:
        super().__init__(reason)
        self.idempotency_key = idempotency_key
