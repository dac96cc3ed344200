from pathlib import Path

import pytest

import rlkernel_pcgrl
from tests.browser import chromium, watch_for_trouble


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser, request):
    """A phone's page, or one with the options that a test gives."""
    phone = {"viewport": {"width": 390, "height": 760}, "has_touch": True, "is_mobile": True}
    context = browser.new_context(**getattr(request, "param", phone), offline=True)
    page = context.new_page()
    trouble = watch_for_trouble(page)
    page.clock.install(time=0)
    page.clock.pause_at(60)
    yield page
    context.close()
    assert not trouble


@pytest.fixture
def play(page):
    """Write levels as a page, and open it."""

    def play(levels):
        rlkernel_pcgrl.write_levels(levels, "levels.html")
        page.goto(Path("levels.html").absolute().as_uri())
        return page

    return play
