"""Reading and zooming a report's charts, in a real browser."""

import pytest
from playwright.sync_api import expect

import rlkernel
from tests.browser import chromium
from tests.monitoring.browser import MARKS, PHONE, chart, opened, overlap, table, until
from tests.monitoring.workloads import train
from tests.support import invoke

pytestmark = MARKS

NAME = "a_long_name_for_an_experiment"
RATES, SEEDS = [0.1, 0.03], [0, 1, 2, 3, 4, 10]


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """Two configs of six seeds. ``square`` is the update squared; seed 0 has no ``rare``."""
    folder = tmp_path_factory.mktemp("charts")
    for rate in RATES:
        for seed in SEEDS:
            overrides = {"trainer.lr": rate, "seed": seed, "name": f"{NAME}_{rate}"}
            run = train(folder / f"{rate}-{seed}", overrides)
            with rlkernel.RunWriter.open(run.path) as writer:
                for update in range(21):
                    writer.journal.write("square", update**2, update)
                if seed:
                    writer.journal.write("rare", seed, 0)
    invoke("report", folder, "--out", folder / "report.html")
    return folder / "report.html"


@pytest.fixture(scope="module")
def pages(report):
    with (
        chromium() as browser,
        opened(browser, report) as laptop,
        opened(browser, report, PHONE) as phone,
    ):
        yield {"laptop": laptop, "phone": phone}


def as_new(page):
    """Loading the page for each test would be slow."""
    page.evaluate("controls.reset(); dispatchEvent(new Event('pageshow'))")
    plot = centred(page, "square")
    plot.press("Escape")
    until(plot, "plot.data.length === 2")
    return page


@pytest.fixture
def page(pages):
    pages["laptop"].mouse.move(0, 0)
    return as_new(pages["laptop"])


@pytest.fixture
def phone(pages):
    return as_new(pages["phone"])


def centred(page, name):
    plot = chart(page, name)
    plot.evaluate("plot => plot.scrollIntoView({block: 'center'})")
    return plot


def ranges(plot):
    return plot.evaluate("plot => [plot.layout.xaxis.range, plot.layout.yaxis.range]")


def assert_y_follows_x(plot):
    (left, right), (bottom, top) = ranges(plot)
    low, high = max(left, 0) ** 2, min(right, 20) ** 2
    assert bottom < low < high < top
    assert top - bottom < 1.2 * (high - low)


def drag_mouse(plot, start, end):
    box, mouse = plot.bounding_box(), plot.page.mouse
    mouse.move(box["x"] + start[0], box["y"] + start[1])
    mouse.down()
    mouse.move(box["x"] + end[0], box["y"] + end[1], steps=2)
    mouse.up()


def drag_fingers(plot, *paths):
    """Move each finger along the chart's middle, from one x to another, in pixels."""
    box, session = plot.bounding_box(), plot.page.context.new_cdp_session(plot.page)
    for kind, share in [("touchStart", 0), ("touchMove", 0.5), ("touchMove", 1)]:
        fingers = [{"x": box["x"] + a + share * (b - a), "y": box["y"] + 100} for a, b in paths]
        session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
    session.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})


def test_the_readout_names_its_metric_and_hides_no_charts_title(page):
    for name in ["square", "rewards/total"]:
        centred(page, name).hover()
        expect(page.locator("#readout caption")).to_have_text(name)
        box = page.locator("#readout").bounding_box()
        for title in page.locator("#curves figcaption").all():
            assert not overlap(box, title.bounding_box())


@pytest.mark.parametrize("each_seed", [False, True])
def test_on_a_phone_the_readout_is_in_view_and_breaks_no_name(phone, each_seed):
    phone.fill("[name=smoothing]", "0.5")
    phone.select_option("[name=axis]", "time")
    phone.set_checked("[name=each-seed]", each_seed)
    plot, readout = centred(phone, "point"), phone.locator("#readout")
    until(plot, f"plot.data.length === {24 if each_seed else 6}")
    plot.tap(position={"x": 120, "y": 100})
    expect(readout).to_be_in_viewport(ratio=0.99)
    assert table(readout.locator("tr"))[0][0].startswith("seconds of training ")
    assert readout.evaluate("box => box.scrollWidth <= box.clientWidth")
    names = readout.locator(".name")
    assert max(names.evaluate_all("all => all.map(name => name.offsetHeight)")) < 30
    names.last.scroll_into_view_if_needed()
    expect(names.last).to_be_in_viewport(ratio=0.9)


