"""What a campaign's author is told about its rows, gathered while they are read."""

from array import array
from collections import Counter
from collections.abc import Sequence
from datetime import datetime

from recado.contracts.campaigns import CampaignReport, ListWarning, Sample
from recado.contracts.lists import RejectedReason, WarningCode
from recado.domain.campaigns.placeholders import MessageText
from recado.domain.contacts.numbers import display_number
from recado.domain.contents import CampaignContent
from recado.sheets.checked_rows import Row

SAMPLES = 5
ROWS_PER_WARNING = 100


class ReportBuilder:
    def __init__(self, content: CampaignContent, message: MessageText) -> None:
        self.encoding: str | None = None
        self.accepted_rows = array("q")
        self.characters = 0
        self.rejected_by_reason = Counter[RejectedReason]()
        self.start: datetime | None = None
        self.finish: datetime | None = None
        self._content = content
        self._message = message
        self._samples: list[Sample] = []
        self._shows_accents = False
        self._warnings: dict[WarningCode, ListWarning] = {}

    @property
    def accepted(self) -> int:
        return len(self.accepted_rows)

    def accept(self, row: Row, characters: int) -> None:
        self.accepted_rows.append(row.row)
        self.characters += characters
        # A wrong encoding shows only in a row with accents, which may be the last one.
        if len(self._samples) < SAMPLES or (row.has_accents and not self._shows_accents):
            text = self._content.text_of_row(self._message.in_turn(row.values))
            number = display_number(row.address)
            self._samples.append(Sample(row=row.row, number=number, message=text))
            self._shows_accents |= row.has_accents
        for code in row.warnings:
            self.warn(code, 1, [row.row])

    def warn(self, code: WarningCode, count: int, rows: Sequence[int] = ()) -> None:
        if not count:
            return
        if code not in self._warnings:
            self._warnings[code] = ListWarning(code=code, count=0, rows=[])
        warning = self._warnings[code]
        warning.count += count
        warning.rows.extend(rows[: ROWS_PER_WARNING - len(warning.rows)])

    def report(self, campaign_id: str | None, *, dry_run: bool) -> CampaignReport:
        """Without its rejected rows, which are put in as it is sent."""
        return CampaignReport(
            id=campaign_id,
            accepted=self.accepted,
            rejected=[],
            warnings=list(self._warnings.values()),
            samples=self._samples,
            encoding=self.encoding,
            expected_start=self.start,
            expected_finish=self.finish,
            dry_run=dry_run,
        )
