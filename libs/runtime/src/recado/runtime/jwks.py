"""An identity provider's public keys, kept current without making requests wait."""

import asyncio
import math
import time

import jwt
import structlog

log = structlog.get_logger()

REFRESH_SECONDS = 300.0
MIN_REFETCH_SECONDS = 5.0
FETCH_TIMEOUT_SECONDS = 3.0


class KeysUnavailable(Exception):
    """The token's key is not known, and the provider cannot be asked right now."""


class KeySet:
    def __init__(self, url: str) -> None:
        self._url = url
        self._keys: list[jwt.PyJWK] = []
        self._asked_at = -math.inf
        self._failure: str | None = None
        self._fetching: asyncio.Task[None] | None = None

    def current(self) -> list[jwt.PyJWK]:
        """The keys last fetched. Old ones are refreshed in the background."""
        self._fetch_after(MIN_REFETCH_SECONDS if self._failure else REFRESH_SECONDS)
        return self._keys

    async def find(self, key_id: str | None) -> jwt.PyJWK | None:
        if key := self._match(key_id):
            return key
        # Anyone can send an unknown key id, so it may cause only one fetch in a while.
        self._fetch_after(MIN_REFETCH_SECONDS)
        if self._fetching:
            await asyncio.shield(self._fetching)
        key = self._match(key_id)
        if key is None and self._failure:
            raise KeysUnavailable(
                f"The signing keys cannot be fetched from RECADO_JWKS_URL ({self._failure}). "
                "Try again shortly."
            )
        return key

    def _match(self, key_id: str | None) -> jwt.PyJWK | None:
        keys = self.current()
        if key_id is None and len(keys) == 1:
            return keys[0]
        return next((key for key in keys if key.key_id == key_id), None)

    def _fetch_after(self, seconds: float) -> None:
        if self._fetching is None and time.monotonic() - self._asked_at >= seconds:
            self._fetching = asyncio.create_task(self._fetch(), name="jwks")

    async def _fetch(self) -> None:
        try:
            async with asyncio.timeout(FETCH_TIMEOUT_SECONDS):
                self._keys = await asyncio.to_thread(self._download)
            self._failure = None
        except Exception as error:  # Whatever the provider did, the old keys stay in use.
            self._failure = type(error).__name__
            log.warning("jwks_unavailable", error=self._failure, keys_kept=len(self._keys))
        finally:
            self._asked_at = time.monotonic()
            self._fetching = None

    def _download(self) -> list[jwt.PyJWK]:
        import httpx  # The import is slow, and only installations with JWKS need it.

        response = httpx.get(self._url, timeout=FETCH_TIMEOUT_SECONDS).raise_for_status()
        document = response.json()
        if document["keys"] == []:  # Every key was withdrawn, which PyJWKSet takes for an error.
            return []
        return [
            key
            for key in jwt.PyJWKSet.from_dict(document).keys
            # A symmetric key that is published would let anyone sign.
            if key.key_type != "oct" and key.public_key_use in (None, "sig")
        ]
