"""Where the chart's network policies let each pod go. Nothing here connects."""

from ipaddress import ip_address, ip_network

import pytest

from tests.deploy.chart import LEAST, SETTINGS, of_kind, render

SHARED = [{"to": [{"podSelector": {"matchLabels": {"app": "postgres"}}}]}]
FILES = [{"to": [{"ipBlock": {"cidr": "10.1.2.3/32"}}], "ports": [{"port": 9000}]}]
BACKEND = [{"to": [{"ipBlock": {"cidr": "10.1.2.4/32"}}], "ports": [{"port": 8000}]}]
PRIVATE = {"privateMedia": FILES, "privateEndpoints": BACKEND}
WITH_KEY = {"RECADO_SECRETS_KEY": {"name": "recado", "key": "secrets-key"}}
PUBLIC = ["1.0.0.1", "100.128.0.1", "172.32.0.1", "223.255.255.1", "2600::1", "2001:200::1"]
SPECIAL = [
    *("0.0.0.1", "10.255.0.1", "100.100.100.200", "127.0.0.1", "168.63.129.16", "169.254.169.254"),
    *("172.31.0.1", "192.0.0.192", "192.0.2.1", "192.88.99.1", "192.168.0.1", "198.19.0.1"),
    *("198.51.100.1", "203.0.113.1", "224.0.0.1", "240.0.0.1", "255.255.255.255"),
    *("::1", "::ffff:10.0.0.1", "64:ff9b::a00:1", "2001::1", "2001:db8::1", "2002:a00:1::"),
    *("3fff::1", "fd00:ec2::254", "fe80::1", "ff02::1"),
]


def egress(secrets=WITH_KEY, **policy):
    policy |= {"enabled": True, "webhookCallers": [{"podSelector": {}}]}
    manifests = render(values={**LEAST, "secrets": secrets, "networkPolicy": policy})
    return {name: it["spec"]["egress"] for name, it in of_kind(manifests, "NetworkPolicy").items()}


def allows(rule, address):
    def within(cidr):
        return ip_address(address) in ip_network(cidr)

    blocks = [peer["ipBlock"] for peer in rule["to"]]
    return any(within(it["cidr"]) and not any(map(within, it["except"])) for it in blocks)


def test_only_the_sender_and_the_notifier_may_reach_public_addresses_and_no_special_one():
    rules = egress(egress=SHARED)
    for name in ("whatsapp-sender", "notifier"):
        public = rules[name].pop()
        assert public["ports"] == [{"protocol": "TCP"}]
        assert [address for address in PUBLIC + SPECIAL if allows(public, address)] == PUBLIC
    assert rules == dict.fromkeys(SETTINGS, SHARED)


def test_private_hosts_are_opened_only_to_the_service_that_calls_them():
    rules = egress(egress=SHARED, publicMedia=False, publicEndpoints=False, **PRIVATE)
    own = {"whatsapp-sender": SHARED + FILES, "notifier": SHARED + BACKEND}
    assert rules == dict.fromkeys(SETTINGS, SHARED) | own


@pytest.mark.parametrize(
    ("switch", "service"), [("publicMedia", "whatsapp-sender"), ("publicEndpoints", "notifier")]
)
def test_public_addresses_are_closed_to_one_service_at_a_time(switch, service):
    assert egress(egress=SHARED, **{switch: False}) == egress(egress=SHARED) | {service: SHARED}


def test_a_notifier_without_the_secrets_key_gets_no_way_out():
    assert egress(secrets={}, egress=SHARED, **PRIVATE)["notifier"] == SHARED


@pytest.mark.parametrize("public", [True, False])
def test_these_rules_do_not_restrict_open_egress(public):
    rules = egress(publicMedia=public, publicEndpoints=public, **PRIVATE)
    assert rules == {name: [{}] for name in SETTINGS}
