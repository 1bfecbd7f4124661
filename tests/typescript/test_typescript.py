"""The types that openapi-typescript makes with its defaults, and the example that uses them."""

import asyncio
import json
import os
import shutil
import subprocess
from pathlib import Path

import httpx
import pytest

from tests.support.tenant import data
from tests.typescript.doc_examples import Example, examples_in, json_bodies

ROOT = Path(__file__).parents[2]
DOCUMENT = json.loads((ROOT / "docs/openapi.json").read_text())
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
HEAD = """
import type { components, paths } from "./recado.js";
type Schemas = components["schemas"];
type Json<T> = T extends { content: { "application/json": infer Body } } ? Body : never;
type Body<T extends { requestBody?: unknown }> = Json<T["requestBody"]>;
"""
# Requests may leave out all that the server lets them, and answers lack nothing that they have.
PROMISES = """
const nested: Body<paths["/api/v1/settings"]["patch"]> = { scheduledMessages: {} };
const window: Schemas["QueueSettings-Input"] = { send_window: { from: "09:00", to: "18:00" } };
const anything = { a: [1, null, { b: true }] };
const text: Schemas["TextInput"] = { number: 1, message: "Hi", metadata: anything };
const rows: Body<paths["/api/v1/whatsapp/campaigns"]["post"]> =
  { name: "n", message: "Hi", recipients: [anything], recurrence: { every: "day" } };
// @ts-expect-error
const withoutNumber: Schemas["TextInput"] = { message: "Hi" };
// @ts-expect-error
const misspelt: Schemas["TextInput"] = { number: 1, message: "Hi", sendAt: "" };

type Answer<T extends { responses: { 200: unknown } }> = Json<T["responses"][200]>;
declare const queue: Answer<paths["/api/v1/whatsapp/settings"]["get"]>;
declare const tenant: Answer<paths["/api/v1/settings"]["get"]>;
declare const job: Schemas["Job"];
const present: [number, number | null, number, boolean, boolean, string, number | undefined] = [
  queue.data.whatsapp_delay_min, queue.data.daily_cap, tenant.data.scheduledMessages.maxHorizonDays,
  tenant.data.receiveMessages, job.erased, job.id, job.recurrence?.interval,
];
"""


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """A copy of the example with its locked packages, beside the committed document."""
    root = tmp_path_factory.mktemp("typescript")
    (root / "docs").symlink_to(ROOT / "docs")
    made = shutil.ignore_patterns("node_modules", "build", "recado.d.ts")
    folder = shutil.copytree(ROOT / "examples/typescript", root / "examples/ts", ignore=made)
    run("npm", "ci", "--prefer-offline", "--ignore-scripts", "--no-audit", "--no-fund", cwd=folder)
    return folder


def test_the_types_accept_each_example_in_the_docs_and_an_empty_patch(project):
    files = {page.stem: list(examples_in(page.read_text(), DOCUMENT)) for page in PAGES}
    assert sum(map(len, files.values())) >= 20
    files["patches"] = [Example(*it, {}) for it in json_bodies(DOCUMENT) if it[0] == "patch"]
    sources = {"promises.ts": PROMISES} | {
        f"{name}.ts": "\n".join(
            f'const _{n}: Body<paths["{it.path}"]["{it.method}"]> = {json.dumps(it.body)};'
            for n, it in enumerate(examples)
        )
        for name, examples in files.items()
    }
    for name, source in sources.items():
        (project / name).write_text(HEAD + source)
    run("npm", "run", "types", cwd=project)
    options = ("--strict", "--noEmit", "--pretty", "--module", "nodenext", "--lib", "es2022")
    run("node_modules/.bin/tsc", *options, *sources, cwd=project)


def test_examples_are_found_in_each_form_and_answers_are_not():
    page = """
```sh
ID=$(curl -sS -X PATCH "$API/api/v1/webhook-endpoints/$ID" -H "Authorization: Bearer $TOKEN" \\
  -d '{"enabled":
       false}' | jq -r .data.id)
curl "$GATEWAY/sim/inbound" -d '{"text": "1"}'
jq -n '{username: "ana"}' | api PUT /users/ana -d @-
```

```json
{"body": "This is output."}
```

```http
PATCH /api/v1/whatsapp/settings

{"daily_cap": 5}
```

```json
{"number": "1", "message": "Hi", "misspelt": 1}
```

Send `{"ownerUserId": "bia"}`, and get `{"erased": 12}` in `{"data": …}`.
"""
    found = [(it.path.removeprefix("/api/v1"), it.body) for it in examples_in(page, DOCUMENT)]
    assert found == [
        ("/webhook-endpoints/{id}", {"enabled": False}),
        ("/users/{id}", {"username": "ana"}),
        ("/whatsapp/settings", {"daily_cap": 5}),
        ("/whatsapp/send-message", {"number": "1", "message": "Hi", "misspelt": 1}),
        ("/whatsapp/accounts/{id}/transfer", {"ownerUserId": "bia"}),
    ]
    with pytest.raises(LookupError):
        list(examples_in("```sh\ncurl $API/api/v1/gone -d '{}'\n```", DOCUMENT))


async def test_the_example_schedules_a_message_and_verifies_its_webhook(project, tenant, gateway):
    account = await tenant.account()
    await tenant.ticket(account, id="1")
    # The hold keeps the example waiting until an unsigned call has been tried.
    data(await tenant.api.post("/whatsapp/queue/pause"))
    access = {"RECADO_API_URL": tenant.stack.api_url, "RECADO_TOKEN": tenant.token()}
    example = await asyncio.create_subprocess_exec(
        *("npm", "start", "--silent"), cwd=project, env=os.environ | access, stdout=subprocess.PIPE
    )
    printed = b""
    while b"Scheduled" not in printed:
        printed += (line := await example.stdout.readline())
        assert line, printed.decode()
    try:
        (endpoint,) = data(await tenant.api.get("/webhook-endpoints"))["results"]
        (message,) = data(await tenant.api.get("/messages"))["results"]
        unsigned = {"type": "MessageSent", "data": {"reference": message["reference"]}}
        async with httpx.AsyncClient(trust_env=False, timeout=30) as http:
            assert (await http.post(endpoint["url"], json=unsigned)).status_code == 401
    finally:
        data(await tenant.api.post("/whatsapp/queue/resume"))
        printed, _ = await example.communicate()

    assert (example.returncode, printed) == (0, b"Verified MessageSent\n")
    (call,) = await gateway.received(account.instance)
    assert call.text.endswith("Hello from TypeScript")
    assert data(await tenant.api.get("/webhook-endpoints"))["results"] == []
