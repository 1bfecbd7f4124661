"""The chart on a real API server that enforces the restricted Pod Security level."""

import asyncio
from datetime import UTC, datetime

import pytest

from recado.devstack.service import SERVICES
from tests.deploy.chart import ALERTS, CHART, COMPLETE, LEAST, helm, pods, render
from tests.deploy.cluster import api_server
from tests.support.waiting import eventually

NAMESPACE = "restricted"
EVERYTHING = ("-f", COMPLETE, f"--set-file=prometheusRule.file={ALERTS}")
JOB = f"/apis/batch/v1/namespaces/{NAMESPACE}/jobs/recado-migrate"


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    return tmp_path_factory.mktemp("cluster")


@pytest.fixture(scope="module")
async def cluster(directory):
    async with api_server(directory) as client:
        labels = {"pod-security.kubernetes.io/enforce": "restricted"}
        namespace = {"metadata": {"name": NAMESPACE, "labels": labels}}
        (await client.post("/api/v1/namespaces", json=namespace)).raise_for_status()
        for kind in ("ServiceMonitor", "PrometheusRule"):
            await declare_operator_kind(client, kind)
        yield client


async def declare_operator_kind(cluster, kind):
    """Stands in for the Prometheus Operator's definition, and accepts any fields."""
    group, plural = "monitoring.coreos.com", f"{kind.lower()}s"
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    spec = {
        "group": group,
        "scope": "Namespaced",
        "names": {"kind": kind, "plural": plural},
        "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
    }
    definition = {"metadata": {"name": f"{plural}.{group}"}, "spec": spec}
    path = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
    (await cluster.post(path, json=definition)).raise_for_status()

    async def served():
        return plural in (await cluster.get(f"/apis/{group}/v1")).text

    await eventually(served, timeout=60)


async def try_to_create(cluster, manifest):
    version, kind = manifest["apiVersion"], manifest["kind"]
    base = "/api/v1" if version == "v1" else f"/apis/{version}"
    resources = (await cluster.get(base)).json()["resources"]
    plural = next(it["name"] for it in resources if it["kind"] == kind and "/" not in it["name"])
    return await cluster.post(
        f"{base}/namespaces/{NAMESPACE}/{plural}",
        params={"dryRun": "All", "fieldValidation": "Strict"},
        json=manifest,
    )


def as_pod(spec):
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "pod"}, "spec": spec}


@pytest.mark.parametrize(
    ("arguments", "values"), [((), LEAST), (EVERYTHING, None)], ids=["least", "complete"]
)
async def test_every_manifest_and_pod_is_valid_and_admitted(cluster, arguments, values):
    manifests = render("-n", NAMESPACE, *arguments, values=values, release="trial")
    for manifest in [*manifests, *map(as_pod, pods(manifests).values())]:
        answer = await try_to_create(cluster, manifest)
        assert answer.status_code == 201, answer.text
        assert "warning" not in answer.headers


async def test_the_server_refuses_a_root_pod_and_an_unknown_field(cluster):
    pod = pods(render(values=LEAST))["dispatcher"]
    as_root = await try_to_create(cluster, as_pod({**pod, "securityContext": {"runAsUser": 0}}))
    assert "violates PodSecurity" in as_root.text
    misspelt = await try_to_create(cluster, as_pod({**pod, "enableServiceLink": False}))
    assert "unknown field" in misspelt.text


async def generations(cluster):
    """Each Deployment's count of changes."""
    listed = await cluster.get(f"/apis/apps/v1/namespaces/{NAMESPACE}/deployments")
    return {it["metadata"]["name"]: it["metadata"]["generation"] for it in listed.json()["items"]}


async def end_migration(cluster, *, succeeded):
    """Does the job controller's part."""
    now = f"{datetime.now(UTC):%FT%TZ}"
    types = ("SuccessCriteriaMet", "Complete") if succeeded else ("FailureTarget", "Failed")
    status = {"startTime": now, "conditions": [{"type": it, "status": "True"} for it in types]}
    status |= {"completionTime": now, "succeeded": 1} if succeeded else {"failed": 1}
    answer = await cluster.patch(
        f"{JOB}/status",
        json={"status": status},
        headers={"Content-Type": "application/merge-patch+json"},
    )
    assert answer.is_success, answer.text


async def test_services_change_only_after_a_migration_that_succeeded(cluster, directory):
    async def run(*arguments):
        kubeconfig = directory / "kubeconfig"
        return await asyncio.to_thread(helm, *arguments, "-n", NAMESPACE, kubeconfig=kubeconfig)

    async def release(*changes, migration_succeeds=True):
        before = await generations(cluster)
        helming = asyncio.create_task(
            run("upgrade", "--install", "recado", CHART, *EVERYTHING, *changes)
        )

        async def job_waits():
            if helming.done():
                pytest.fail(f"Helm did not wait for a migration: {helming.result().stderr}")
            answer = await cluster.get(JOB)
            return answer.is_success and not answer.json()["status"]

        await eventually(job_waits, timeout=90, interval=0.1)
        assert await generations(cluster) == before
        await end_migration(cluster, succeeded=migration_succeeds)
        result = await helming
        assert (result.returncode == 0) == migration_succeeds, result.stderr

    installed = {f"recado-{name}": 1 for name in SERVICES}
    await release()
    assert await generations(cluster) == installed

    await release("--set=image.tag=0.2.0", migration_succeeds=False)
    assert await generations(cluster) == installed

    await release("--set=services.dispatcher.image.tag=0.2.0")
    assert await generations(cluster) == {**installed, "recado-dispatcher": 2}

    assert (await run("uninstall", "recado")).returncode == 0
    assert await generations(cluster) == {}
