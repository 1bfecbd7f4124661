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


def log_and_count(tx: Tx) -> None:
    outcomes: list[str] = []
    for entry in tx.entries:
        event = entry.event
        will_retry = isinstance(event, ev.SendFailed) and event.retry_at is not None
        if outcome := "retried" if will_retry else _OUTCOME_OF.get(type(event)):
            outcomes.append(outcome)
        _log(tx.tenant_id, event, will_retry)
    for outcome in set(outcomes):
        OUTCOMES.labels(outcome).inc(outcomes.count(outcome))


def _log(tenant: str, event: ev.Event, will_retry: bool) -> None:
    match event:
        case ev.MessageSent(account_id=account, gap=gap):
            line = "WhatsApp message sent successfully" if account else "message_posted"
            log.info(line, tenant=tenant, account=account, message=event.id)
            if gap is not None:
                log.info("Next WhatsApp job delay set", tenant=tenant, account=account, seconds=gap)
        case ev.SendEnded():
            where = {"tenant": tenant, "account": event.account_id, "message": event.id}
            how = {"error": getattr(event, "error", None), "will_retry": will_retry}
            log.warning("send_not_confirmed", outcome=type(event).__name__, **where, **how)
        case ev.QueuePaused() | ev.QueueResumed():
            line = _PAUSE_LINES.get(event.reason, "queue_paused")
            if isinstance(event, ev.QueueResumed):
                is_back = event.reason in ("disconnected", "gateway_unreachable")
                line = _RECONNECTED if is_back and not event.still_held_by else "queue_hold_lifted"
            account, user = event.account_id, event.user_id
            log.info(line, tenant=tenant, account=account, user=user, reason=event.reason)
        case ev.CommandRejected(command_id=command):
            log.info("command_rejected", tenant=tenant, command=command, code=event.message)
