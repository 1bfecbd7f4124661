"""A request that the rules turn down."""

from recado.contracts.errors import STATUS_OF, Error, ErrorCode
from recado.contracts.reasons import Params, Reason


class Refusal(Exception):
    """`detail` names the cause and the remedy in a sentence, and holds no text or phone number.

    A code that covers several causes comes with a `reason`, and with the names and figures of
    the sentence as `params`, so that a caller can word it in another language.
    """

    def __init__(
        self,
        code: ErrorCode,
        detail: str,
        reason: Reason | None = None,
        /,
        **params: str | int | float | list[str],
    ) -> None:
        super().__init__(code, detail)
        self.code: ErrorCode = code
        self.detail = _storable(detail)
        self.reason = reason
        self.params: Params = {}
        for name, value in params.items():
            if isinstance(value, list):
                value = [_storable(item) for item in value]
            self.params[name] = _storable(value) if isinstance(value, str) else value

    @property
    def status(self) -> int:
        return STATUS_OF[self.code]

    def as_error(self) -> Error:
        return Error(
            statusCode=self.status,
            message=self.code,
            detail=self.detail,
            reason=self.reason,
            params=self.params if self.reason or self.params else None,
        )


def wrong_field(
    field: str, complaint: str, reason: Reason, **params: str | int | float | list[str]
) -> Refusal:
    """The commonest refusal. Its sentence and its `params` name the same field."""
    return Refusal("invalidRequest", f"{field}: {complaint}", reason, field=field, **params)


def drop_frames(error: BaseException | None) -> None:
    """A handled error's frames often refer back to it, and may hold a large body.

    Such a cycle waits for the garbage collector, which counts objects and not bytes.
    """
    while error is not None:
        error.__traceback__, error = None, error.__cause__ or error.__context__


def _storable(text: str) -> str:
    """A refusal may quote a field's name as the caller spelt it, and is stored and sent."""
    return text.replace("\x00", "?").encode(errors="replace").decode()
