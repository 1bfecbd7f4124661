import re
import subprocess

from tests.deploy.chart import LEAST, pods, render
from tests.deploy.tools import ROOT, tool

DOCKERFILE = ROOT / "deploy/Dockerfile"


def test_hadolint_finds_nothing():
    command = [tool("hadolint"), "--failure-threshold=style", DOCKERFILE]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def test_the_image_and_the_chart_run_as_the_same_user_who_is_not_root():
    (user,) = re.findall(r"^USER (\d+):", DOCKERFILE.read_text(), re.MULTILINE)
    assert int(user) != 0
    for pod in pods(render(values=LEAST)).values():
        assert pod["securityContext"]["runAsUser"] == int(user)
