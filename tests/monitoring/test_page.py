"""One report of several kinds of run, in a real browser."""

import json
import wave

import numpy as np
import pytest
from matplotlib.image import imsave
from playwright.sync_api import expect

import rlkernel
from rlkernel_monitoring import MetricsTracker
from tests.browser import chromium
from tests.monitoring.browser import MARKS, PHONE, chart, opened, overlap, table, until
from tests.monitoring.workloads import edit_record, mark_as_sweep, train, use
from tests.support import invoke

pytestmark = MARKS

MARKUP = "</script><img src=x onerror=alert(1)><b>&amp;"
BEST, MIDDLE, WORST = "toy lr=0.1", "toy lr=0.03", "toy lr=0.01"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Three configs, the worst first; two seeds, of which one was killed; and a tracker's run."""
    folder = tmp_path_factory.mktemp("page")
    talker = use("Talker", says=f"{MARKUP}\x1b[2J{'wide' * 200}")
    for name, rate, seed in [("a", 0.01, 0), ("b", 0.03, 0), ("c0", 0.1, 0), ("c1", 0.1, 1)]:
        overrides = {"trainer.lr": rate, "seed": seed, "observers.system": {"gpu": False}}
        train(folder / name, overrides, trainer=talker)
    edit_record(folder / "c1", status="running", summary={})
    config = folder / "b/config.yaml"  # As a trainer does that chooses its own defaults.
    config.write_text(config.read_text("utf-8").replace("lr: 0.03", "lr: null"), "utf-8")
    with (folder / "b/events.jsonl").open("a", encoding="utf-8") as events:
        print(json.dumps({"event": "settings", "level": "info", "lr": 0.03}), file=events)
    for name, steps in [("c0", [0, 1]), ("c1", [0])]:
        with rlkernel.RunWriter.open(folder / name) as writer:
            for step in steps:
                writer.journal.write("rare", 7, step)
    with MetricsTracker(folder / "mine") as tracker:
        tracker.log_metric("loss", 0.25)
    edit_record(folder / "mine", name=MARKUP)

    summary = rlkernel.RunDirectory(folder / "c0").record()["summary"]
    wide = [
        {"system": "trained", "measure": f"reward long_label_{n}", "value": n} for n in range(4)
    ]
    edit_record(folder / "c0", summary=summary | {"results": summary["results"] + wide})
    made = folder / "c0/artifacts"
    imsave(made / "levels.png", np.eye(100, 2000))
    (made / "sample.txt").write_text(MARKUP, "utf-8-sig")
    with wave.open(str(made / "voice.wav"), "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(8000))
    invoke("report", folder, "--out", folder / "report.html")
    return folder


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def laptop(browser, folder):
    with opened(browser, folder / "report.html") as page:
        yield page


@pytest.fixture
def page(laptop):
    """The page, with its controls as they began. Loading it for each test would be slow."""
    laptop.mouse.move(0, 0)
    laptop.evaluate("controls.reset(); dispatchEvent(new Event('pageshow')); scrollTo(0, 0)")
    return laptop


@pytest.fixture(scope="module")
def phone(browser, folder):
    with opened(browser, folder / "report.html", PHONE) as page:
        yield page


def points(folder, run, metric="point"):
    return rlkernel.RunDirectory(folder / run).metrics()[metric].value


def lines_of(plot, *labels):
    drawn = "plot.data.filter(each => each.meta).map(each => each.meta).reverse().join('|')"
    until(plot, f"{drawn} === {json.dumps('|'.join(labels))}")


def test_the_first_screen_ranks_every_config(folder, page):
    sections = page.locator("section").evaluate_all("all => all.map(each => each.id)")
    assert sections == ["results", "curves", "samples", "config", "events", "artifacts"]
    header, *rows = table(page.locator("#leaderboard > thead tr, .config"))
    rows = [dict(zip(header, row, strict=True)) for row in rows]
    assert [row["config"] for row in rows] == [BEST, MIDDLE, WORST, MARKUP]
    assert [row["rank"] for row in rows] == ["1", "2", "3", ""]
    run = rlkernel.RunDirectory(folder / "b")
    assert rows[1]["reward (test)"] == str(run.results()[1])
    assert (rows[1]["verdict"], rows[1]["lr"]) == ("better than untrained.", "0.03 default")
    assert rows[1]["time"].endswith(" s")
    assert int(rows[1]["peak memory"].removesuffix(" MB").replace(",", "")) > 10
    expect(page.locator(".config").last).to_be_in_viewport(ratio=0.99)


def test_the_first_line_sets_the_names_of_configs_apart(page):
    expect(page.locator("#lead")).to_contain_text(f"set. {BEST} leads on one seed, and")
    expect(page.locator("#lead .name")).to_have_text([BEST])


def test_a_heading_sorts_either_way_with_empty_cells_last(page):
    names = page.locator(".config .name")
    page.get_by_role("button", name="lr", exact=True).click()
    expect(names).to_have_text([WORST, MIDDLE, BEST, MARKUP])
    page.keyboard.press("Enter")
    expect(names).to_have_text([BEST, MIDDLE, WORST, MARKUP])
    page.get_by_role("button", name="rank").click()


def test_a_row_opens_into_its_seeds_and_unfinished_runs_have_the_figure_of_runs(folder, page):
    listed = {row["path"]: row for row in json.loads(invoke("runs", folder, "--json").stdout)}
    best, *_, tracker = table(page.locator(".config"))
    assert "1 of 2 seeds" in best[2]
    assert "1 finished, 1 killed" in best
    assert tracker[2] == f"latest loss {listed[str(folder / 'mine')]['value']}"
    expect(page.locator(".seed:visible")).to_have_count(0)
    page.get_by_role("button", name=BEST).press("Enter")
    finished, killed = table(page.locator(".seed:visible"))
    assert finished[1].startswith("seed 0 finished")
    assert killed[2] == f"latest validation/score {listed[str(folder / 'c1')]['value']:.4g}"
    expect(page.locator(".closing:visible th", has_text="long_label")).to_have_count(4)
    assert page.locator(".more .scroll").first.evaluate("box => box.scrollWidth <= box.clientWidth")
    page.locator(".config").first.click()


def test_each_seed_can_be_seen_and_hidden(folder, page):
    plot = chart(page, "point")
    lines_of(plot, f"{BEST}, mean", MIDDLE, WORST)
    page.check("[name=each-seed]")
    lines_of(plot, f"{BEST}, seed 0", f"{BEST}, seed 1", MIDDLE, WORST)
    page.uncheck("[name=each-seed]")
    page.get_by_role("checkbox", name=f"{BEST}, seed 0").uncheck()
    lines_of(plot, f"{BEST}, seed 1", MIDDLE, WORST)
    assert plot.evaluate("plot => plot.data.at(-1).y") == pytest.approx(points(folder, "c1"), 1e-6)
    page.get_by_role("checkbox", name="All runs").check()
    page.get_by_role("checkbox", name=BEST, exact=True).uncheck()
    lines_of(plot, MIDDLE, WORST)


def test_the_readout_is_clear_of_the_chart_with_whole_names_and_smoothing_marked(folder, page):
    page.fill("[name=smoothing]", "0.5")
    plot = chart(page, "point")
    until(plot, "plot.data.length === 7")
    plot.hover()
    expect(page.locator("#readout")).to_be_in_viewport(ratio=0.99)
    assert not overlap(page.locator("#readout").bounding_box(), plot.bounding_box())
    header, *rows = table(page.locator("#readout tr"))
    assert header[1:] == ["value", "smoothed", "band"]
    assert [row[0] for row in rows] == [f"{BEST}, mean", MIDDLE, WORST]
    so_far = points(folder, "a")[: int(header[0].removeprefix("update "))]
    smoothed = np.average(so_far[::-1], weights=0.5 ** np.arange(len(so_far)))
    assert list(map(float, rows[2][1:3])) == pytest.approx([so_far[-1], smoothed], 1e-4)


def test_the_readout_says_when_a_mean_is_of_only_some_seeds(page):
    plot = chart(page, "rare")
    for key, value in [("End", "7 (1 of 2 seeds)"), ("Home", "7")]:
        plot.press(key)
        assert table(page.locator("#readout tr"))[1] == [f"{BEST}, mean", value]


def test_the_keyboard_reaches_a_charts_values(folder, page):
    page.get_by_role("link", name="Curves").press("Enter")
    page.keyboard.press("Tab")
    scores = points(folder, "a", "validation/score")
    for key, update in [("End", 20), ("ArrowLeft", 15), ("Home", 0), ("ArrowRight", 5)]:
        page.keyboard.press(key)
        header, *rows = table(page.locator("#readout tr"))
        values = {row[0]: float(row[1]) for row in rows}
        assert header[0] == f"update {update}"
        assert values[WORST] == pytest.approx(scores[update // 5], 1e-4)
    page.keyboard.press("Escape")
    expect(page.locator("#readout")).to_be_hidden()


def test_a_drag_zooms_and_a_button_or_another_axis_shows_all_again(page):
    plot, reset = chart(page, "point"), page.get_by_role("button", name="Reset zoom")

    def zoom():
        box = plot.bounding_box()
        page.mouse.move(box["x"] + 180, box["y"] + 100)
        page.mouse.down()
        page.mouse.move(box["x"] + 280, box["y"] + 100, steps=2)
        page.mouse.up()
        until(plot, "plot.layout.xaxis.range[0] > 3 && plot.layout.xaxis.range[1] < 17")

    expect(reset).to_have_count(0)
    zoom()
    reset.click()
    until(plot, "plot.layout.xaxis.range[1] >= 20")
    expect(reset).to_have_count(0)
    zoom()
    page.select_option("[name=axis]", "step")
    until(plot, "plot.data[0].x.at(-1) === 320 && plot.layout.xaxis.range[1] >= 320")
    expect(reset).to_have_count(0)


def test_a_filter_brings_its_matches_into_view_or_says_there_are_none(page):
    captions = page.locator("#curves figcaption:visible")
    page.locator("#curves figure").last.scroll_into_view_if_needed()
    expect(page.locator("nav")).to_be_in_viewport()
    page.fill("[name=filter]", "Rewards/*")
    rewards = ["rewards/near", "rewards/total"]
    expect(captions).to_have_text([*rewards, *(f"validation/{name}" for name in rewards)])
    expect(page.locator("#curves .plot:visible svg").first).to_be_in_viewport(ratio=0.99)
    page.fill("[name=filter]", "(nothing")
    expect(page.get_by_text("None match")).to_be_in_viewport()


def test_the_machines_load_is_told_from_the_runs(page):
    page.fill("[name=filter]", "ram_mb")
    expect(page.locator("#curves figcaption:visible")).to_have_text(
        ["system/process_ram_mb this run alone", "system/ram_mb whole machine"]
    )


def test_config_gives_the_value_used_under_the_charts_names_and_colours(page):
    header, *rows = table(page.locator(".differing tr"))
    assert header[1:] == [BEST, MIDDLE, WORST]
    assert ["trainer.lr", "0.1", "0.03 (default)", "0.01"] in rows
    colour = "names => names.map(name => getComputedStyle(name).getPropertyValue('--colour'))"
    colours = page.locator(".name", has_text=WORST).evaluate_all(colour)
    assert len(colours) >= 4  # In the results, the config, the events and the samples.
    assert set(colours) == {chart(page, "point").evaluate("plot => plot.data[0].line.color")}


def test_the_latest_samples_are_plain_text_that_fits_the_page(page):
    said, card = f"{MARKUP}\\x1b[2J{'wide' * 200}", page.locator("#samples .card").first
    assert card.locator(".prompt").all_inner_texts() == [f"Say {said}"]
    assert card.locator(".completion").all_inner_texts() == [f"{said} #20", "\n  No.\nNever."]
    assert page.locator("main img:not(.enlarge img), main b").count() == 0
    expect(card.locator("th")).to_have_text(["reward", "exact", "length", "completion"])
    rewards = card.locator("td:not(:last-child)")
    expect(rewards).to_have_text(["0.75", "1", "-0.25", "-0.5", "\N{EN DASH}", "-0.5"])
    assert card.locator(".scroll").evaluate("box => box.scrollWidth <= box.clientWidth")


def test_a_picture_enlarges_and_sound_can_play(page):
    assert page.locator(".enlarge img").bounding_box()["width"] < 600
    page.locator(".enlarge").click()
    expect(page.locator("dialog img")).to_have_js_property("width", 2000)
    expect(page.locator("dialog form > span")).to_have_text(f"{BEST}, seed 0 levels.png")
    page.keyboard.press("Escape")
    expect(page.locator("dialog")).to_be_hidden()
    page.wait_for_function("() => document.querySelector('audio').duration === 0.5")
    expect(page.locator("figure", has_text="sample.txt").locator("pre")).to_have_text(MARKUP)


def test_after_back_the_charts_agree_with_the_controls(folder, page):
    page.fill("[name=filter]", "point")
    page.get_by_role("checkbox", name=MIDDLE).uncheck()
    (folder / "other.html").write_text("Elsewhere", "utf-8")
    page.goto((folder / "other.html").as_uri())
    page.go_back()
    expect(page.locator("[name=filter]")).to_have_value("point")
    expect(page.locator("#curves figcaption:visible")).to_have_text(["point"])
    lines_of(chart(page, "point"), f"{BEST}, mean", WORST)


def test_on_a_phone_little_is_pinned_and_nothing_is_cut_off(phone):
    chart(phone, "point")
    expect(phone.locator("#controls")).not_to_be_in_viewport()
    assert phone.locator("nav").bounding_box() == {"x": 0, "y": 0, "width": 390, "height": 40}
    phone.get_by_text("Settings in common").click()
    cells = phone.locator(":is(.config, .settings tr, .events tr) > :visible")
    outside = "all => all.filter(cell => cell.getBoundingClientRect().right > 390).length"
    assert (cells.count() > 50, cells.evaluate_all(outside)) == (True, 0)
    assert phone.evaluate("document.documentElement.scrollWidth") == 390


def test_on_a_phone_a_swipe_scrolls_and_a_tap_reads_a_chart(phone):
    plot, touch = chart(phone, "rewards/total"), phone.context.new_cdp_session(phone).send
    plot.evaluate("plot => plot.scrollIntoView({block: 'center'})")
    box, before = plot.bounding_box(), phone.evaluate("scrollY")
    for kind, rise in [
        ("touchStart", 0),
        ("touchMove", 40),
        ("touchMove", 120),
        ("touchMove", 120),
    ]:
        finger = {"x": box["x"] + 200, "y": box["y"] + 160 - rise}
        touch("Input.dispatchTouchEvent", {"type": kind, "touchPoints": [finger]})
    touch("Input.dispatchTouchEvent", {"type": "touchCancel", "touchPoints": []})
    until(plot, f"scrollY > {before} + 50")
    assert plot.evaluate("plot => plot.layout.yaxis.autorange")
    plot.tap()
    expect(phone.locator("#readout")).to_contain_text(WORST)
    assert table(phone.locator("#readout tr"))[0][0] in {"update 9", "update 10"}
    assert not overlap(phone.locator("#readout").bounding_box(), plot.bounding_box())


def test_a_sweep_has_a_plot_of_the_score_against_each_setting(browser, tmp_path):
    scores = {}
    for number, (rate, says) in enumerate([(0.001, "<b>a"), (0.1, "<b>a"), (0.01, "z")]):
        trainer = use("Talker", lr=rate, says=says)
        run = train(f"out/trial-00{number}-seed-0", "evaluate=false", trainer=trainer)
        scores[rate] = run.record()["summary"]["best_value"]
    edit_record(run.path, status="stopped", reason="pruned for falling behind", summary={})
    mark_as_sweep("out")
    invoke("report", "out", "-m", "point")
    with opened(browser, tmp_path / "report.html") as page:
        expect(page.locator(".config .name")).to_have_text(["trial-001", "trial-000", "trial-002"])
        plot = chart(page, "trainer.lr")
        dots = plot.evaluate("plot => plot.data[0]")
        assert dict(zip(dots["x"], dots["y"], strict=True)) == scores
        assert dots["marker"]["symbol"] == ["circle", "circle", "circle-open"]
        assert plot.evaluate("plot => plot.layout.xaxis.type") == "log"
        for key in ["Home", "+"]:
            plot.press(key)
        assert table(page.locator("#readout tr"))[1] == ["trial-000", f"{scores[0.001]:.5g}"]
        expect(page.locator("#readout caption")).to_have_text("validation/score")
        assert sum(plot.evaluate("p => p.layout.yaxis.range")) / 2 == pytest.approx(
            (scores[0.001] + scores[0.01]) / 2
        )
        expect(chart(page, "trainer.says").locator(".xtick")).to_have_text(["<b>a", "z"])
