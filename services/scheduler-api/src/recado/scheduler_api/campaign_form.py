"""Reads the parts of a campaign's multipart form, and refuses any that would go unused."""

from python_multipart.exceptions import FormParserError
from starlette.datastructures import FormData
from starlette.formparsers import MultiPartException, MultiPartParser

from recado.contracts import limits
from recado.contracts.campaigns import CampaignOptions
from recado.contracts.fields import near_miss
from recado.domain.refusal import Refusal
from recado.scheduler_api.call import Call

MAX_BYTES = limits.LIST_BYTES + limits.MEDIA_BYTES + limits.REQUEST_BYTES
_FILE_BYTES = {"file": limits.LIST_BYTES, "media": limits.MEDIA_BYTES}
_PARTS = {"file", *CampaignOptions.model_fields}
_LONGEST_NAME_SHOWN = 64


class _Parser(MultiPartParser):
    """Keeps files in memory, and stops at the first wrong part or byte over a part's limit."""

    spool_max_size = MAX_BYTES
    is_complete = False
    _part_size = 0

    def on_headers_finished(self) -> None:
        super().on_headers_finished()
        self._part_size = 0
        if (name := self._current_part.field_name) not in _PARTS:
            raise _unknown(name[:_LONGEST_NAME_SHOWN])

    def on_part_end(self) -> None:
        name = self._current_part.field_name
        if any(name == earlier for earlier, _ in self.items):
            detail = f"{name}: is in the form more than once. Give it once."
            raise Refusal("invalidRequest", detail, "repeatedPart", field=name)
        if self._current_part.file is not None and name not in _FILE_BYTES:
            detail = f"{name}: must be a text field, not an attached file."
            raise Refusal("invalidRequest", detail, "textRequired", field=name)
        super().on_part_end()

    def on_part_data(self, data: bytes, start: int, end: int) -> None:
        name = self._current_part.field_name
        most = _FILE_BYTES.get(name, limits.REQUEST_BYTES)
        self._part_size += end - start
        if self._part_size > most:
            detail = f"The part {name} is over {most // limits.MIB} MiB."
            raise Refusal("tooLarge", detail, "partTooLarge", field=name, most=most)
        super().on_part_data(data, start, end)

    def on_end(self) -> None:
        self.is_complete = True


async def read_parts(call: Call) -> FormData:
    parser = _Parser(call.headers, call.stream(), max_part_size=MAX_BYTES)
    try:
        form = await parser.parse()
    except (MultiPartException, FormParserError, LookupError) as error:
        raise _invalid(str(error)) from None
    if not parser.is_complete:
        # The parser drops a part that never ends, and that part may be dry_run.
        raise _invalid("it ends before its closing boundary")
    return form


def _unknown(name: str) -> Refusal:
    meant = near_miss(name, _PARTS)
    detail = f"{name}: is not a known field" + (f"; it is spelt {meant}." if meant else ".")
    return Refusal("invalidRequest", detail, "unknownField", field=name)


def _invalid(cause: str) -> Refusal:
    return Refusal("invalidRequest", f"body: is not a valid form ({cause}).", "invalidForm")
