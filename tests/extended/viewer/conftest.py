"""Real Chromium, which is found on the PATH or named by the variable CHROMIUM, and a server for it."""

import pytest
from playwright.sync_api import expect

from browsers import chromium
from servers import serving
from sweptbox_client import Client

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="module")
def url():
    """A server of its own, since the page shows every world."""
    with serving() as server:
        yield server.url


@pytest.fixture
def client(url):
    with Client(url) as connected:
        for summary in connected.worlds():  # first, since the last test's page may have had a request under way
            connected.world(summary.id).delete()
        yield connected


@pytest.fixture
def page(browser, client):
    """It must raise nothing, break no rule of its security policy, and ask no other host for anything."""
    faults = []
    with browser.new_page(viewport={"width": 1280, "height": 720}) as page:
        page.on("pageerror", faults.append)
        page.on("console", lambda message: "Failed to load resource" in message.text or faults.append(message.text))
        page.on("request", lambda request: request.url.startswith("http://127.0.0.1:") or faults.append(request.url))
        yield page
    assert not faults


@pytest.fixture
def welcome_screen(page, url):
    page.goto(url)
    expect(page.locator("#welcome")).to_be_visible()
