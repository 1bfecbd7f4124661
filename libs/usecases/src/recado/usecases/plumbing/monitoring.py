"""Log lines and metrics for what has been committed. They hold ids, never text or numbers."""

import structlog
from prometheus_client import Counter

from recado.domain import events as ev
from recado.usecases.plumbing.tx import Tx

log = structlog.get_logger()

OUTCOMES = Counter("recado_outcomes", "How messages and attempts ended.", ["outcome"])
_OUTCOME_OF: dict[type[ev.Event], str] = {
    ev.MessageSent: "sent",
    ev.SendFailed: "failed",
    ev.SendUnconfirmed: "unconfirmed",
    ev.SendAborted: "aborted",
    ev.MessageCancelled: "cancelled",
    ev.CommandRejected: "rejected",
}
for _outcome in (*_OUTCOME_OF.values(), "retried"):
    OUTCOMES.labels(_outcome)

_PAUSE_LINES = {
    "disabled": "Queue disabled for user",
    "disconnected": "WhatsApp disconnected, pausing queue",
}
_RECONNECTED = "User queue resumed automatically after reconnection"
_LOGGED = {*_OUTCOME_OF, ev.QueuePaused, ev.QueueResumed} - {ev.MessageCancelled}


def log_and_count(tx: Tx) -> None:
    outcomes: dict[str, int] = {}
    for entry in tx.entries:
        event = entry.event
        if outcome := _OUTCOME_OF.get(type(event)):
            outcome = "retried" if outcome == "failed" and _will_retry(event) else outcome
            outcomes[outcome] = outcomes.get(outcome, 0) + 1
        if type(event) is ev.MessageSent:
            _log_sent(tx.tenant_id, event)
        elif type(event) in _LOGGED:
            _log(tx.tenant_id, event)
    for outcome, count in outcomes.items():
        OUTCOMES.labels(outcome).inc(count)


def _will_retry(event: ev.Event) -> bool:
    return isinstance(event, ev.SendFailed) and event.retry_at is not None


def _log_sent(tenant: str, event: ev.MessageSent) -> None:
    account = event.account_id
    line = "WhatsApp message sent successfully" if account else "message_posted"
    log.info(line, tenant=tenant, account=account, message=event.id)
    if event.gap is not None:
        log.info("Next WhatsApp job delay set", tenant=tenant, account=account, seconds=event.gap)


def _log(tenant: str, event: ev.Event) -> None:
    match event:
        case ev.SendEnded():
            log.warning(
                "send_not_confirmed",
                outcome=type(event).__name__,
                tenant=tenant,
                account=event.account_id,
                message=event.id,
                error=getattr(event, "error", None),
                will_retry=_will_retry(event),
            )
        case ev.QueuePaused() | ev.QueueResumed():
            if isinstance(event, ev.QueuePaused):
                line = _PAUSE_LINES.get(event.reason, "queue_paused")
            else:
                reconnected = event.reason in ("disconnected", "gateway_unreachable")
                line = (
                    _RECONNECTED if reconnected and not event.still_held_by else "queue_hold_lifted"
                )
            log.info(
                line,
                tenant=tenant,
                account=event.account_id,
                user=event.user_id,
                reason=event.reason,
            )
        case ev.CommandRejected():
            log.info(
                "command_rejected", tenant=tenant, command=event.command_id, code=event.message
            )
