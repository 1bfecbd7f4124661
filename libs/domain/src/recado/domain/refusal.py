"""A request that the rules turn down."""

from recado.contracts.errors import STATUS_OF, Error, ErrorCode


class Refusal(Exception):
    """`detail` names the cause and the remedy in a sentence, and holds no text or phone number."""

    def __init__(self, code: ErrorCode, detail: str) -> None:
        super().__init__(code, detail)
        self.code: ErrorCode = code
        # It may quote a field's name as the caller spelt it, and must be fit to store and send.
        self.detail = detail.replace("\x00", "?").encode(errors="replace").decode()

    @property
    def status(self) -> int:
        return STATUS_OF[self.code]

    def as_error(self) -> Error:
        return Error(statusCode=self.status, message=self.code, detail=self.detail)
