"""A campaign's lines are kept apart from its account, which would otherwise grow with each.

The account has one summary for all the campaign lines that the same rules govern. Within a
summary the earliest line always goes first, so a claim reads only that one.
"""

from recado.domain import events as ev
from recado.domain.messages.message import RETRY_MARK
from recado.domain.queues.sub_queues import Line
from recado.domain.stored import Stored, replace

_SUMMARY = "campaigns:"


class CampaignLine(Stored, frozen=True):
    account_id: str
    name: str
    line: Line

    @property
    def recorded_part(self) -> tuple[str, int] | None:
        """What the log alone decides, for comparing it with its replay."""
        return (slot_of(self.name, self.line), self.line.waiting) if self.line.waiting else None


def slot_of(name: str, line: Line) -> str:
    """The name under which an account counts a line: its own, or a campaign's summary's."""
    if line.campaign_id is None:
        return name
    marks = "+followup" * line.has_follow_ups + "+paused" * line.paused
    return _SUMMARY + line.kind + marks + RETRY_MARK * name.endswith(RETRY_MARK)


def is_summary(name: str) -> bool:
    return name.startswith(_SUMMARY)


def names_of(campaign_id: str) -> tuple[str, str]:
    """Rows that wait to be tried again stand apart from the others."""
    return campaign_id, campaign_id + RETRY_MARK


def first_line(event: ev.CampaignAccepted) -> Line:
    due, follow_ups = event.send_at, event.cancel_on_reply
    return Line(event.kind, event.campaign_id, event.accepted, due, event.arrival, due, follow_ups)


def opened(lines: dict[str, Line], summary: str, earliest: list[CampaignLine]) -> dict[str, Line]:
    """A summary's earliest lines stand by themselves, and it keeps only those behind them."""
    lines = lines | {it.name: it.line for it in earliest}
    whole = lines.pop(summary)
    if earliest and (rest := whole.waiting - sum(it.line.waiting for it in earliest)) > 0:
        first, arrival = earliest[-1].line.bound
        lines[summary] = replace(whole, waiting=rest, first=first, arrival=arrival + 1)
    return lines
