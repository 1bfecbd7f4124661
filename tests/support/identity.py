"""An identity provider that serves its public keys over HTTP, and tokens as it would sign them."""

import time
from contextlib import asynccontextmanager

import jwt
from aiohttp import web
from aiohttp.test_utils import TestServer as LocalServer
from cryptography.hazmat.primitives.asymmetric import ec
from jwt.algorithms import ECAlgorithm

SECRET = "s" * 64


def token(key=SECRET, algorithm="HS256", kid=None, **changes):
    # Some are made when the tests are collected, and must outlast the whole run.
    expiry = time.time() + 86_400
    claims = {"sub": "ana", "tenantId": "acme", "exp": expiry, "iss": "idp", "aud": "us"}
    present = {name: value for name, value in (claims | changes).items() if value is not None}
    return jwt.encode(present, key, algorithm, headers={"kid": kid} if kid else None)


class Provider:
    """It has the keys "old" and "new", and at first publishes only the old one."""

    def __init__(self):
        self.keys = {kid: ec.generate_private_key(ec.SECP256R1()) for kid in ("old", "new")}
        self.published = [self.public("old")]
        self.down = False
        self.fetches = 0
        self.url = None

    def public(self, kid):
        return ECAlgorithm.to_jwk(self.keys[kid].public_key(), as_dict=True) | {"kid": kid}

    def token(self, kid, **claims):
        return token(self.keys[kid], "ES256", kid, **claims)

    async def serve(self, _request):
        self.fetches += 1
        return web.json_response({"keys": self.published}, status=503 if self.down else 200)


@asynccontextmanager
async def identity_provider():
    provider, app = Provider(), web.Application()
    app.router.add_get("/keys", provider.serve)
    async with LocalServer(app) as server:
        provider.url = str(server.make_url("/keys"))
        yield provider
