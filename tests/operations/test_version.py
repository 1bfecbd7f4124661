import json
import tomllib

from recado.devstack.service import SERVICES
from tests.deploy.tools import ROOT
from tests.operations.support import recado, samples


async def test_the_version_is_on_the_command_line_in_the_logs_and_in_the_metrics(stack):
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert await recado(stack, "--version") == f"recado {version}\n"
    for name in SERVICES:
        service = stack.service(name)
        first_line = service.log_path.read_text().partition("\n")[0]
        assert json.loads(first_line)["version"] == version
        builds = [it.labels for it in await samples(service) if it.name == "recado_build_info"]
        assert builds == [{"component": name, "version": version}]
