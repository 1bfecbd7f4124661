"""What the chart renders, and what it refuses."""

import json
import tomllib

import pytest
import yaml

from recado.devstack.service import SERVICES
from recado.runtime.settings import MediaSettings, SendingSettings
from recado.scheduler_api.console.serving import PAGES
from tests.deploy.chart import (
    ALERTS,
    CHART,
    COMPLETE,
    LEAST,
    SETTINGS,
    backend_of,
    containers,
    helm,
    of_kind,
    plain_variables,
    pods,
    render,
    variables,
)
from tests.deploy.tools import ROOT

SCHEMA = json.loads((CHART / "values.schema.json").read_text())
REFERENCE = {"name": "recado", "key": "key"}


@pytest.fixture(scope="module")
def complete():
    secrets = {"RECADO_JWT_SECRET": REFERENCE, "RECADO_JWT_PREVIOUS_SECRET": REFERENCE}
    return render("-f", COMPLETE, values={"secrets": secrets})


@pytest.fixture(scope="module")
def least():
    return render(values=LEAST)


def test_helm_lint_passes():
    result = helm("lint", "--strict", CHART, "-f", COMPLETE)
    assert result.returncode == 0, result.stdout + result.stderr


def test_the_default_image_is_this_version(least):
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    images = {container["image"] for container in containers(least).values()}
    assert images == {f"registry.example.com/recado:{version}"}


def test_the_schema_knows_every_setting():
    def named(key):
        return set(SCHEMA["properties"][key]["propertyNames"]["enum"])

    def read(secret):
        return set().union(*(variables(each, secret=secret) for each in SETTINGS.values()))

    assert named("secrets") == read(True), "Bring values.schema.json up to date."
    assert named("settings") == read(False) - {"RECADO_PORT"}, (
        "Bring values.schema.json up to date."
    )


@pytest.mark.parametrize("name", SETTINGS)
def test_a_pod_gets_just_the_secrets_that_it_reads(complete, name):
    given = {item["name"] for item in containers(complete)[name]["env"] if "valueFrom" in item}
    # Of those that could, only the dispatcher listens.
    unused = set() if name == "dispatcher" else {"RECADO_DATABASE_LISTEN_URL"}
    assert given == variables(SETTINGS[name], secret=True) - unused

    mounts = {mount["mountPath"] for mount in containers(complete)[name]["volumeMounts"]}
    assert ("/etc/recado/kafka" in mounts) == ("RECADO_KAFKA_CA_FILE" in variables(SETTINGS[name]))


def test_the_sending_figures_cannot_differ_between_services():
    figures = {name: str(7 + n) for n, name in enumerate(sorted(variables(SendingSettings)))}
    for container in containers(render("-f", COMPLETE, values={"settings": figures})).values():
        assert plain_variables(container).items() >= figures.items()
    own = SCHEMA["definitions"]["service"]["properties"]["settings"]["propertyNames"]["enum"]
    assert not figures.keys() & own


def test_the_media_hosts_cannot_differ_between_services():
    own = SCHEMA["definitions"]["service"]["properties"]["settings"]["propertyNames"]["enum"]
    assert not variables(MediaSettings) & set(own)


def test_a_setting_arrives_as_it_was_written():
    settings = {
        "RECADO_SENDER_CONCURRENCY": 1_000_000,
        "RECADO_RETRY_BASE_SECONDS": 0.5,
        "RECADO_REPLY_GRACE_SECONDS": 0,
        "RECADO_KAFKA_CREATE_TOPICS": False,
        "RECADO_JWT_AUDIENCE": 'a: "b" #{{ c }} $(HOME)',
    }
    given = plain_variables(
        containers(render("-f", COMPLETE, values={"settings": settings}))["dispatcher"]
    )
    # Kubernetes turns $$ back into $.
    assert [given[name] for name in settings] == [
        "1000000",
        "0.5",
        "0",
        "false",
        'a: "b" #{{ c }} $$(HOME)',
    ]


def test_the_senders_grace_period_outlasts_a_send(least, complete):
    default = SendingSettings.model_fields["send_timeout_seconds"].default
    assert pods(least)["whatsapp-sender"]["terminationGracePeriodSeconds"] == default + 75
    assert pods(complete)["whatsapp-sender"]["terminationGracePeriodSeconds"] == 120 + 75


def test_pods_get_no_service_links_and_no_api_token(least):
    assert pods(least).keys() == SETTINGS.keys()
    for pod in pods(least).values():
        assert (pod["enableServiceLinks"], pod["automountServiceAccountToken"]) == (False, False)


