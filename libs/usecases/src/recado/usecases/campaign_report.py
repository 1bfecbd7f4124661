"""What a campaign's author is told about its rows, gathered while they are read."""

from array import array
from collections import Counter
from collections.abc import Sequence
from datetime import datetime

from msgspec.structs import asdict

from recado.contracts.campaigns import CampaignReport, ListWarning, RejectedRow, Sample
from recado.contracts.lists import RejectedReason, WarningCode
from recado.domain.numbers import display_number
from recado.domain.recipients import Recipient, Rejected

SAMPLES = 5
ROWS_PER_WARNING = 100


class Tally:
    def __init__(self) -> None:
        self.encoding: str | None = None
        self.accepted_rows = array("q")
        self.rejected: list[RejectedRow] = []
        self.rejected_by_reason = Counter[RejectedReason]()
        self._samples: list[Sample] = []
        self._shows_accents = False
        self._warnings: dict[WarningCode, ListWarning] = {}

    @property
    def accepted(self) -> int:
        return len(self.accepted_rows)

    def accept(self, recipient: Recipient) -> None:
        self.accepted_rows.append(recipient.row)
        # A wrong encoding shows only in a row with accents, which may be the last one.
        if len(self._samples) < SAMPLES or (recipient.has_accents and not self._shows_accents):
            number = display_number(recipient.address)
            self._samples.append(Sample(row=recipient.row, number=number, message=recipient.text))
            self._shows_accents |= recipient.has_accents
        for code in recipient.warnings:
            self.warn(code, 1, [recipient.row])

    def reject(self, row: Rejected) -> None:
        self.rejected.append(RejectedRow(**asdict(row)))
        self.rejected_by_reason[row.reason] += 1

    def warn(self, code: WarningCode, count: int, rows: Sequence[int] = ()) -> None:
        if not count:
            return
        if code not in self._warnings:
            self._warnings[code] = ListWarning(code=code, count=0, rows=[])
        warning = self._warnings[code]
        warning.count += count
        warning.rows.extend(rows[: ROWS_PER_WARNING - len(warning.rows)])

    def report(
        self,
        campaign_id: str | None,
        start: datetime | None,
        finish: datetime | None,
        *,
        dry_run: bool,
    ) -> CampaignReport:
        return CampaignReport(
            id=campaign_id,
            accepted=self.accepted,
            rejected=self.rejected,
            warnings=list(self._warnings.values()),
            samples=self._samples,
            encoding=self.encoding,
            expected_start=start,
            expected_finish=finish,
            dry_run=dry_run,
        )
