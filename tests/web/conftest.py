"""A running dashboard, and headless Chromium to look at it."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from support.dashboard import dashboard

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    if not CHROMIUM:
        pytest.skip("Chromium is not installed")
    environment = {"HOME": str(tmp_path_factory.mktemp("browser")), "PATH": "/usr/bin:/bin"}
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=CHROMIUM, env=environment, args=["--disable-gpu"]
        )


@pytest.fixture
def api(box):
    with dashboard(box) as running:
        yield running


@pytest.fixture
def page(browser, api):
    """No script may fail, break the page's policy or call another server."""
    with browser.new_context(viewport={"width": 1280, "height": 700}) as context:
        page, faults = context.new_page(), []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda m: "Failed to load" in m.text or faults.append(m.text))
        page.on("request", lambda r: r.url.startswith(api.origin) or faults.append(r.url))
        yield page
        assert faults == []
