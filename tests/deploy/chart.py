"""Renders the chart with the real Helm."""

import json
import os
import subprocess
from importlib import import_module

import yaml

from recado.cli.storage import MigrateSettings
from recado.devstack.service import SERVICES
from tests.deploy.tools import ROOT, tool

CHART = ROOT / "deploy/helm/recado"
COMPLETE = CHART / "ci/complete-values.yaml"
ALERTS = ROOT / "deploy/observability/alerts.yaml"
LEAST = {
    "image": {"repository": "registry.example.com/recado"},
    "settings": {"RECADO_KAFKA_SERVERS": "kafka:9092", "RECADO_GATEWAY_URL": "http://gateway"},
}
SETTINGS = {
    **{
        name: import_module(f"recado.{name.replace('-', '_')}.settings").Settings
        for name in SERVICES
    },
    "migrate": MigrateSettings,
}


def variables(settings_class, *, secret=None):
    """The names that it reads: all of them, the secret ones, or the others."""
    return {
        f"RECADO_{name.upper()}"
        for name, field in settings_class.model_fields.items()
        if secret in (None, "SecretStr" in str(field.annotation))
    }


def helm(*arguments, values=None, kubeconfig=os.devnull):
    """Never sees the cluster of whoever runs the tests. `values` win over any file's."""
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("HELM_", "KUBE"))}
    return subprocess.run(
        [tool("helm"), *arguments, *(["--values=-"] if values else [])],
        input=json.dumps(values),
        env={**environment, "KUBECONFIG": str(kubeconfig)},
        capture_output=True,
        text=True,
        timeout=150,
    )


def render(*arguments, values=None, release="recado"):
    result = helm("template", release, CHART, *arguments, values=values)
    assert result.returncode == 0, result.stderr
    return [manifest for manifest in yaml.safe_load_all(result.stdout) if manifest]


def of_kind(manifests, *kinds):
    """By component, or under None for an object of the whole release."""
    return {
        manifest["metadata"]["labels"].get("app.kubernetes.io/component"): manifest
        for manifest in manifests
        if manifest["kind"] in kinds
    }


def pods(manifests):
    workloads = of_kind(manifests, "Deployment", "Job")
    return {name: workload["spec"]["template"]["spec"] for name, workload in workloads.items()}


def containers(manifests):
    return {name: pod["containers"][0] for name, pod in pods(manifests).items()}


def plain_variables(container):
    return {item["name"]: item["value"] for item in container["env"] if "value" in item}


def backend_of(ingress, path):
    """The Service that an Ingress gives a path to. A vague rule is read at its widest."""
    for rule in ingress["spec"]["rules"][0]["http"]["paths"]:
        matches = {
            "Exact": path == rule["path"],
            "Prefix": f"{path}/".startswith(rule["path"].rstrip("/") + "/"),
            "ImplementationSpecific": path.startswith(rule["path"]),
        }
        if matches[rule["pathType"]]:
            return rule["backend"]["service"]["name"]
    return None
