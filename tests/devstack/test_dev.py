"""`recado dev`, run as its user runs it."""

import json
import os
import signal
import stat
import subprocess
from contextlib import suppress

import httpx
import jwt
import psutil
import pytest

from recado.devstack import reaper
from recado.devstack.service import CLI, SERVICES
from recado.devstack.signpost import USUAL_PLACE, signpost
from recado.runtime.auth import TENANT_PERMISSIONS, mint_token
from tests.support.tenant import data, in_seconds
from tests.support.waiting import eventually


class Dev:
    def __init__(self, folder, environment):
        self.folder = folder
        self.directory = folder / "data"
        self.env_file = self.directory / "env.json"
        self.output = folder / "output.txt"
        self.command = [*CLI, "dev", "--dir", self.directory]
        self.environment = environment
        self.process = None

    @property
    def env(self):
        return json.loads(self.env_file.read_text())

    async def start(self):
        stale = self.env if self.env_file.exists() else None
        with self.output.open("w") as output:
            self.process = subprocess.Popen(
                self.command, stdout=output, stderr=output, env=self.environment, cwd=self.folder
            )

        def ready():
            if self.process.poll() is not None:
                pytest.fail(f"recado dev exited:\n{self.output.read_text()}")
            with suppress(FileNotFoundError):
                return self.env != stale

        await eventually(ready, timeout=120)

    async def stop(self, number=signal.SIGTERM):
        """Signal it, and wait until it and everything it started are gone."""
        family = reaper.family(self.process.pid)
        self.process.send_signal(number)
        await eventually(lambda: not any(map(reaper.is_alive, family)), timeout=60)
        return self.process.wait()

    def call(self, method, path, body=None):
        secret = self.env["jwtSecret"]
        token = mint_token(secret, tenant="demo", user="agent", permissions=TENANT_PERMISSIONS)
        url, headers = f"{self.env['api']}/api/v1{path}", {"Authorization": f"Bearer {token}"}
        return data(httpx.request(method, url, json=body, headers=headers, trust_env=False))

    def status_of(self, record):
        results = self.call("GET", "/scheduled-messages/mine")["results"]
        return next(item["status"] for item in results if item["_id"] == record["_id"])


@pytest.fixture(scope="module")
async def dev(tmp_path_factory):
    """Each test leaves it running for the next."""
    environment = {k: v for k, v in os.environ.items() if not k.startswith("RECADO_")}
    running = Dev(tmp_path_factory.mktemp("dev"), {**environment, "RECADO_SWEEP_SECONDS": "7"})
    try:
        await running.start()
        yield running
    finally:
        if running.process.poll() is None:
            await running.stop()


def test_env_json_is_private_and_names_every_process(dev):
    assert stat.S_IMODE(dev.env_file.stat().st_mode) == 0o600
    assert dev.env["notifier"].startswith("ws://127.0.0.1:")
    assert httpx.get(f"{dev.env['monitor']}/readyz", trust_env=False).status_code == 200
    assert set(SERVICES) <= set(dev.env["pids"])
    assert all(map(psutil.pid_exists, dev.env["pids"].values()))


def test_the_callers_variables_reach_the_services(dev):
    assert psutil.Process(dev.env["pids"]["dispatcher"]).environ()["RECADO_SWEEP_SECONDS"] == "7"


def test_commands_find_it_from_where_it_was_started_or_by_its_folder(dev, tmp_path):
    def token(cwd, **variables):
        command, environment = [*CLI, "token"], dev.environment | variables
        return subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)

    for done in (token(dev.folder), token(tmp_path, RECADO_DEV_DIR=str(dev.directory))):
        assert jwt.decode(done.stdout.strip(), dev.env["jwtSecret"], ["HS256"])["sub"] == "agent"
    assert "RECADO_JWT_SECRET" in token(tmp_path).stderr
    assert "No `recado dev` is running" in token(dev.folder, RECADO_DEV_DIR=str(tmp_path)).stderr


