"""What the command shows. Every text from a file or the API passes through `printable`."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime

from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn
from rich.table import Column, Table

from recado.cli.terminal import printable
from recado.contracts.campaigns import CampaignRecord, CampaignReport, ListWarning
from recado.contracts.lists import WarningCode

REJECTED_ROWS_SHOWN = 50
WARNED_ROWS_SHOWN = 10
WARNINGS: dict[WarningCode, str] = {
    "severalNumbers": "The cell has several numbers, and only the first gets the message.",
    "repeatedNumber": "An earlier row has the same number, so that contact gets several messages.",
    "hiddenRows": "Hidden and filtered rows get the message too. Delete them to leave them out.",
    "otherSheets": "Other sheets seem to hold lists too, and only the first is read.",
    "ignoredOption": "A column is named like an option, but options are the same for all rows.",
    "strayBraces": "The message has braces that are no {{variable}}, and they are sent too.",
    "sendAtPassed": "--send-at has passed, so sending starts at once.",
    "willExpire": "At the account's pace, these rows expire before their turn.",
}
_WIDTH_IN_A_PIPE = 200


class Screen:
    def __init__(self) -> None:
        self._out, self._errors = (
            Console(stderr=stderr, markup=False, emoji=False, highlight=False)
            for stderr in (False, True)
        )
        self.is_terminal = self._out.file.isatty() and self._out.is_interactive
        if not self.is_terminal:
            self._out.width = _WIDTH_IN_A_PIPE

    def say(self, text: str) -> None:
        self._out.print(printable(text, prose=True), soft_wrap=True)

    def warn(self, text: str) -> None:
        self._errors.print(printable(text, prose=True), soft_wrap=True)

    def report(self, report: CampaignReport) -> None:
        if rejected := report.rejected:
            rows = (
                (str(it.row), it.number, it.reason, it.detail)
                for it in rejected[:REJECTED_ROWS_SHOWN]
            )
            self._table("Rejected rows", ("Row", "Number", "Reason", "Detail"), rows)
            if (more := len(rejected) - REJECTED_ROWS_SHOWN) > 0:
                self.say(f"And {more:,} more; --rejected FILE saves them all.\n")
        if report.samples:
            samples = ((str(it.row), it.number, it.message) for it in report.samples)
            self._table("Samples", ("Row", "Number", "Message"), samples)
        if report.warnings:
            warnings = (
                (it.code, f"{it.count:,}", _first_rows(it), WARNINGS[it.code])
                for it in report.warnings
            )
            self._table("Warnings", ("Warning", "Count", "Rows", "Detail"), warnings)
        if report.encoding:
            self.say(f"Read as {report.encoding}. If accents look wrong, give --encoding.")
        reasons = Counter(it.reason for it in rejected).most_common()
        why = ", ".join(f"{count:,} {reason}" for reason, count in reasons)
        self.say(f"{report.accepted:,} accepted, {len(rejected):,} rejected{why and f' ({why})'}.")

    def expected_finish(self, at: datetime | None) -> None:
        self.say(f"Expected finish: {_local(at)}.")

    @contextmanager
    def following(self) -> Iterator[Callable[[CampaignRecord], None]]:
        """Draws a bar on a terminal. Elsewhere it prints each hundredth, and each new state."""
        progress = Progress(
            BarColumn(),
            MofNCompleteColumn(),
            TextColumn("{task.description}", markup=False, table_column=Column(overflow="fold")),
            console=self._out,
        )
        task = progress.add_task("")
        shown: object = None

        def draw(record: CampaignRecord) -> None:
            progress.update(
                task, total=record.accepted, completed=ended(record), description=_state(record)
            )
            progress.start()

        def write(record: CampaignRecord) -> None:
            nonlocal shown
            step = (100 * ended(record) // record.accepted, record.status, record.blocked_by)
            if step != shown:
                shown = step
                self.say(f"{ended(record)}/{record.accepted} {_state(record)}")

        try:
            yield draw if self.is_terminal else write
        finally:
            if progress.live.is_started:
                progress.stop()

    def _table(self, title: str, names: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
        columns = (
            Column(name, overflow="fold", justify="right" if name in ("Row", "Count") else "left")
            for name in names
        )
        table = Table(*columns, title=title, title_justify="left", box=box.SIMPLE_HEAD)
        for row in rows:
            table.add_row(*(printable(cell, prose=True) for cell in row))
        self._out.print(table)


def ended(record: CampaignRecord) -> int:
    """Counts no further than the first round, as a recurring campaign never runs out of jobs."""
    return min(record.sent + record.failed + record.cancelled, record.accepted)


def totals(record: CampaignRecord) -> str:
    unconfirmed = f" ({record.unconfirmed:,} unconfirmed)" if record.unconfirmed else ""
    failed = f"{record.failed:,} failed{unconfirmed}"
    return f"{record.sent:,} sent, {failed}, {record.cancelled:,} cancelled"


def _first_rows(warning: ListWarning) -> str:
    rows = warning.rows[:WARNED_ROWS_SHOWN]
    return ", ".join(map(str, rows)) + (", ..." if 0 < len(rows) < warning.count else "")


def _state(record: CampaignRecord) -> str:
    if ended(record) == record.accepted:
        return "done"
    failed = f"{record.failed:,} failed, " if record.failed else ""
    if record.blocked_by:
        return f"{failed}waiting: {record.blocked_by}"
    if record.status == "scheduled":
        return f"starts {_local(record.send_at)}"
    return failed + (f"until {_local(record.expected_finish)}" if record.pending else "sending")


def _local(at: datetime | None) -> str:
    return f"{at.astimezone():%Y-%m-%d %H:%M:%S %Z}" if at else "over five years away"
