"""Encrypts the secrets that recado keeps, under the operator's RECADO_SECRETS_KEY."""

import hmac
from base64 import urlsafe_b64encode
from hashlib import sha256

from cryptography.fernet import Fernet, InvalidToken
from pydantic import SecretStr

from recado.domain.refusal import Refusal


class Sealer:
    def __init__(self, key: SecretStr | None) -> None:
        self._key = key
        self._fernet = None
        if key is not None:
            digest = sha256(f"recado sealed {key.get_secret_value()}".encode(errors="replace"))
            self._fernet = Fernet(urlsafe_b64encode(digest.digest()))

    def seal(self, secret: str) -> str:
        if self._fernet is None:
            detail = "recado keeps no secret until the operator sets RECADO_SECRETS_KEY."
            raise Refusal("featureDisabled", detail, "noSecretsKey")
        return self._fernet.encrypt(secret.encode()).decode()

    def token_for(self, purpose: str) -> str | None:
        """A secret that is worked out from the key, and so need not be kept."""
        if self._key is None:
            return None
        key = self._key.get_secret_value().encode(errors="replace")
        return hmac.new(key, f"recado {purpose}".encode(), "sha256").hexdigest()

    def opened(self, sealed: str) -> str | None:
        """None without the key that sealed it."""
        try:
            return self._fernet.decrypt(sealed).decode() if self._fernet else None
        except InvalidToken:
            return None