def test_a_services_values_change_that_service_alone(least):
    own = {
        "replicas": 0,
        "image": {"tag": "9.9.9"},
        "resources": {"limits": {"memory": "2Gi"}},
        "settings": {"RECADO_LOG_LEVEL": "DEBUG"},
        "disruptionBudget": {"enabled": False},
    }
    changed = render(values={**LEAST, "services": {"dispatcher": own}})

    deployment = of_kind(changed, "Deployment")["dispatcher"]
    container = containers(changed)["dispatcher"]
    assert deployment["spec"]["replicas"] == 0
    assert container["image"] == "registry.example.com/recado:9.9.9"
    assert container["resources"]["limits"] == {"memory": "2Gi"}
    assert container["resources"]["requests"]
    assert plain_variables(container)["RECADO_LOG_LEVEL"] == "DEBUG"
    assert [manifest for manifest in changed if manifest not in least] == [deployment]
    assert of_kind(changed, "PodDisruptionBudget").keys() == set(SERVICES) - {"dispatcher"}


@pytest.mark.parametrize("name", SERVICES)
def test_a_disabled_service_leaves_no_trace(name):
    manifests = render("-f", COMPLETE, values={"services": {name: {"enabled": False}}})
    assert of_kind(manifests, "Deployment").keys() == set(SERVICES) - {name}
    assert name not in json.dumps(manifests)


def test_a_service_alone_needs_only_its_own_settings():
    services = {name: {"enabled": name == "notifier"} for name in SERVICES}
    values = {
        **LEAST,
        "settings": {"RECADO_KAFKA_SERVERS": "kafka:9092"},
        "secrets": {"RECADO_GATEWAY_KEY": None},
        "services": services,
        "migration": {"enabled": False},
    }
    assert pods(render(values=values)).keys() == {"notifier"}


def test_named_gateways_alone_need_the_secrets_key_in_each_service_that_calls_one():
    secrets = {"RECADO_GATEWAY_KEY": None, "RECADO_SECRETS_KEY": REFERENCE}
    values = {**LEAST, "settings": {"RECADO_KAFKA_SERVERS": "kafka:9092"}, "secrets": secrets}
    rendered = pods(render(values=values))
    for name in ("scheduler-api", "whatsapp-sender", "connection-monitor"):
        assert "RECADO_SECRETS_KEY" in json.dumps(rendered[name])
        assert "RECADO_GATEWAY" not in json.dumps(rendered[name])


def test_helm_leaves_an_autoscaled_services_replicas_alone(complete):
    (autoscaler,) = of_kind(complete, "HorizontalPodAutoscaler").values()
    deployment = of_kind(complete, "Deployment")["scheduler-api"]
    assert autoscaler["spec"]["scaleTargetRef"]["name"] == deployment["metadata"]["name"]
    assert "replicas" not in deployment["spec"]


def test_each_selector_picks_the_pods_of_its_own_service(complete):
    workloads = of_kind(complete, "Deployment", "Job")

    def picked(selector):
        return [
            name
            for name, workload in workloads.items()
            if selector.items() <= workload["spec"]["template"]["metadata"]["labels"].items()
        ]

    for name in SERVICES:
        budget = of_kind(complete, "PodDisruptionBudget")[name]["spec"]
        policy = of_kind(complete, "NetworkPolicy")[name]["spec"]
        assert picked(of_kind(complete, "Service")[name]["spec"]["selector"]) == [name]
        assert picked(budget["selector"]["matchLabels"]) == [name]
        assert picked(policy["podSelector"]["matchLabels"]) == [name]


@pytest.mark.parametrize(
    ("path", "service"),
    [
        *((path, "recado-scheduler-api") for path in ("/api/v1/settings", "/openapi.json")),
        *((path, "recado-scheduler-api") for path in (*PAGES, "/console/config.json")),
        ("/ws", "recado-notifier"),
        ("/webhooks/evolution", "recado-connection-monitor"),
        ("/webhooks/evolution/second", "recado-connection-monitor"),
        ("/webhooks/cloud/meta", "recado-connection-monitor"),
        *((path, None) for path in ("/metrics", "/metrics/", "/healthz", "/readyz")),
    ],
)
def test_the_ingress_routes_only_the_public_paths(complete, path, service):
    assert backend_of(of_kind(complete, "Ingress")[None], path) == service


