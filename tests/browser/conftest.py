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
def page(browser, world):
    """No script may fail, and nothing may run into the content security policy."""
    faults = []
    with browser.new_context(base_url=f"{world.url}/console/") as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        yield page
    assert faults == []
