"""Each account's webhook secret.

Whoever has an instance's token can read its webhook's headers at the gateway, so a secret must open
that instance alone. It is worked out from a key and never stored. Its first half names the
binding, and its second half signs the first, so a wrong one is refused before any body is read.
"""

import hashlib
import hmac
import json
from collections.abc import Sequence

from recado.domain.accounts.account import Account

_HALF = 32


class WebhookSecrets:
    """The first key makes secrets, and any of them verifies one."""

    def __init__(self, keys: Sequence[str], operators: str | None) -> None:
        self._keys = keys
        self._operators = operators

    def of(self, tenant: str, account: Account) -> str:
        binding = _binding(tenant, account)
        return binding + _signature(self._keys[0], binding)

    def is_operators(self, secret: str) -> bool:
        return self._operators is not None and _same(secret, self._operators)

    def is_genuine(self, secret: str) -> bool:
        """Whether it is the operator's, or was made here for some account."""
        binding, signature = secret[:_HALF], secret[_HALF:]
        signed = any(_same(signature, _signature(key, binding)) for key in self._keys)
        return signed or self.is_operators(secret)

    def opens(self, secret: str, tenant: str, account: Account) -> bool:
        """For a secret that is genuine."""
        return self.is_operators(secret) or secret[:_HALF] == _binding(tenant, account)


def _binding(tenant: str, account: Account) -> str:
    """It has the time of binding in it, so that binding again withdraws the old secret."""
    parts = json.dumps([tenant, account.id, account.instance, account.bound_at.timestamp()])
    return hashlib.sha256(parts.encode()).hexdigest()[:_HALF]


def _signature(key: str, binding: str) -> str:
    message = f"recado webhook {binding}".encode(errors="replace")
    return hmac.new(key.encode(), message, "sha256").hexdigest()[:_HALF]


def _same(one: str, other: str) -> bool:
    return hmac.compare_digest(one.encode(errors="replace"), other.encode())
