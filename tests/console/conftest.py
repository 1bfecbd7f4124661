import pytest
from playwright.async_api import async_playwright, expect

pytest.register_assert_rewrite("tests.console.browser", "tests.support.cloud")

from tests.console.browser import FLAGS, chromium_path  # noqa: E402
from tests.hosts.conftest import endpoint, queue  # noqa: E402

__all__ = ["endpoint", "queue"]

PATIENCE_MS = 30_000
expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="session")
async def browser():
    async with async_playwright() as playwright:
        yield await playwright.chromium.launch(executable_path=chromium_path(), args=FLAGS)


@pytest.fixture
def faults():
    """Scripts' errors, missing words and breaches of the CSP. Any that are left fail the test."""
    found = []
    yield found
    assert not found


@pytest.fixture
async def new_page(browser, faults):
    """Opens a tab in a browser of its own, or `beside` another tab."""
    contexts = []

    def note(message):
        expected = ("Failed to load resource", "WebSocket connection to")
        if message.type == "error" and not message.text.startswith(expected):
            faults.append(message.text)

    async def make(*, beside=None, **options):
        defaults = {"locale": "en-GB", "timezone_id": "America/Sao_Paulo"}
        if beside is None:
            contexts.append(await browser.new_context(**defaults | options))
        page = await (beside.context if beside else contexts[-1]).new_page()
        page.set_default_timeout(PATIENCE_MS)
        page.on("console", note)
        page.on("pageerror", lambda error: faults.append(error.stack))
        return page

    yield make
    for context in contexts:
        await context.close()


@pytest.fixture
async def console(new_page, tenant):
    """Opens the console by a sign-in link, as the tenant's "agent" unless given a token."""

    async def open(path="/", *, token=None, ticket=None, page=None, **options):
        page = page or await new_page(**options)
        link = f"{tenant.stack.api_url}{path}#token={token or tenant.token()}"
        await page.goto(link + (f"&ticket={ticket}" if ticket else ""))
        return page

    return open
