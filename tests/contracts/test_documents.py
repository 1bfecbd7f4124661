import json
import shutil
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
from openapi_spec_validator import validate

from recado.cli.contracts import documents

ROOT = Path(__file__).parents[2]
PARSER = Path(__file__).parent / "parser"
REGENERATE = ".venv/bin/python -m recado.cli.contracts docs"


def committed(name):
    return json.loads((ROOT / "docs" / name).read_text())


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_committed_documents_are_current():
    stale = [name for name, it in documents().items() if committed(name) != it]
    assert not stale, f"Stale: {', '.join(stale)}. Run: {REGENERATE}"


async def test_the_api_serves_the_generated_document_without_a_token(stack):
    async with httpx.AsyncClient(trust_env=False, timeout=30) as client:
        served = await client.get(f"{stack.api_url}/openapi.json")
    assert served.json() == documents()["openapi.json"]


def test_the_openapi_document_is_valid():
    validate(committed("openapi.json"))


def test_each_operation_names_a_declared_credential_and_recados_own_errors():
    document = committed("openapi.json")
    for methods in document["paths"].values():
        for operation in (it for it in methods.values() if isinstance(it, dict)):
            [[scheme]] = operation["security"]
            assert scheme in document["components"]["securitySchemes"]
            refused = "403" if scheme.endswith("VerifyToken") else "401"
            assert {refused, "503"} <= operation["responses"].keys()
            assert "400" in operation["responses"] or refused == "403"
            assert "422" not in operation["responses"]


def test_the_official_parser_accepts_the_asyncapi_document_and_not_a_broken_one():
    if shutil.which("npm") is None:
        pytest.fail("The AsyncAPI parser needs Node.js: install npm.")
    if not (PARSER / "node_modules" / ".package-lock.json").exists():
        run("npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund", cwd=PARSER)

    def errors(document):
        return json.loads(run("node", "check.js", cwd=PARSER, input=json.dumps(document)))

    document = committed("asyncapi.json")
    assert errors(document) == []
    del document["components"]["schemas"]["MessageSent"]
    assert errors(document)


def test_the_contracts_install_alone_with_only_pydantic(tmp_path):
    uv, target = (sys.executable, "-m", "uv"), tmp_path / "packages"
    pins = ("--constraints", ROOT / "constraints.txt", "--python", sys.executable)
    run(*uv, "pip", "install", "--target", target, *pins, ROOT / "libs" / "contracts")
    installed = {it.name.partition("-")[0] for it in target.glob("*.dist-info")}
    with_pydantic = {"pydantic_core", "annotated_types", "typing_extensions", "typing_inspection"}
    assert installed == {"recado_contracts", "pydantic", *with_pydantic}
    assert (target / "recado_contracts" / "py.typed").exists()
    program = """
import importlib, pkgutil, recado_contracts
for module in pkgutil.iter_modules(recado_contracts.__path__):
    importlib.import_module(f"recado_contracts.{module.name}")
print(recado_contracts.commands.CancelMessage(userId=7, id="m").model_dump_json())
"""
    # -S leaves this environment's own packages out.
    printed = run(sys.executable, "-S", "-c", program, cwd=target)
    assert json.loads(printed) == {"id": "m", "userId": "7"}
