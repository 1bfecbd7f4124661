import httpx
import pytest

from recado.scheduler_api.console.serving import PAGES, content_security_policy


@pytest.fixture
async def web(stack):
    async with httpx.AsyncClient(base_url=stack.api_url, trust_env=False) as client:
        yield client


async def test_every_page_is_one_document_under_a_strict_policy(web):
    answers = [await web.get(path) for path in PAGES]

    assert {(it.status_code, it.text) for it in answers} == {(200, answers[0].text)}
    for answer in answers:
        policy = answer.headers["content-security-policy"]
        assert policy.startswith("default-src 'none'; script-src 'self'; style-src 'self';")
        assert "unsafe" not in policy


async def test_the_console_is_told_where_the_socket_is(web, stack):
    assert (await web.get("/console/config.json")).json() == {"socketUrl": stack.notifier_url}


async def test_an_unchanged_file_is_not_sent_again(web):
    first = await web.get("/console/main.js")
    again = await web.get("/console/main.js", headers={"If-None-Match": first.headers["etag"]})
    assert (first.headers["cache-control"], again.status_code) == ("no-cache", 304)


@pytest.mark.parametrize("path", ["", "core", "nothing.js", "%2e%2e/serving.py", "%00"])
async def test_only_the_static_files_are_served(web, path):
    assert (await web.get(f"/console/{path}")).json()["message"] == "notFound"


async def test_the_console_is_not_in_the_openapi_document(web):
    paths = (await web.get("/openapi.json")).json()["paths"]
    assert not [path for path in paths if path in PAGES or path.startswith("/console")]


@pytest.mark.parametrize(
    ("socket_url", "sources"),
    [
        (None, "'self'"),
        ("wss://live.example.com/recado/ws", "'self' wss://live.example.com"),
        ("ws://[::1]:8001/ws", "'self' ws://*:8001"),
    ],
)
def test_the_page_may_reach_only_its_own_host_and_the_socket(socket_url, sources):
    assert f"connect-src {sources};" in content_security_policy(socket_url)
