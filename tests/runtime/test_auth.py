import asyncio
import time
from datetime import timedelta

import pytest
from jwt.algorithms import HMACAlgorithm

from recado.runtime import jwks
from recado.runtime.auth import Authenticator, Unauthorized, mint_token
from recado.runtime.jwks import KeysUnavailable
from recado.runtime.settings import TokenSettings
from tests.support.identity import SECRET, identity_provider, token
from tests.support.waiting import eventually


@pytest.fixture
def auth():
    return Authenticator(TokenSettings(jwt_secret=SECRET))


async def test_a_minted_token_names_its_caller(auth):
    minted = mint_token(SECRET, tenant="t", user="u", permissions=["MESSAGE_READ"], name="Aná")
    caller = await auth.caller(minted)
    assert (caller.tenant, caller.user, caller.name) == ("t", "u", "Aná")
    assert (caller.permissions, caller.is_contact) == ({"MESSAGE_READ"}, False)


async def test_integer_ids_are_read_as_digits_and_contacts_are_marked(auth):
    caller = await auth.caller(token(sub=42, tenantId=0, sendType="contact"))
    assert (caller.tenant, caller.user, caller.is_contact) == ("0", "42", True)


async def test_while_the_secret_is_changed_both_verify_and_no_other_does():
    new = "n" * 32
    auth = Authenticator(TokenSettings(jwt_secret=new, jwt_previous_secret=SECRET))
    assert [(await auth.caller(token(key))).user for key in (new, SECRET)] == ["ana", "ana"]
    with pytest.raises(Unauthorized, match="signature"):
        await auth.caller(token("x" * 32))
    with pytest.raises(Unauthorized, match="expired"):
        await auth.caller(token(SECRET, exp=time.time() - 100))


BAD_TOKENS = {
    "empty": ("", "well-formed"),
    "not ascii": ("a.\ud800.c", "well-formed"),
    "huge": ("a" * 20_000, "longer"),
    "unsigned": (token(None, "none"), "algorithm"),
    "other algorithm": (token(algorithm="HS512"), "algorithm"),
    "other secret": (token("x" * 32), "signature"),
    "just expired": (token(exp=time.time() - 1), "expired"),
    "no exp": (token(exp=None), "exp"),
    "exp as text": (token(exp="99999999999"), "exp"),
    "exp beyond floats": (token(exp=10**400), "exp"),
    "not yet": (token(nbf=time.time() + 86_400), "not valid yet"),
    "no tenant": (token(tenantId=None), "tenantId"),
    "long tenant": (token(tenantId="t" * 129), "tenantId"),
    "empty sub": (token(sub=""), "sub"),
    "boolean sub": (token(sub=True), "sub"),
    "NUL in sub": (token(sub="a\x00"), "NUL"),
    "surrogate in name": (token(name="\ud83d"), "name"),
    "permissions as text": (token(permissions="MESSAGE_READ"), "permissions"),
}


@pytest.mark.parametrize("kind", BAD_TOKENS)
async def test_a_bad_token_is_refused_with_its_cause(auth, kind):
    bad, cause = BAD_TOKENS[kind]
    with pytest.raises(Unauthorized, match=cause):
        await auth.caller(bad)


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"iss": "id"}, "issuer"), ({"aud": "them"}, "audience"), ({"aud": None}, "aud")],
)
async def test_issuer_and_audience_are_checked_when_configured(change, cause):
    auth = Authenticator(TokenSettings(jwt_secret=SECRET, jwt_issuer="idp", jwt_audience="us"))
    assert await auth.caller(token())
    with pytest.raises(Unauthorized, match=cause):
        await auth.caller(token(**change))


async def test_a_remembered_token_still_expires(auth, monkeypatch):
    minted = mint_token(SECRET, tenant="t", user="u", permissions=[], lifetime=timedelta(hours=1))
    caller = await auth.caller(minted)
    monkeypatch.setattr(time, "time", lambda: caller.expires_at)
    with pytest.raises(Unauthorized, match="expired"):
        await auth.caller(minted)


@pytest.fixture
async def provider():
    async with identity_provider() as provider:
        provider.auth = Authenticator(
            TokenSettings(jwks_url=provider.url, jwt_issuer="idp", jwt_audience="us")
        )
        yield provider


async def refused(auth, token):
    (outcome,) = await asyncio.gather(auth.caller(token), return_exceptions=True)
    return isinstance(outcome, Unauthorized)


async def test_a_new_key_is_learnt_from_its_first_token(provider, monkeypatch):
    monkeypatch.setattr(jwks, "MIN_REFETCH_SECONDS", 0)
    assert await provider.auth.caller(provider.token("old"))
    provider.published.append(provider.public("new"))
    assert (await provider.auth.caller(provider.token("new"))).user == "ana"


@pytest.mark.parametrize("remaining", [["new"], []])
async def test_a_withdrawn_key_takes_its_remembered_tokens_along(provider, monkeypatch, remaining):
    old = provider.token("old")
    assert await provider.auth.caller(old)
    provider.published = [provider.public(kid) for kid in remaining]
    monkeypatch.setattr(jwks, "REFRESH_SECONDS", 0)
    await eventually(lambda: refused(provider.auth, old))


async def test_unknown_keys_cause_one_fetch_between_them(provider, monkeypatch):
    monkeypatch.setattr(jwks, "MIN_REFETCH_SECONDS", 600)
    for _ in range(2):
        burst = [refused(provider.auth, provider.token("new")) for _ in range(20)]
        assert all(await asyncio.gather(*burst))
    assert provider.fetches == 1


async def test_known_keys_outlast_an_outage_and_unknown_ones_wait_for_it(provider, monkeypatch):
    monkeypatch.setattr(jwks, "MIN_REFETCH_SECONDS", 0)
    assert await provider.auth.caller(provider.token("old"))
    provider.down = True
    with pytest.raises(KeysUnavailable, match="RECADO_JWKS_URL"):
        await provider.auth.caller(provider.token("new"))
    assert await provider.auth.caller(provider.token("old"))


async def test_nothing_that_is_published_can_sign(provider):
    provider.published.append(HMACAlgorithm.to_jwk(SECRET, as_dict=True) | {"kid": "shared"})
    for forged in (token(kid="shared"), token(kid="old"), token(None, "none", "old")):
        with pytest.raises(Unauthorized, match="algorithm"):
            await provider.auth.caller(forged)
    with pytest.raises(Unauthorized, match="signature"):
        await provider.auth.caller(token(provider.keys["new"], "ES256", "old"))
