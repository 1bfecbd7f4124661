"""Whether each cancel, failure and hold had a cause that can be seen from outside."""

import math

from tests.chaos.evidence import ROUNDING
from tests.chaos.history import ROLLBACKS

ATTEMPTS = 3
FAILING_AFTER = 5
_POSTGRES_FAULTS = {"kill postgres", "freeze postgres", *ROLLBACKS}
# The faults that can fail a send without a call, by the failure's code.
_FAILS_WITHOUT_A_CALL = {
    "not_called": {"freeze whatsapp-sender", *_POSTGRES_FAULTS},
    "gateway_unreachable": {"close the gateway's port", "take the gateway down"},
}
# recado may notice a new Postgres this long after the fault is over.
_NOTICED_WITHIN_SECONDS = 10


def has_cause_to_cancel(seen, message, cancel):
    """Something that gives this reason had been asked for, or had happened, by then."""
    causes = [(stop.cancels, stop.asked) for stop in seen.bulk_cancels_of(message)]
    if message.cancel in ("yes", "maybe"):
        causes.append(("agent", message.cancel_asked))
    if message.expires:
        causes.append(("expired", message.expires))
    for record in seen.records[message.after[0]] if message.after else ():
        causes += [("previous_not_sent", it.at) for it in seen.events[record.id] if ends_unsent(it)]
    return any(reason == cancel.reason and at <= cancel.at + ROUNDING for reason, at in causes)


def ends_unsent(event):
    return event.type == "MessageCancelled" or _is_bad(event)


def causeless_failures(seen, message):
    """Each failed attempt needs a refusal by the gateway or by a receipt, or a fault."""
    is_on_cloud = seen.history.accounts[message.account].per_second is not None
    for claim in seen.claims[message.tag]:
        for failure in (event for event in claim.outcomes if event.type == "SendFailed"):
            # A call that arrived all the same is reported as misreported, or as sent twice.
            faults = {fault.name for fault in seen.faults_during(claim.began, failure.at)}
            causes = _FAILS_WITHOUT_A_CALL.get(failure.reason, set())
            if failure.reason == "gateway_error" and message.has_file and is_on_cloud:
                # The file is uploaded before the call, and the gateway lists no uploads.
                causes = _FAILS_WITHOUT_A_CALL["gateway_unreachable"]
            if not (claim.calls or faults & causes):
                yield f"{message.tag} failed as {failure.reason}, with no call and no such fault"
            elif _gave_up_early(seen, claim, failure):
                yield f"{message.tag} failed for good before its {ATTEMPTS} attempts"


def _gave_up_early(seen, claim, failure):
    # A refusal that is heard only after the claim went stale is final.
    is_final = failure.until is None and failure is claim.outcomes[0]
    attempts = sum(event.type == "SendFailed" for event in seen.events[claim.id])
    return is_final and failure.reason == "gateway_error" and attempts < ATTEMPTS


def causeless_holds(seen, account):
    failing, counted_from = seen.holds(account, "failing"), -math.inf
    for began, ended in failing:
        if (run := _longest_bad_run(seen, account, counted_from, began)) < FAILING_AFTER:
            yield f"{account} was paused as failing after {run} failures in a row"
        counted_from = ended
    for at in seen.history.accounts[account].found_failing:
        if not any(began <= at <= ended for began, ended in failing):
            yield f"{account} read as failing, and no event said so"
    for began, _ in seen.holds(account, "recovering"):
        faults = seen.faults_during(began - _NOTICED_WITHIN_SECONDS, began)
        if _POSTGRES_FAULTS.isdisjoint(fault.name for fault in faults):
            yield f"{account} was held as recovering, with no fault of Postgres"


def _longest_bad_run(seen, account, since, until):
    """The most sends in a row that stood as failed or unconfirmed at `until`."""
    longest = run = 0
    for claim in seen.claims_on[account]:
        news = [event for event in claim.outcomes if event.at <= until]
        is_bad = any(event.at >= since and _is_bad(event) for event in news)
        if is_bad and not (news[-1].type == "MessageSent" and news[-1].at < until):
            longest = max(longest, run := run + 1)
        elif any(event.type == "MessageSent" for event in news):
            run = 0
    return longest


def _is_bad(event):
    return event.type == "SendUnconfirmed" or (event.type == "SendFailed" and event.until is None)
