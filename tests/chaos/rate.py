"""An account on the Cloud API keeps its rate, and has at most five seconds' worth under way."""

from bisect import bisect_right

from tests.chaos.evidence import tag_of

SECONDS_IN_FLIGHT = 5


def excesses(seen, account, per_second):
    # A busy simulator stamps a call late. So a call is known only to have begun since its claim.
    claims = [it for it in seen.claims_on[account] if not it.was_lost]
    called = [it for it in claims if it.calls]
    for index in range(len(called) - per_second):
        calls = [it.calls[0] for it in called[index : index + per_second + 1]]
        if (span := max(it.began for it in calls) - called[index].began) < 1:
            yield f"{account}: {len(calls)} calls within {span:.3f} s from {tag_of(calls[0])}"
    ends = sorted(it.ended for it in claims)
    for count, claim in enumerate(claims, 1):
        if (under_way := count - bisect_right(ends, claim.began)) > SECONDS_IN_FLIGHT * per_second:
            yield f"{account}: {under_way} calls were under way with {claim.tag}'s"
