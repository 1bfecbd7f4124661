"""The waits between the tries of a request, or of a connection to the socket."""

from collections.abc import AsyncIterable
from functools import cache

import stamina
from stamina.instrumentation import get_on_retry_hooks, set_on_retry_hooks
from stamina.typing import RetryHook

FIRST_WAIT_SECONDS = 0.25
_NAME = "recado.client"


def tries(attempts: int | None) -> AsyncIterable[stamina.Attempt]:
    """A try is repeated if it raises stamina's `TryAgain`. With no `attempts`, there is no end."""
    _keep_out_of_the_logs()
    return stamina.retry_context(
        on=(),
        attempts=attempts,
        timeout=None,
        wait_initial=FIRST_WAIT_SECONDS,
        wait_max=10,
        wait_jitter=FIRST_WAIT_SECONDS,
        name=_NAME,
    )


@cache
def _keep_out_of_the_logs() -> None:
    """Hides the client's retries from stamina's global hooks, which still log all others."""

    def for_others(hook: RetryHook) -> RetryHook:
        return lambda details: None if details.name == _NAME else hook(details)

    set_on_retry_hooks([for_others(hook) for hook in get_on_retry_hooks()])
