"""A trainer's sample completions, in ``watch`` and the report. ``test_page`` has the browser."""

import json
import re
from pathlib import Path

import pytest
from rich.console import Console

from rlkernel_monitoring.runs.live import LiveView
from tests.monitoring.workloads import train, use
from tests.support import invoke


def talk(says="Hello"):
    return train("run", "stop.updates=3", trainer=use("Talker", says=says))


def log(run, **fields):
    with (run.path / "events.jsonl").open("a", encoding="utf-8") as file:
        print(json.dumps({"event": "samples", "level": "info", "step": 4} | fields), file=file)


def section(name):
    assert invoke("report", "run").exit_code == 0
    found = re.search(
        f'<section id="{name}".*?</section>', Path("report.html").read_text("utf-8"), re.S
    )
    return found and found[0]


def screen(view, width, height):
    console = Console(width=width, color_system=None)
    with console.capture() as captured:
        console.print(view.frame(width, height))
    return captured.get().splitlines()


def test_watch_shows_the_latest_completions_under_their_prompt_with_each_reward():
    talk()
    watched = invoke("watch", "run").stdout
    expected = [
        "reward  exact  length  completions at update 3",
        "prompt: Say Hello",
        "  0.75      1   -0.25  Hello #3",
        "  -0.5      \N{EN DASH}    -0.5  \\n  No.\\nNever.",
    ]
    assert "\n".join(expected) in watched
    assert "#2" not in watched


def test_the_report_shows_the_latest_samples_once():
    talk()
    assert re.findall(r"Hello #\d", section("samples")) == ["Hello #3"]
    assert "Hello" not in section("events")


def test_a_completion_needs_no_prompt_or_single_rewards():
    log(talk(), samples=[{"completion": "Alone", "reward": 2}])
    assert "reward  completions at update 4\n     2  Alone\n" in invoke("watch", "run").stdout
    assert "prompt" not in section("samples")


def test_escapes_and_markup_in_a_sample_stay_text():
    odd = "[red]<b>\x1b[2J\r\u202e"
    log(talk(), samples=[{"prompt": odd, "completion": odd, "rewards": {odd: 1}}], step=odd)
    watched, page = invoke("watch", "run").stdout, section("samples")
    assert watched.count(r"[red]<b>\x1b[2J") == page.count(r"[red]&lt;b&gt;\x1b[2J") == 4
    assert not set("\x1b\r\u202e") & set(watched + page)


@pytest.mark.parametrize("samples", [3, [], ["text"], [{"level": 1}]])
def test_another_event_of_that_name_is_an_ordinary_event(samples):
    log(train(), samples=samples)
    assert section("samples") is None
    assert "<td>samples</td>" in section("events")


def test_many_long_samples_are_cut_to_fit_and_counted():
    run = talk()
    view = LiveView(run.path, ())
    assert any("Hello #3" in line for line in screen(view, 80, 24))
    log(run, samples=[{"prompt": "Go", "completion": "word " * 2000, "reward": 1}] * 40)
    lines = screen(view, 80, 24)
    assert len(lines) <= 24
    assert sum("word" in line for line in lines) == 5
    assert "and 35 more" in lines
    page = section("samples")
    assert (page.count("word "), "the first 32 of 40" in page) == (32 * 800, True)


def test_an_episode_is_shown_whole_with_why_it_ended():
    episode = {"completion": "look(room='hall')\n→ dark\nDone.", "reward": 1, "end": "answered"}
    log(talk(), samples=[episode])
    lines = [
        "     1  look(room='hall')",
        "        → dark",
        "        Done.",
        "        end: answered",
    ]
    assert "\n".join(lines) in invoke("watch", "run").stdout
    assert "→ dark\nDone." in section("samples")
    assert "end: answered" in section("samples")
