"""Chromium, and a console for it to open. A browser lives for one module, as it owns an event loop."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.console import CUSTOMERS, furnish

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    program = os.environ.get("CHROMIUM_BIN") or shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("Install Chromium (apt-get install chromium), or set CHROMIUM_BIN to it or to Chrome.")
    with sync_playwright() as playwright:
        only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        yield playwright.chromium.launch(executable_path=program, args=[only_loopback])


@pytest.fixture
def world(open_world):
    return open_world(**CUSTOMERS)


@pytest.fixture
def scene(world):
    return furnish(world)


@pytest.fixture
def javascript():
    """A test that parametrizes this name runs with scripts off, too."""
    return True


@pytest.fixture
def page(browser, world, javascript):
    """No script may fail, nothing may run into the content security policy, and no request may leave the server."""
    faults = []
    with browser.new_context(base_url=f"{world.url}/console/", java_script_enabled=javascript) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        context.on("request", lambda sent: sent.url.startswith((f"{world.url}/", "data:")) or faults.append(sent.url))
        yield page
    assert faults == []
