"""The Compose file, as Compose itself resolves it. No engine is needed."""

import json
import os
import re
import shutil
import subprocess
from unittest.mock import patch

import pytest

from recado.devstack.kafka_jars import KAFKA_VERSION
from recado.runtime.settings import SendingSettings, load
from tests.deploy.chart import SETTINGS, variables
from tests.deploy.tools import ROOT, tool


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A copy of the file, beside the .env that the manual's own commands write."""
    root = tmp_path_factory.mktemp("compose")
    (root / "deploy").mkdir()
    shutil.copy(ROOT / "deploy/compose.yaml", root / "deploy")
    manual = (ROOT / "docs/kubernetes.md").read_text()
    script = re.search(r"^cat > \.env <<EOF$.*?^EOF$", manual, re.MULTILINE | re.DOTALL)[0]
    subprocess.run(["sh", "-ec", script], cwd=root / "deploy", check=True)
    return root / "deploy"


def config(folder, **environment):
    return subprocess.run(
        [tool("docker-compose"), "config", "--format=json"],
        cwd=folder,
        env={"HOME": str(folder), **environment},
        capture_output=True,
        text=True,
    )


def resolved(folder):
    result = config(folder)
    assert (result.returncode, result.stderr) == (0, "")
    return json.loads(result.stdout)["services"]


@pytest.fixture(scope="module")
def services(folder):
    return resolved(folder)


@pytest.mark.parametrize("name", SETTINGS)
def test_a_service_gets_valid_settings_and_only_its_own(services, name):
    environment = services[name]["environment"]
    assert services[name]["command"] == ([name] if name == "migrate" else ["run", name])
    assert environment.keys() <= variables(SETTINGS[name])
    assert variables(SETTINGS[name], secret=True) - environment.keys() <= {
        "RECADO_DATABASE_LISTEN_URL",
        "RECADO_KAFKA_PASSWORD",
    }
    with patch.dict(os.environ, environment, clear=True):
        load(SETTINGS[name])


def test_further_settings_reach_every_service(folder, tmp_path):
    shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    (tmp_path / "settings.env").write_text("RECADO_MAX_ATTEMPTS=5\n")
    services = resolved(tmp_path)
    assert {services[name]["environment"]["RECADO_MAX_ATTEMPTS"] for name in SETTINGS} == {"5"}


def test_the_notifier_and_the_api_agree_on_the_endpoints_key_and_hosts(folder, tmp_path):
    shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    (tmp_path / "settings.env").write_text("RECADO_WEBHOOK_HOSTS=backend:8000\n")
    services = resolved(tmp_path)
    key = re.search(r"RECADO_SECRETS_KEY=(\w+)", (folder / ".env").read_text())[1]
    wanted = {"RECADO_SECRETS_KEY": key, "RECADO_WEBHOOK_HOSTS": "backend:8000"}
    for name in ("scheduler-api", "notifier"):
        assert services[name]["environment"].items() >= wanted.items()


def test_a_missing_password_is_refused_by_name(folder):
    result = config(folder, POSTGRES_PASSWORD="")
    assert result.returncode != 0
    assert "POSTGRES_PASSWORD" in result.stderr


def test_it_needs_no_default_gateway(folder):
    assert config(folder, RECADO_GATEWAY_URL="", RECADO_GATEWAY_KEY="").returncode == 0


def test_ports_are_published_on_loopback_only(services):
    ports = [port for service in services.values() for port in service.get("ports", [])]
    assert {port["host_ip"] for port in ports} == {"127.0.0.1"}


def test_the_senders_grace_period_outlasts_a_send(services):
    timeout = SendingSettings.model_fields["send_timeout_seconds"].default
    minutes, seconds = divmod(timeout + 75, 60)
    assert services["whatsapp-sender"]["stop_grace_period"] == f"{minutes}m{seconds}s"


def test_kafka_is_the_version_that_the_tests_run(services):
    assert services["kafka"]["image"] == f"apache/kafka:{KAFKA_VERSION}"


@pytest.mark.parametrize("name", ["scheduler-api", "whatsapp-sender"])
def test_large_files_wait_on_disk_and_not_in_memory(services, name):
    service = services[name]
    assert [(it["type"], it["target"]) for it in service["volumes"]] == [("volume", "/tmp")]
    assert not service.get("tmpfs")
