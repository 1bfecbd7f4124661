"""The columns that a campaign's options name."""

from collections.abc import Collection, Sequence

from msgspec import Struct

from recado.contracts.reasons import Reason
from recado.domain.campaigns.number_column import columns_named, listed, shown
from recado.domain.refusal import Refusal, wrong_field


class ColumnOption(Struct, frozen=True):
    field: str
    if_ambiguous: Reason
    if_unknown: Reason

    def column(self, asked: str, names: Sequence[str]) -> int | None:
        matches = columns_named(asked, names)
        if len(matches) > 1:
            fitting = [names[column] for column in matches]
            complaint = f"it fits several columns: {listed(fitting)}. Rename all but one."
            raise wrong_field(self.field, complaint, self.if_ambiguous, columns=shown(fitting))
        return next(iter(matches), None)

    def not_among(self, names: Collection[str]) -> Refusal:
        known = f"The columns are {listed(names)}" if names else "Add a header row that names them"
        complaint = f"no column has this name. {known}."
        return wrong_field(self.field, complaint, self.if_unknown, columns=shown(names))


REFERENCE = ColumnOption("reference_column", "ambiguousReferenceColumn", "unknownReferenceColumn")
SEND_AT = ColumnOption("send_at_column", "ambiguousSendAtColumn", "unknownSendAtColumn")
