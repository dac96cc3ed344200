"""Opening a report in Chromium."""

import contextlib

import pytest
from playwright.sync_api import expect

from tests.browser import needs_chromium, watch_for_trouble

LAPTOP = {"viewport": {"width": 1280, "height": 800}}
PHONE = {"viewport": {"width": 390, "height": 800}, "has_touch": True, "is_mobile": True}

MARKS = [pytest.mark.slow, needs_chromium]
expect.set_options(timeout=30_000)


@contextlib.contextmanager
def opened(browser, file, device=LAPTOP):
    """Yield a page, which must log nothing, throw nothing and fetch nothing."""
    page = browser.new_page(offline=True, **device)
    page.set_default_timeout(120_000)  # A busy machine is slow to compile plotly.js.
    trouble = watch_for_trouble(page)
    page.goto(file.as_uri())
    yield page
    page.close()
    assert not trouble


def chart(page, name):
    """Bring a chart into view, and return it once it is drawn."""
    plot = page.locator(f'figure[data-name="{name}"] .plot')
    plot.scroll_into_view_if_needed()
    until(plot, "plot.data")
    return plot


def until(plot, condition):
    plot.page.wait_for_function(f"plot => {condition}", arg=plot.element_handle())


def table(locator):
    """The text of each cell, row by row."""
    rows = locator.evaluate_all("rows => rows.map(row => [...row.cells].map(c => c.innerText))")
    return [[" ".join(cell.split()) for cell in row] for row in rows]


def overlap(a, b):
    return all(
        a[start] < b[start] + b[size] and b[start] < a[start] + a[size]
        for start, size in [("x", "width"), ("y", "height")]
    )
