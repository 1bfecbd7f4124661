import asyncio
import json
import re
import subprocess
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import yaml

from tests.deploy.tools import ROOT, tool
from tests.operations.support import PATIENCE, gauges, job_becomes, recado, samples, status_of
from tests.support.tenant import data, in_seconds
from tests.support.waiting import eventually

FOLDER = ROOT / "deploy/observability"
RULES = yaml.safe_load((FOLDER / "alerts.yaml").read_text())["groups"][0]["rules"]
PANELS = json.loads((FOLDER / "dashboard.json").read_text())["panels"]
QUERIES = [target["expr"] for panel in PANELS for target in panel["targets"]]


def promtool(*arguments):
    done = subprocess.run([tool("promtool"), *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_each_alert_fires_in_a_unit_test_and_has_a_remedy():
    promtool("test", "rules", FOLDER / "alerts.test.yaml")
    tested = yaml.safe_load((FOLDER / "alerts.test.yaml").read_text())["tests"]
    fired = {
        it["alertname"] for test in tested for it in test["alert_rule_test"] if it["exp_alerts"]
    }
    explained = re.findall(r"^### (Recado\w+)", (ROOT / "docs/operations.md").read_text(), re.M)
    assert {rule["alert"] for rule in RULES} == fired == set(explained)


def test_the_dashboards_queries_are_valid_promql(tmp_path):
    rules = [
        {"record": f"query:{n}", "expr": query.replace("$__rate_interval", "1m")}
        for n, query in enumerate(QUERIES)
    ]
    (tmp_path / "rules.yaml").write_text(json.dumps({"groups": [{"name": "a", "rules": rules}]}))
    promtool("check", "rules", tmp_path / "rules.yaml")


async def test_what_alerts_and_dashboard_name_is_exported_without_ids(stack, tenant):
    account = await tenant.account("an-account")
    await job_becomes(tenant, (await tenant.enqueue())["id"], "sent")
    exported = [it for (replica,) in stack.replicas.values() for it in await samples(replica)]

    text = " ".join([*QUERIES, *(rule["expr"] for rule in RULES)])
    selectors = re.findall(r"\b((?:recado|process)_\w+)(\{[^}]*\})?", text)
    assert len(selectors) > len(RULES)
    for name, matchers in selectors:
        labels = [sample.labels for sample in exported if sample.name == name]
        assert labels, name
        for label, values in re.findall(r'(\w+)=~?"([\w|-]+)"', matchers):
            assert set(values.split("|")) <= {it[label] for it in labels}, name
    assert not any(it in str(exported) for it in (tenant.id, account.id, account.instance))


async def test_only_an_account_that_could_send_and_is_not_served_is_overdue(stack, make_tenant):
    everyone = await asyncio.gather(*(make_tenant(stack) for _ in range(5)))
    paced, paused, closed, early, neglected = everyone
    opens = datetime.now(ZoneInfo("America/Sao_Paulo")) + timedelta(hours=2)
    window = {"from": f"{opens:%H:%M}", "to": f"{opens + timedelta(hours=1):%H:%M}"}
    await asyncio.gather(
        paced.account(whatsapp_delay_min=3000, whatsapp_delay_max=3000),
        closed.account(send_window=window),
        *(tenant.account() for tenant in (paused, early, neglected)),
    )
    await job_becomes(paced, (await paced.enqueue())["id"], "sent")
    data(await paused.api.post("/whatsapp/queue/pause"))
    before = await status_of(stack)

    sender = stack.service("whatsapp-sender")
    await sender.terminate()
    try:
        await paced.enqueue()
        await paused.enqueue()
        await closed.enqueue(kind="marketing")
        for tenant in (early, neglected):
            await tenant.enqueue(send_at=in_seconds(3600))
        jobs = [await neglected.enqueue() for _ in range(3)]

        async def noticed():
            # New arrivals must not make the account look freshly due.
            await neglected.enqueue(send_at=in_seconds(3600))
            return (await gauges(stack))["overdue_messages"] == 3

        await eventually(noticed, timeout=PATIENCE, interval=0.5)
        seen = await gauges(stack)
        assert (seen["overdue_accounts"], seen["manual"]) == (1, 1)
        assert seen["overdue_seconds"] >= 5
        assert seen["waiting_messages"] >= before["waiting"] + 9
        status, text = await asyncio.gather(status_of(stack), recado(stack, "status"))
    finally:
        await sender.start()
    assert status["overdue"]["examples"] == [{"tenant": neglected.id, "account": "main"}]
    assert status["paused"]["manual"]["examples"] == [{"tenant": paused.id, "account": "main"}]
    assert status["lag"]["offers"] > 0
    assert re.search(rf"Overdue +3 message.*\n.*{neglected.id}", text)

    await job_becomes(neglected, jobs[-1]["id"], "sent")

    async def cleared():
        return (await gauges(stack))["overdue_seconds"] == 0

    await eventually(cleared)


async def test_status_shows_doubts_and_what_a_dead_dispatcher_leaves(stack, make_tenant, gateway):
    tenant, held = await asyncio.gather(make_tenant(stack), make_tenant(stack))
    await gateway.fault("reset", (await tenant.account()).instance)
    doubted = await job_becomes(tenant, (await tenant.enqueue())["id"], "failed")

    dispatcher = stack.service("dispatcher")
    await dispatcher.terminate()
    try:
        await recado(stack, "hold", "--tenant", held.id)
        for it in (held, tenant):
            await it.schedule(await it.ticket(), messageType="note", after=2)
        await asyncio.sleep(7)  # Until both are 5 s past their time.
        status = await status_of(stack)
    finally:
        await dispatcher.start()
    assert status["overdue"]["examples"] == [{"tenant": tenant.id, "account": None}]
    assert status["holds"] == [{"tenant": held.id, "account": None}]
    assert {"tenant": tenant.id, "message": doubted["id"]} in status["unconfirmed"]["examples"]
    assert status["outbox"]["rows"] >= 2
    assert status["outbox"]["seconds"] >= 7

    async def caught_up():
        seen = await gauges(stack)
        assert seen["unconfirmed_messages"] == 1
        return seen["outbox_rows"] == seen["overdue_messages"] == 0

    await eventually(caught_up)