@pytest.mark.parametrize(
    ("secret", "service"),
    [
        ("RECADO_SECRETS_KEY", "recado-connection-monitor"),
        ("RECADO_WEBHOOK_SECRET", "recado-connection-monitor"),
        ("RECADO_JWT_SECRET", None),
    ],
)
def test_the_ingress_routes_the_webhook_with_either_of_its_secrets(secret, service):
    ingress = {"enabled": True, "host": "recado.example.com"}
    manifests = render(values={**LEAST, "ingress": ingress, "secrets": {secret: REFERENCE}})
    assert backend_of(of_kind(manifests, "Ingress")[None], "/webhooks/evolution") == service


def test_the_network_policy_lets_in_only_those_named():
    client = {"podSelector": {"matchLabels": {"app": "helpdesk"}}}
    values = {**LEAST, "networkPolicy": {"enabled": True, "clients": [client]}}
    policies = of_kind(render(values=values), "NetworkPolicy")
    let_in = {
        name: [rule["from"] for rule in policy["spec"].get("ingress", [])]
        for name, policy in policies.items()
    }
    assert let_in == {name: [] for name in SETTINGS} | {
        "scheduler-api": [[client]],
        "notifier": [[client]],
    }
    assert all(policy["spec"]["egress"] == [{}] for policy in policies.values())


def test_the_prometheus_rule_is_the_projects_alert_file():
    manifests = render("-f", COMPLETE, f"--set-file=prometheusRule.file={ALERTS}")
    assert of_kind(manifests, "PrometheusRule")[None]["spec"] == yaml.safe_load(ALERTS.read_text())


def test_long_release_names_give_valid_and_distinct_names():
    first, second = (
        {manifest["metadata"]["name"] for manifest in render(values=LEAST, release="r" * 52 + end)}
        for end in "ab"
    )
    assert max(map(len, first)) <= 63
    assert not first & second


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("image.repository=", "image.repository"),
        ("settings.RECADO_KAFKA_SERVERS=", "settings.RECADO_KAFKA_SERVERS"),
        ("settings.RECADO_GATEWAY_URL=", "settings.RECADO_GATEWAY_URL"),
        ("settings.RECADO_JWKS_URL=", "secrets.RECADO_JWT_SECRET"),
        ("settings.RECADO_JWT_ISSUER=", "RECADO_JWT_ISSUER"),
        ("settings.RECADO_KAFKA_USERNAME=", "SASL needs both"),
        ("settings.RECADO_SWEEP_SECOND=5", "RECADO_SWEEP_SECOND"),
        ("settings.RECADO_GATEWAY_KEY=plain", "RECADO_GATEWAY_KEY"),
        ("settings.RECADO_SEND_TIMEOUT_SECONDS=2m", "RECADO_SEND_TIMEOUT_SECONDS"),
        ("secrets.RECADO_DATABASE_URL=null", "secrets.RECADO_DATABASE_URL"),
        (
            "secrets.RECADO_SECRETS_KEY=null,secrets.RECADO_WEBHOOK_SECRET=null",
            "secrets.RECADO_SECRETS_KEY or secrets.RECADO_WEBHOOK_SECRET",
        ),
        (
            "secrets.RECADO_JWT_PREVIOUS_SECRET.name=a,secrets.RECADO_JWT_PREVIOUS_SECRET.key=b",
            "needs secrets.RECADO_JWT_SECRET.",
        ),
        ("services.dispatcher.settings.RECADO_MAX_ATTEMPTS=9", "RECADO_MAX_ATTEMPTS"),
        ("services.notifier.settings.RECADO_WEBHOOK_HOSTS=backend", "RECADO_WEBHOOK_HOSTS"),
        ("services.dispatcher.extraEnv[0].name=RECADO_MAX_ATTEMPTS", "extraEnv"),
        ("services.dispatcher.replicaCount=3", "replicaCount"),
        ("services.sender.replicas=3", "sender"),
        ("services.scheduler-api.autoscaling.minReplicas=9", "minReplicas"),
        ("ingress.host=", "ingress.host"),
        ("networkPolicy.clients=null", "networkPolicy.clients"),
        ("networkPolicy.webhookCallers=null", "networkPolicy.webhookCallers"),
        ("networkPolicy.scrapers=null", "networkPolicy.scrapers"),
        ("prometheusRule.file=alerts.yaml", "--set-file"),
    ],
)
def test_values_that_cannot_work_are_refused_with_their_cause(change, cause):
    result = helm("template", "recado", CHART, "-f", COMPLETE, "--set", change)
    assert result.returncode != 0
    assert cause in result.stderr
