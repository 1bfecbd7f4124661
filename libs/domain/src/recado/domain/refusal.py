"""A request that the rules turn down."""

from recado.contracts.errors import STATUS_OF, ErrorCode


class Refusal(Exception):
    """`detail` names the cause and the remedy in a sentence, and holds no text or phone number."""

    def __init__(self, code: ErrorCode, detail: str) -> None:
        super().__init__(code, detail)
        self.code: ErrorCode = code
        self.detail = detail

    @property
    def status(self) -> int:
        return STATUS_OF[self.code]
