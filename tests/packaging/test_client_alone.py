"""The client's own distribution, installed into an empty environment outside the checkout."""

import asyncio
import json
import sys
import zipfile

import pytest

from tests.packaging.installing import OUTSIDE, ROOT, install, uv

LIGHT = {
    *("httpx", "httpcore", "h11", "anyio", "certifi", "idna"),
    *("pydantic", "pydantic_core", "annotated_types", "typing_extensions", "typing_inspection"),
    *("pyjwt", "stamina", "tenacity", "websockets"),
}


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """It is built from its folder, as pip does, and must come out the same from its archive."""
    folder = tmp_path_factory.mktemp("client")
    build = ("build", "--python", sys.executable, ROOT / "libs/client", "--out-dir")
    uv(*build, "direct", "--wheel", cwd=folder)
    uv(*build, "from-archive", cwd=folder)
    direct, from_archive = sorted(folder.glob("*/*.whl"))
    assert names_in(direct) == names_in(from_archive)
    return direct


def names_in(wheel):
    with zipfile.ZipFile(wheel) as archive:
        return {name for name in archive.namelist() if ".dist-info/" not in name}


def test_it_has_no_file_in_common_with_recado_or_the_contracts(wheel):
    assert {name.partition("/")[0] for name in names_in(wheel)} == {"recado_client"}
    assert "recado_client/py.typed" in names_in(wheel)


async def test_it_runs_the_example_without_the_server(wheel, tenant, gateway, tmp_path):
    install(wheel, tmp_path)
    folders = tmp_path.glob("venv/lib/*/site-packages/*.dist-info")
    assert {it.name.partition("-")[0].lower() for it in folders} == {"recado_client", *LIGHT}

    account, stack = await tenant.account(), tenant.stack
    await tenant.ticket(account, id="1")
    # These are the two changes of import that the manual gives.
    source = (ROOT / "examples/client.py").read_text()
    source = source.replace("from recado.client ", "from recado_client ")
    source = source.replace("from recado.contracts", "from recado_client.contracts")
    (tmp_path / "example.py").write_text(source.replace('"demo"', repr(tenant.id)))
    env = {"api": stack.api_url, "notifier": stack.notifier_url, "jwtSecret": stack.jwt_secret}
    (tmp_path / "env.json").write_text(json.dumps(env))
    example = await asyncio.create_subprocess_exec(
        tmp_path / "venv/bin/python", "example.py", "env.json", cwd=tmp_path, env=OUTSIDE, stdout=-1
    )
    printed, _ = await example.communicate()
    assert (example.returncode, printed.splitlines()[-1:]) == (0, [b"Sent"])
    (call,) = await gateway.received(account.instance)
    assert call.text.endswith("Hello from Python")
