"""A campaign's rows as messages: who gets which text, and which rows are rejected and why.

The iterators are lazy, and may raise a Refusal as late as after the last row.
"""

from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from datetime import datetime

from msgspec import Struct

from recado.contracts.limits import LIST_ROWS, REFERENCE_CHARACTERS
from recado.contracts.lists import RejectedReason, WarningCode
from recado.contracts.reasons import Params
from recado.domain.campaigns.list_entries import (
    Entry,
    json_entries,
    table_entries,
    too_many_recipients,
)
from recado.domain.campaigns.number_cells import SCIENTIFIC, numbers_in
from recado.domain.campaigns.number_column import listed, shown
from recado.domain.campaigns.placeholders import MessageText
from recado.domain.campaigns.repeats import digest_of
from recado.domain.campaigns.row_times import COMPLAINTS, RowTiming, TimeReader
from recado.domain.campaigns.time_cells import NoTime
from recado.domain.contacts.numbers import contact_of, to_address
from recado.domain.refusal import Refusal

_LONGEST_NUMBER_SHOWN = 100
# It sees each entry on its way, and passes it on.
Keep = Callable[[Iterable[Entry]], Iterator[Entry]]


class Recipient(Struct):
    """`has_accents` is about the row's own values, which a wrong encoding would garble."""

    row: int
    address: str
    text: str
    has_accents: bool = False
    warnings: tuple[WarningCode, ...] = ()
    values: Mapping[str, str] = {}
    reference: str | None = None
    # Its own time, where it has one.
    at: datetime | None = None
    digest: bytes = b""


class Rejected(Struct, frozen=True):
    """`number` is as it was written. `cause` and `params` say in codes what `detail` says."""

    row: int
    number: str
    reason: RejectedReason
    detail: str
    cause: str | None = None
    params: Params = {}


def recipients_of_table(
    rows: Iterable[tuple[int, list[str]]],
    message: MessageText,
    *,
    number_column: str | None,
    country: str | None,
    reference_column: str | None = None,
    hidden: Container[int] = (),
    timing: RowTiming | None = None,
    keep: Keep = iter,
) -> Iterator[Recipient | Rejected]:
    entries = table_entries(rows, message, number_column, reference_column, hidden, timing)
    return _judge(keep(entries), message, country, timing, from_file=True)


def recipients_of_list(
    items: Iterable[Mapping[str, object]],
    message: MessageText,
    *,
    country: str | None,
    number_column: str | None = None,
    reference_column: str | None = None,
    timing: RowTiming | None = None,
    keep: Keep = iter,
) -> Iterator[Recipient | Rejected]:
    entries = json_entries(items, message, number_column or "number", reference_column, timing)
    return _judge(keep(entries), message, country, timing, from_file=False)


def _judge(
    entries: Iterable[Entry],
    message: MessageText,
    country: str | None,
    timing: RowTiming | None,
    *,
    from_file: bool,
) -> Iterator[Recipient | Rejected]:
    times = timing and TimeReader(timing)
    first_rows: dict[object, int] = {}
    contacts: set[str] = set()
    count, needs_country = 0, False
    for count, entry in enumerate(entries, 1):
        if count > LIST_ROWS:
            raise too_many_recipients()
        outcome = _outcome(entry, message, country, from_file=from_file)
        if times and isinstance(outcome, Recipient):
            outcome = _timed(outcome, entry, times)
        if isinstance(outcome, Rejected):
            needs_country = needs_country or outcome.reason == "countryRequired"
            yield outcome
            continue
        contact = contact_of(outcome.address)
        digest = outcome.digest = digest_of(contact, outcome.text)
        first = first_rows.setdefault((digest, outcome.at) if times else digest, entry.row)
        if first != entry.row:
            detail = f"Row {first} has the same number and text."
            yield _reject(entry, "duplicate", detail, first_row=first)
            continue
        if contact in contacts:
            outcome.warnings += ("repeatedNumber",)
        contacts.add(contact)
        yield outcome
    if not count:
        raise Refusal("invalidRequest", "The list has no recipients.", "noRecipients")
    if times:
        times.finish()
    if needs_country and not first_rows:
        raise Refusal(
            "countryRequired",
            "The list's numbers do not say which country they are in. Give the campaign's "
            "country, set the tenant's defaultCountry, or write each with + and its country code.",
            "listNeedsCountry",
            field="country",
        )


