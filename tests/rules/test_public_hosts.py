"""These URLs are only ever judged as text."""

import pytest

from recado.domain.public_hosts import UrlNotAllowed, is_public, target_of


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
    with pytest.raises(UrlNotAllowed):
        target_of(f"http://{host}/a.png", ["files.example.com"])


@pytest.mark.parametrize("url", ["file:///a.png", "ftp://example.com/a", "example.com/a", ""])
def test_only_http_urls_are_accepted(url):
    with pytest.raises(UrlNotAllowed):
        target_of(url, ["example.com"])


@pytest.mark.parametrize(
    ("url", "host", "is_listed"),
    [
        ("HTTPS://user:pass@CDN.Example.com./a b.png?x=1", "cdn.example.com", False),
        ("https://ñandú.example.com/a.png", "xn--and-6ma2c.example.com", False),
        ("http://93.184.216.34/a.png", "93.184.216.34", False),
        ("http://minio:9000/a.png", "minio", True),
        ("http://10.0.0.5:8080/a.png", "10.0.0.5", True),
    ],
)
def test_a_public_or_listed_host_is_a_target(url, host, is_listed):
    target = target_of(url, ["MinIO", "10.0.0.5:8080"])
    assert (target.host, target.is_listed) == (host, is_listed)


def test_a_host_allowed_with_a_port_is_allowed_on_that_port_only():
    with pytest.raises(UrlNotAllowed):
        target_of("http://10.0.0.5:8081/a.png", ["10.0.0.5:8080"])


def test_a_resolved_address_is_judged_by_itself():
    addresses = ["93.184.216.34", "2606:2800:220:1::1", "fe80::1%eth0", "10.0.0.1"]
    assert [*map(is_public, addresses)] == [True, True, False, False]
