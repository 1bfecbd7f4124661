"""The machine's own Chromium, and what the console's tests do with a page."""

import shutil
from datetime import datetime, timedelta
from pathlib import Path
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from axe_playwright_python.async_playwright import Axe

MARKUP = '<img src=x onerror="document.title=1">'
PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}
AGENT = ["MESSAGE_CREATE", "MESSAGE_READ", "MESSAGE_UPDATE", "MESSAGE_DELETE"]
ALL_THAT_IS_KEPT = "JSON.stringify([localStorage, sessionStorage, location.href, history.state])"
IN_BRAZIL = {"locale": "pt-BR"}
# Playwright cannot forward an upload's file, so the answer to one is held back inside the page.
HOLD_THE_ANSWER = """() => {
    const send = fetch;
    const lost = new Promise((_, reject) => (window.loseTheAnswer = reject));
    window.fetch = (url, request) => request?.headers?.["Idempotency-Key"]
        ? send(url, request).then(() => lost) : send(url, request);
}"""
FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]

_NAMES = (
    "chromium-headless-shell",
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
)
_MAC_APPS = [
    f"/Applications/{app}.app/Contents/MacOS/{app}" for app in ("Google Chrome", "Chromium")
]


def chromium_path():
    found = next(filter(None, map(shutil.which, [*_NAMES, *_MAC_APPS])), None)
    assert found, "Chromium is not on the PATH: run scripts/setup-browser."
    return Path(found)


def wall_time(seconds, zone="America/Sao_Paulo"):
    """What a person in `zone` would type for `seconds` from now."""
    at = datetime.now(ZoneInfo(zone)) + timedelta(seconds=seconds)
    return at.strftime("%Y-%m-%dT%H:%M:%S").removesuffix(":00")


def button(scope, name):
    return scope.get_by_role("button", name=name, exact=True)


def field(scope, label):
    return scope.get_by_label(label, exact=True)


async def go_to(page, path):
    """Follows a link of the menu, which on a phone may be behind "More"."""
    link = page.locator(f"nav [href='{path}']")
    await link.wait_for(state="attached")
    if not await link.is_visible():
        await page.locator("nav button").click()
    await link.click()


def row(page, text):
    return page.get_by_role("main").get_by_role("listitem").filter(has_text=text)


def dialog(page):
    return page.get_by_role("dialog").last


def csv_file(name, lines):
    return {"name": name, "mimeType": "text/csv", "buffer": "\n".join(lines).encode()}


async def drop(scope, file):
    await scope.locator("[type=file]").first.set_input_files(file)


def toast(page):
    return page.locator(".toast").last


def fault(scope, label):
    """The refusal that stands beside a field."""
    holder = field(scope, label).locator("xpath=ancestor::*[@class='field' or @class='switch'][1]")
    return holder.get_by_role("alert")


def route_of(path):
    """Matches the address of one route under /api/v1."""
    return lambda url: urlsplit(url).path == f"/api/v1{path}"


async def lose_answer(route):
    """The request is applied, and the page never hears of it. Reads pass."""
    if route.request.method == "GET":
        return await route.fallback()
    await route.fetch()
    return await route.abort()


async def assert_accessible(page):
    """axe finds nothing serious, and nothing sticks out sideways."""
    __tracebackhide__ = True
    violations = (await Axe().run(page)).response["violations"]
    serious = {
        violation["id"]: [node["html"] for node in violation["nodes"]]
        for violation in violations
        if violation["impact"] in ("serious", "critical")
    }
    assert not serious, page.url
    assert (
        await page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
    )