def _outcome(
    entry: Entry, message: MessageText, country: str | None, *, from_file: bool
) -> Recipient | Rejected:
    if not entry.number:
        return _reject(entry, "missingValue", "The row has no number.", "noNumber")
    number, *others = numbers_in(entry.number)
    if SCIENTIFIC.fullmatch(number):
        return _reject(
            entry,
            "roundedNumber",
            "A spreadsheet has rounded the number, and its last digits are lost. Format the "
            "column as text and enter the numbers again.",
        )
    try:
        address = to_address(number, country, from_file=from_file)
    except Refusal as refusal:
        if refusal.code != "invalidNumber" and refusal.code != "countryRequired":
            raise
        params = {name: value for name, value in refusal.params.items() if name != "field"}
        return _reject(entry, refusal.code, refusal.detail, refusal.reason, **params)

    if rejected := _unfit_for(message, entry):
        return rejected
    text = message.render(entry.values)
    if text.isspace():
        return _reject(entry, "missingValue", "The text is blank.", "blankText")
    warnings = entry.warnings
    if others and not all(_is_same_contact(other, address, country) for other in others):
        warnings += ("severalNumbers",)
    if message.has_stray_braces:
        warnings += ("strayBraces",)
    has_accents = not all(map(str.isascii, entry.values.values()))
    reference = entry.reference or None
    return Recipient(entry.row, address, text, has_accents, warnings, entry.values, reference)


def _timed(it: Recipient, entry: Entry, times: TimeReader) -> Recipient | Rejected:
    timing = times.timing
    if not any(entry.time_cells[:1]):
        columns = [timing.column]
        detail = f"The row has no value for {listed(columns)}."
        return _reject(entry, "missingValue", detail, "emptyValue", columns=shown(columns))
    try:
        it.at = times.time_of(entry.time_cells, entry.names)
    except NoTime as error:
        return _reject(entry, "invalidDate", COMPLAINTS[error.cause], error.cause)
    if it.at <= timing.campaign.due:
        return _reject(entry, "dateInPast", "The row's time has passed.")
    if it.at - timing.before < timing.campaign.due:
        it.warnings += ("sendAtPassed",)
    return it


def _unfit_for(message: MessageText, entry: Entry) -> Rejected | None:
    if entry.overflows:
        return _reject(
            entry,
            "missingValue",
            "The row has more cells than the header, so its values may be in the wrong columns. "
            "Put quotes around a value that holds the separator.",
            "extraCells",
        )
    if empty := [name for name, value in entry.values.items() if not value]:
        detail = f"The row has no value for {listed(empty)}."
        return _reject(entry, "missingValue", detail, "emptyValue", columns=shown(empty))
    if message.length(entry.values) > message.longest:
        detail = f"The text is over {message.longest:,} characters."
        return _reject(entry, "textTooLong", detail, most=message.longest)
    if len(entry.reference) > REFERENCE_CHARACTERS:
        detail = f"The reference is over {REFERENCE_CHARACTERS} characters."
        return _reject(entry, "referenceTooLong", detail, most=REFERENCE_CHARACTERS)
    return None


def _is_same_contact(number: str, address: str, country: str | None) -> bool:
    try:
        return contact_of(to_address(number, country)) == contact_of(address)
    except Refusal:
        return False


def _reject(
    entry: Entry,
    reason: RejectedReason,
    detail: str,
    cause: str | None = None,
    /,
    **params: str | int | float | list[str],
) -> Rejected:
    return Rejected(entry.row, entry.number[:_LONGEST_NUMBER_SHOWN], reason, detail, cause, params)
