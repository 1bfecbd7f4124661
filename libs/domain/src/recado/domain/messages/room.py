"""How many messages may wait on a ticket, for an author and in an account's queue."""

from recado.contracts import limits
from recado.domain.accounts.account import Account
from recado.domain.refusal import Refusal
from recado.domain.tenants.settings import SchedulingSettings


def is_ticket_full(rules: SchedulingSettings, on_ticket: int) -> bool:
    return on_ticket >= rules.max_pending_per_ticket


def check_limits(rules: SchedulingSettings, on_ticket: int, by_agent: int) -> None:
    if is_ticket_full(rules, on_ticket):
        raise Refusal(
            "ticketLimitReached",
            f"The ticket already has {on_ticket} pending message(s), counting all authors'; "
            "cancel one of yours, or wait for one to leave.",
            most=rules.max_pending_per_ticket,
        )
    if by_agent >= rules.max_pending_per_agent:
        raise Refusal(
            "agentLimitReached",
            f"You already have {by_agent} pending message(s); cancel one first.",
            most=rules.max_pending_per_agent,
        )


def check_room(account: Account, more: int) -> None:
    if sum(counts.pending for counts in account.jobs.values()) + more > limits.WAITING_JOBS:
        raise Refusal(
            "queueFull",
            f"An account holds at most {limits.WAITING_JOBS:,} waiting jobs; let some leave first.",
        )