def test_it_keeps_its_signpost_from_a_later_run_but_a_dead_one_does_not(dev, tmp_path, monkeypatch):
    monkeypatch.chdir(dev.folder)
    with signpost(tmp_path / "env.json") as found:
        assert not found
    assert USUAL_PLACE.resolve() == dev.env_file.resolve()

    monkeypatch.chdir(tmp_path)
    USUAL_PLACE.parent.mkdir()
    for left_behind in (USUAL_PLACE, USUAL_PLACE.with_name("lock")):
        left_behind.touch()
    with signpost(dev.env_file) as found:
        assert (found, json.loads(USUAL_PLACE.read_text())) == (True, dev.env)


def test_a_second_run_on_the_folder_is_refused_and_leaves_the_first_alone(dev):
    before = dev.env
    second = subprocess.run(dev.command, env=dev.environment, capture_output=True, text=True)
    assert second.returncode != 0
    assert "already running" in " ".join((second.stdout + second.stderr).split())
    assert "Traceback" not in second.stderr
    assert dev.env == before


async def test_the_printed_curl_line_sends_a_chat(dev):
    (line,) = (line for line in dev.output.read_text().splitlines() if line.startswith("curl "))
    record = json.loads(subprocess.check_output(line, shell=True))["data"]
    await eventually(lambda: dev.status_of(record) == "sent", interval=0.25)


async def test_a_killed_service_is_restarted_and_env_json_says_so(dev):
    killed = dev.env["pids"]["scheduler-api"]
    os.kill(killed, signal.SIGKILL)
    await eventually(lambda: dev.env["pids"]["scheduler-api"] != killed)

    def ready():
        with suppress(httpx.TransportError):
            return httpx.get(f"{dev.env['api']}/readyz", trust_env=False).is_success

    await eventually(ready, timeout=60, interval=0.25)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL], ids=lambda it: it.name)
async def test_data_secrets_and_pending_messages_survive_a_stop(dev, number):
    before = dev.env
    dev.call("PATCH", "/settings", {"timezone": "Europe/Lisbon"})
    dev.call("POST", "/whatsapp/queue/pause")
    request = {
        "ticketId": "1",
        "body": "Later",
        "messageType": "chat",
        "scheduledAt": in_seconds(2),
    }
    record = dev.call("POST", "/scheduled-messages/create", request)

    status = await dev.stop(number)
    if number == signal.SIGTERM:
        assert status == 0
        assert not dev.env_file.exists()
        assert not (dev.folder / ".recado").exists()
    await dev.start()

    assert (dev.env["jwtSecret"], dev.env["api"]) == (before["jwtSecret"], before["api"])
    assert dev.env["variables"]["RECADO_SECRETS_KEY"] == before["variables"]["RECADO_SECRETS_KEY"]
    assert dev.call("GET", "/settings")["timezone"] == "Europe/Lisbon"
    assert dev.status_of(record) == "pending"
    dev.call("PATCH", "/whatsapp/settings", {"whatsapp_delay_min": 0, "whatsapp_delay_max": 0})
    dev.call("POST", "/whatsapp/queue/resume")
    await eventually(lambda: dev.status_of(record) == "sent", timeout=60, interval=0.25)

    replay = [*CLI, "replay", "--check"]
    check = subprocess.run(replay, cwd=dev.folder, env=dev.environment, capture_output=True)
    assert check.returncode == 0, check.stdout + check.stderr


async def test_the_cloud_demo_sends_a_template_also_after_its_simulator_dies(dev):
    *_, link = (it for it in dev.output.read_text().splitlines() if "#token=" in it)
    headers = {"Authorization": f"Bearer {link.partition('#token=')[2].partition('&')[0]}"}
    request = {"number": "+5511987654321", "template": {"name": "follow_up", "language": "pt_BR"}}
    killed = dev.env["pids"]["gateway"]
    os.kill(killed, signal.SIGKILL)
    await eventually(lambda: dev.env["pids"]["gateway"] != killed)
    with httpx.Client(base_url=f"{dev.env['api']}/api/v1", headers=headers, trust_env=False) as api:
        assert len(data(api.get("/gateways"))["results"]) == 2
        job = data(api.post("/whatsapp/send-template", json=request))
        path = f"/whatsapp/queue/{job['id']}"
        await eventually(lambda: data(api.get(path))["status"] == "sent", timeout=60, interval=0.25)
