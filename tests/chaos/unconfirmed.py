"""Why a message ended unconfirmed, and whether recado could have known better."""

from tests.chaos.losses import last_moments

LOSE_WEBHOOKS = "lose or repeat webhooks"
_NEVER_READ = "the gateway was down, and took the call without reading it"
_UNCLEAR_ANSWERS = {
    "server_error": "the Cloud API answered with an error that promises nothing",
    "hang": "the gateway hung without sending",
    "reset": "the gateway cut the connection without sending",
    "proxy": "a proxy answered 5xx, and the gateway had not sent",
    "timed_out": "the gateway timed out without sending",
    "cut": "the connection was cut, and then the gateway did not send",
    "proxy_gives_up": "a proxy gave up, and then the gateway did not send",
    "slow": "the gateway stalled, and then did not send",
}


def got_a_status(history, call):
    """A status of the Cloud API names its claim. It may be lost, or be taken back by a rollback."""
    spans = [(it.began, it.ended) for it in history.faults if it.name == LOSE_WEBHOOKS]
    spans += [last_moments(history, it.rollback) for it in history.faults if it.rollback]
    return not any(began <= call.ended + 1 and call.began <= ended for began, ended in spans)


def explain(seen, message, record):
    """The cause, and whether it is one that no sender could have seen through."""
    claim = next(it for it in reversed(seen.claims[message.tag]) if it.id == record.id)
    calls = claim.calls
    faults = {fault.name for fault in seen.faults_during(claim.began, claim.ended)}
    killed, frozen = "kill whatsapp-sender" in faults, "freeze whatsapp-sender" in faults
    account = seen.history.accounts[message.account]
    if claim.was_lost and account.per_second:
        return "it may have left in a rollback's last moments, and there is no history", True
    if claim.was_lost and not any(
        it.gateway_id and it.began < claim.ended for it in seen.calls_on[message.account]
    ):
        return "it may have left in a rollback's last moments, and the history was empty", True
    if not calls:
        if account.several_calls and "take the gateway down" in faults:
            return _NEVER_READ, True
        if killed:
            return "no call reached the gateway, because its sender was killed", True
        if "close the gateway's port" in faults:
            return "the gateway's port closed under the call", True
        return "no call reached the gateway, and its sender lived to say so", False
    call = calls[-1]
    if call.in_history:
        return "the gateway's history has it, or a status named its claim", False
    if call.gateway_id:
        return "the gateway sent it, and its row or its status was lost", True
    if call.fault in _UNCLEAR_ANSWERS:
        return _UNCLEAR_ANSWERS[call.fault], True
    if killed or frozen:
        return "the gateway refused it, and its sender was killed or frozen before it knew", True
    if call.text is None and "take the gateway down" in faults:
        return _NEVER_READ, True
    return "the gateway refused it clearly", False
