"""The report in a real browser."""

import json
import os
import shutil
import types
import wave

import numpy as np
import pytest
from matplotlib.image import imsave
from playwright.sync_api import expect, sync_playwright

from tests.monitoring.workloads import train, use
from tests.support import invoke

BROWSER = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "chrome"])), None)
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
MARKUP = "</script><img src=x onerror=alert(1)><b>&amp;"

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not BROWSER and not os.getenv("CI"), reason="needs Chromium"),
]


@pytest.fixture(scope="module")
def opened(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    talker = use("Talker", says=f"{MARKUP}\x1b[2J{'wide' * 200}", lr=0.01)
    runs = [train(folder / "a"), train(folder / "b", name=MARKUP, trainer=talker)]
    record = runs[0].record()
    wide = [
        {"system": "trained", "measure": f"reward with_long_label_{n}", "value": n}
        for n in range(4)
    ]
    record["summary"]["results"] += wide
    (runs[0].path / "run.json").write_text(json.dumps(record), "utf-8")
    made = runs[0].path / "artifacts"
    imsave(made / "levels.png", np.eye(12))
    (made / "sample.txt").write_text(MARKUP, "utf-8-sig")
    with wave.open(str(made / "voice.wav"), "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(8000))
    invoke("report", folder, "--out", folder / "report.html", "-m", "point", "-m", "progress")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=BROWSER, args=OFFLINE)
        page, trouble = browser.new_page(viewport={"width": 1400, "height": 900}, offline=True), []
        page.on("console", lambda message: trouble.append(message.text))
        page.on("pageerror", trouble.append)
        page.on("request", lambda r: r.url.startswith(("data:", "file:")) or trouble.append(r.url))
        page.goto((folder / "report.html").as_uri())
        yield types.SimpleNamespace(page=page, runs=runs, trouble=trouble)
        browser.close()


@pytest.fixture
def page(opened):
    opened.page.locator(".plot").first.scroll_into_view_if_needed()
    until(opened.page, "plot.data")
    yield opened.page
    assert not opened.trouble


def until(page, condition):
    """Wait for something to hold of the first chart."""
    page.wait_for_function(f"plot => {condition}", arg=page.query_selector(".plot"))


def test_names_and_results_come_first_and_text_stays_text(opened, page):
    sections = page.locator("section").evaluate_all("all => all.map(each => each.id)")
    assert sections == ["results", "curves", "samples", "config", "events", "artifacts"]
    expect(page.locator("#results h3")).to_have_text(["toy", MARKUP])
    expect(page.locator(".trained").first).to_contain_text(str(opened.runs[0].results()[1]))
    expect(page.locator("#config tr", has_text="trainer.lr").locator("td")).to_have_text(
        ["trainer.lr", "0.1", "0.01"]
    )
    page.locator(".plot").first.hover()
    expect(page.locator(".hoverlayer").first).to_contain_text(MARKUP[:20])


def test_a_wide_results_table_gets_the_room_to_show_every_column(page):
    expect(page.locator("#results th", has_text="with_long_label")).to_have_count(4)
    hidden = "all => all.map(box => box.scrollWidth - box.clientWidth)"
    assert page.locator("#results .scroll").evaluate_all(hidden) == [0, 0]


def test_the_latest_samples_are_plain_text_that_fits_the_page(page):
    said = f"{MARKUP}\\x1b[2J{'wide' * 200}"
    assert page.locator(".prompt").all_inner_texts() == [f"Say {said}"]
    assert page.locator(".completion").all_inner_texts() == [f"{said} #20", "\n  No.\nNever."]
    assert page.locator("#samples img, #samples b").count() == 0
    expect(page.locator("#samples th")).to_have_text(["reward", "exact", "length", "completion"])
    rewards = page.locator("#samples td:not(:last-child)")
    expect(rewards).to_have_text(["0.75", "1", "-0.25", "-0.5", "\N{EN DASH}", "-0.5"])
    assert page.locator("#samples .scroll").evaluate("box => box.scrollWidth <= box.clientWidth")


def test_pictures_show_and_sound_can_play(page):
    assert page.locator("img").evaluate("image => image.naturalWidth") == 12
    page.wait_for_function("() => document.querySelector('audio').duration === 0.5")
    expect(page.locator("figure", has_text="sample.txt").locator("pre")).to_have_text(MARKUP)


def test_a_drag_zooms_and_a_change_of_axis_shows_all_again(page):
    box = page.locator(".plot").first.bounding_box()
    page.mouse.move(box["x"] + 150, box["y"] + 100)
    page.mouse.down()
    page.mouse.move(box["x"] + 230, box["y"] + 100, steps=2)
    page.mouse.up()
    until(page, "plot.layout.xaxis.range[0] > 3 && plot.layout.xaxis.range[1] < 17")
    page.select_option("[name=axis]", "step")
    until(page, "plot.data[0].x.at(-1) === 320 && plot.layout.xaxis.range[1] >= 320")


def test_smoothing_is_a_weighted_mean_of_the_points_so_far(opened, page):
    page.fill("[name=smoothing]", "0.5")
    until(page, "plot.data.length === 4")
    raw, smooth = page.evaluate("document.querySelector('.plot').data.map(each => each.y)")[:2]
    values = opened.runs[0].metrics()["point"].value
    assert raw == pytest.approx(values, rel=1e-6)
    assert smooth[-1] == pytest.approx(np.average(values[::-1], weights=0.5 ** np.arange(20)))


def test_metrics_can_be_filtered_and_runs_hidden(page):
    page.fill("[name=filter]", "POI")
    expect(page.locator("#curves figcaption:visible")).to_have_text(["point"])
    page.locator("[name=shown]").last.uncheck()
    until(page, "plot.data.at(-1).name === 'toy'")