def test_rows_that_a_mouse_could_not_scroll_to_are_counted(page):
    page.check("[name=each-seed]")
    size = page.viewport_size
    page.set_viewport_size(size | {"height": 260})
    plot = centred(page, "square")
    until(plot, "plot.data.length === 12")
    plot.press("End")
    shown = page.locator("#readout .name").count()
    expect(page.locator("#readout p")).to_contain_text(f"and {12 - shown} more")
    expect(page.locator("#readout p")).to_be_in_viewport(ratio=0.99)
    page.set_viewport_size(size)


def test_each_seed_has_its_own_dashes_in_every_chart_legend_and_readout(page):
    expect(page.locator("figure[data-name=square] .legend li")).to_have_count(0)
    page.check("[name=each-seed]")
    sampled = "all => all.map(s => [s.parentNode.textContent, s.style.strokeDasharray])"
    dashes = {}
    for name, seeds in [("square", SEEDS), ("rare", SEEDS[1:])]:
        plot, legend = centred(page, name), page.locator(f"figure[data-name={name}] .legend")
        expect(legend.locator("li")).to_have_text([f"seed {seed}" for seed in seeds])
        plot.press("End")
        shown = plot.evaluate("plot => plot.data.map(line => [line.meta, line.line.dash])")
        shown += legend.locator("svg").evaluate_all(sampled)
        shown += page.locator("#readout svg").evaluate_all(sampled)
        assert len(shown) == 5 * len(seeds)
        for label, dash in shown:
            lengths = dash.replace("px", "").replace(" ", "")
            assert dashes.setdefault(label.split()[-1], lengths) == lengths
    assert len(set(dashes.values())) == len(SEEDS)


def test_y_follows_a_drag_along_x_and_then_the_smoothing(page):
    plot = centred(page, "square")
    drag_mouse(plot, (120, 100), (220, 100))
    until(plot, "plot.layout.yaxis.range[1] < 200")
    assert_y_follows_x(plot)
    x, y = ranges(plot)
    page.fill("[name=smoothing]", "0.9")
    until(plot, f"plot.layout.yaxis.range[0] < {y[0]}")
    assert ranges(plot)[0] == x
    plot.dblclick()
    until(plot, "plot.layout.xaxis.range[1] >= 20 && plot.layout.yaxis.range[1] >= 400")
    expect(page.get_by_role("button", name="Reset zoom")).to_have_count(0)


def test_a_dragged_box_keeps_its_own_height_and_shift_pans_it(page):
    plot = centred(page, "square")
    drag_mouse(plot, (120, 20), (220, 80))
    until(plot, "plot.layout.xaxis.range[1] < 15")
    assert ranges(plot)[1][0] > 200
    left, right = ranges(plot)[0]
    page.keyboard.down("Shift")
    drag_mouse(plot, (300, 100), (100, 100))
    page.keyboard.up("Shift")
    until(plot, f"plot.layout.xaxis.range[0] > {left + 1}")
    assert ranges(plot)[0][1] - ranges(plot)[0][0] == pytest.approx(right - left)


def test_keys_zoom_around_the_value_read_and_pan_to_the_next(page):
    plot = centred(page, "square")
    for key in ["Home", *["PageDown"] * 3, "+", "+"]:
        plot.press(key)
    (left, right), _ = ranges(plot)
    assert (left < 9 < right, right - left) == (True, pytest.approx(5, abs=1))
    assert table(page.locator("#readout tr"))[0][0] == "update 9"
    assert_y_follows_x(plot)
    plot.press("End")
    assert ranges(plot)[0] == pytest.approx([20 - (right - left), 20], abs=0.2)
    assert_y_follows_x(plot)
    for key in "---":
        plot.press(key)
    expect(page.get_by_role("button", name="Reset zoom")).to_have_count(0)
    assert ranges(plot)[0][0] <= 0


def test_a_pinch_zooms_a_swipe_pans_and_a_button_shows_all_again(phone):
    plot = centred(phone, "square")
    whole, _ = ranges(plot)
    drag_fingers(plot, (170, 110), (210, 270))
    until(plot, "plot.layout.xaxis.range[1] - plot.layout.xaxis.range[0] < 6")
    (left, right), _ = ranges(plot)
    assert right - left == pytest.approx((whole[1] - whole[0]) / 4)
    assert_y_follows_x(plot)
    assert phone.evaluate("visualViewport.scale") == 1
    expect(phone.locator("#readout")).to_be_hidden()
    drag_fingers(plot, (280, 100))
    until(plot, f"plot.layout.xaxis.range[0] > {left + 2}")
    assert ranges(plot)[0][1] - ranges(plot)[0][0] == pytest.approx(right - left)
    phone.get_by_role("button", name="Reset zoom").tap()
    until(plot, "plot.layout.xaxis.autorange")
