"""The wheel, installed into an empty environment outside the checkout."""

import json
import shutil
import subprocess
import sys
import zipfile

import httpx
import pytest

from recado.devstack.gateway.control import GatewayControl
from recado.devstack.process import Process
from tests.packaging.installing import OUTSIDE, ROOT, install, uv
from tests.support.waiting import eventually


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """Built from only what .dockerignore lets through, and by way of the source archive."""
    context = tmp_path_factory.mktemp("context")
    for line in (ROOT / ".dockerignore").read_text().splitlines():
        if line.startswith("!"):
            source = ROOT / line[1:]
            (shutil.copytree if source.is_dir() else shutil.copy)(source, context / source.name)
    uv("build", "--python", sys.executable, cwd=context)
    (built,) = context.glob("dist/*.whl")
    return built


def test_the_wheel_holds_every_source_file_and_nothing_else(wheel):
    sources = {
        path.relative_to(source).as_posix()
        for folder in ("libs", "services", "tools")
        for source in ROOT.glob(f"{folder}/*/src")
        for path in source.rglob("*")
        if path.is_file() and "__pycache__" not in path.parts and not path.name.startswith(".")
    }
    with zipfile.ZipFile(wheel) as archive:
        packed = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert packed == sources
    assert any(name.startswith("recado/store/migrations/versions/v1") for name in packed)
    assert any(name.startswith("recado/scheduler_api/") and name.endswith(".js") for name in packed)


@pytest.mark.timeout(400)
def test_without_the_dev_extra_only_recado_dev_is_missing_and_says_so(wheel, tmp_path):
    def run(program, *arguments):
        command = [tmp_path / "venv/bin" / program, *arguments]
        return subprocess.run(command, cwd=tmp_path, env=OUTSIDE, capture_output=True, text=True)

    install(wheel, tmp_path)
    assert "No module named 'psutil'" in run("python", "-c", "import psutil").stderr

    with zipfile.ZipFile(wheel) as archive:
        sources = {it: archive.read(it) for it in archive.namelist() if it.endswith(".py")}
    # Compose runs the simulated gateway from the production image, so it counts as production.
    production = [it for it in sources if "/devstack/" not in it or "/devstack/gateway/" in it]
    assert not [it for it in production if b"psutil" in sources[it] and it != "recado/cli/main.py"]
    modules = [
        it.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
        for it in production
        if not it.endswith(("/__main__.py", "/migrations/env.py"))  # Importing these runs them.
    ]
    imported = run("python", "-c", f"import {', '.join(modules)}")
    assert imported.returncode == 0, imported.stderr
    assert run("python", "-m", "recado.devstack.gateway", "--help").returncode == 0
    assert run("recado", "migrate").stderr.count("RECADO_DATABASE_URL") == 1

    dev = run("recado", "dev")
    (sentence,) = dev.stderr.splitlines()
    assert (dev.returncode, "pip install 'recado[dev]'" in sentence) == (1, True)


@pytest.mark.timeout(400)
async def test_the_installed_wheel_runs_dev_and_delivers_a_message(wheel, tmp_path):
    install(f"{wheel}[dev]", tmp_path)
    env_file = tmp_path / ".recado/env.json"

    async def ready():
        return env_file.exists()

    command = [tmp_path / "venv/bin/recado", "dev"]
    dev = Process("dev", command, tmp_path, probe=ready, cwd=tmp_path, env=OUTSIDE)
    try:
        dev.spawn()
        await dev.wait_ready(timeout=240)
        places = json.loads(env_file.read_text())
        (line,) = (it for it in dev.log_path.read_text().splitlines() if it.startswith("curl "))
        assert "data" in json.loads(subprocess.check_output(line, shell=True))

        async with GatewayControl(places["gateway"]) as gateway:
            (call,) = await eventually(gateway.received, timeout=60, interval=0.25)
        assert "Hello from recado" in call.text
        for page in (places["api"], places["gateway"]):
            assert "<html" in httpx.get(f"{page}/", trust_env=False, timeout=30).text
    finally:
        status = await dev.terminate(60)
    assert status == 0, dev.log_tail()
