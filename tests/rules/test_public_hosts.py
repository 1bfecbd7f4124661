"""These URLs are only ever judged as text."""

import pytest

from recado.domain.media_urls import check_resolved, name_to_resolve
from recado.domain.refusal import Refusal


@pytest.mark.parametrize(
    "host",
    [
        *("localhost", "LOCALHOST.", "a.localhost", "minio:9000", "nas.local", "db.internal"),
        *("api.shop.svc", "api.shop.svc.cluster.local", "%6cocalhost", "example.com@127.0.0.1"),
        *("127.0.0.1", "127.1", "2130706433", "0x7f.1", "0177.0.0.1", "127\u30020\u30020\u30021"),
        *("0", "10.0.0.1", "172.16.0.1", "192.168.0.1", "169.254.0.1", "100.64.0.1", "224.0.0.1"),
        *("[::1]", "[::]", "[::ffff:10.0.0.1]", "[::10.0.0.1]", "[fd00::1]", "[fe80::1]"),
        *("[64:ff9b::a00:1]", "[2002:a00:1::]", "example.com\\@10.0.0.1", "exam\nple.com", ""),
    ],
)
def test_a_host_that_is_not_public_is_refused(host):
    with pytest.raises(Refusal, match="mediaUrlNotAllowed"):
        name_to_resolve(f"http://{host}/a.png", ["files.example.com"])


@pytest.mark.parametrize("url", ["file:///a.png", "ftp://example.com/a", "example.com/a", ""])
def test_only_http_urls_are_accepted(url):
    with pytest.raises(Refusal, match="mediaUrlNotAllowed"):
        name_to_resolve(url, ["example.com"])


@pytest.mark.parametrize(
    ("url", "name"),
    [
        ("HTTPS://user:pass@CDN.Example.com./a b.png?x=1", "cdn.example.com"),
        ("https://ñandú.example.com/a.png", "xn--and-6ma2c.example.com"),
        ("http://93.184.216.34/a.png", None),
        ("http://minio:9000/a.png", None),
        ("http://10.0.0.5:8080/a.png", None),
    ],
)
def test_only_a_public_name_is_left_to_resolve(url, name):
    assert name_to_resolve(url, ["MinIO", "10.0.0.5:8080"]) == name


def test_a_host_allowed_with_a_port_is_allowed_on_that_port_only():
    with pytest.raises(Refusal, match="mediaUrlNotAllowed"):
        name_to_resolve("http://10.0.0.5:8081/a.png", ["10.0.0.5:8080"])


def test_one_private_address_among_a_names_addresses_refuses_it():
    check_resolved(["93.184.216.34", "2606:2800:220:1::1"])
    with pytest.raises(Refusal, match="mediaUrlNotAllowed"):
        check_resolved(["93.184.216.34", "fe80::1%eth0"])
