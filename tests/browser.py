"""A real browser, for the tests of offline pages."""

import contextlib
import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

BROWSER = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "chrome"])), None)
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]

needs_chromium = pytest.mark.skipif(not BROWSER and not os.getenv("CI"), reason="needs Chromium")


@contextlib.contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=BROWSER, args=OFFLINE)
        yield browser
        browser.close()


def watch_for_trouble(page):
    """Return a list that gathers a page's messages, its errors and its requests to the network."""
    trouble = []
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", lambda error: trouble.append(str(error)))
    page.on("request", lambda r: r.url.startswith(("data:", "file:")) or trouble.append(r.url))
    return trouble
