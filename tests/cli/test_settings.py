"""What `recado` says before it has connected to anything."""

import asyncio
import os
import subprocess

import jwt

from recado.devstack.service import CLI, SERVICES

SECRET = "a secret of at least thirty-two letters"


async def recado(directory, *arguments, **variables):
    environment = {name: it for name, it in os.environ.items() if not name.startswith("RECADO_")}
    return await asyncio.to_thread(
        subprocess.run,
        [*CLI, *arguments],
        cwd=directory,
        env=environment | variables,
        capture_output=True,
        text=True,
        timeout=120,
    )


async def test_a_missing_or_wrong_setting_is_named_without_a_traceback(tmp_path):
    services = [recado(tmp_path, "run", name, RECADO_PORT="eighty") for name in SERVICES]
    *runs, hold = await asyncio.gather(*services, recado(tmp_path, "hold"))

    for run in (*runs, hold):
        assert run.returncode == 1
        assert "RECADO_DATABASE_URL is not set" in run.stderr
        assert all(line.startswith("RECADO_") for line in run.stderr.splitlines()), run.stderr
    assert all("RECADO_PORT is wrong" in run.stderr for run in runs)


async def test_a_token_has_the_claims_asked_for_and_needs_a_secret(tmp_path):
    options = ["--tenant=acme", "--user=7", "--name=Ana", "--permission=MESSAGE_READ"]
    made, secretless, mistyped = await asyncio.gather(
        recado(tmp_path, "token", *options, RECADO_JWT_SECRET=SECRET),
        recado(tmp_path, "token"),
        recado(tmp_path, "token", "--permission=READ", RECADO_JWT_SECRET=SECRET),
    )

    claims = jwt.decode(made.stdout.strip(), SECRET, ["HS256"], options={"require": ["exp"]})
    asked = {"tenantId": "acme", "sub": "7", "name": "Ana", "permissions": ["MESSAGE_READ"]}
    assert {name: claims[name] for name in asked} == asked
    for run, remedy in [(secretless, "RECADO_JWT_SECRET"), (mistyped, "MESSAGE_READ")]:
        [line] = run.stderr.splitlines()
        assert (run.returncode, run.stdout, remedy in line) == (1, "", True)
