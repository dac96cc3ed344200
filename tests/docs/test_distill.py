"""The manual's commands and examples, run as they are printed but on tiny models."""

import runpy
from pathlib import Path

import pytest

import rlkernel
from tests.distill import servers, tiny
from tests.docs.shell import run_page
from tests.support import DOCS, save_example

pytestmark = pytest.mark.slow


@pytest.fixture
def follow(monkeypatch):
    """Lay out the files that the pages expect a reader to have, and return a page's runner."""
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    thinking = tiny.CHATML + "{% if enable_thinking is false %}{% endif %}"
    words = tiny.tokenizer(thinking)
    models = {
        role: tiny.save_model(Path(role).absolute(), seed=seed, words=words)
        for seed, role in enumerate(["student", "teacher"])
    }
    for name in ("rows.jsonl", "other.jsonl"):
        tiny.write_rows(tiny.ROWS, name)
    tiny.write_rows([{"prompt": row["prompt"], "city": "a"} for row in tiny.ROWS], "prompts.jsonl")
    pairs = [{"prompt": row["prompt"], "chosen": "Yes.", "rejected": "No."} for row in tiny.ROWS]
    tiny.write_rows(pairs, "pairs.jsonl")
    Path("prompts.csv").write_text("prompt\n" + "".join(f"Why {n}?\n" for n in range(9)))
    Path("topics.csv").write_text("text,label\n" + "".join(f"Row {n},a\n" for n in range(9)))

    other = tiny.save_terse_model("other", tiny.tokenizer(thinking, sample="ethics"))
    terse = tiny.save_terse_model("terse", words)

    def shorten(words):
        if words[:2] == ["distill", "cache"]:
            return [*words, "--folder=cache"]
        if words[0] != "run" and words[:2] != ["distill", "agents"]:
            return words
        small = [f"trainer.student={models['student']}", "trainer.cache.folder=cache"]
        config = rlkernel.config(words[1 if words[0] == "run" else 2], [*filter(is_teacher, words)])
        if any(word.startswith("trainer.endpoint.") for word in words):
            small.append(f"trainer.endpoint.base_url={endpoint.url}")
        elif any(word.startswith("rewards.judge.") for word in words):
            endpoint.reply = lambda *_: servers.completion('{"score": 5}')
            small.append(f"rewards.judge.endpoint.base_url={endpoint.url}")
        elif any(word.startswith("trainer.teacher_template_options.") for word in words):
            small.append(f"trainer.teacher={other}")
        elif any(word.startswith("trainer.teacher_writes=") for word in words):
            small.append(f"trainer.teacher={terse}")
        elif "teacher: null" not in config:
            small.append(f"trainer.teacher={models['teacher']}")
        return [*words, *small, "stop.updates=2", "trainer.max_new_tokens=4"]

    with servers.stand_in() as endpoint:
        yield lambda page: run_page(DOCS / "distill" / page, shorten)


def is_teacher(word):
    return word.startswith("trainer.teacher=")


def test_the_readme_goes_from_a_teacher_to_an_adapter_that_peft_loads(follow):
    follow("README.md")
    save_example("distill/README.md", "AutoPeftModel", "script.py")
    assert runpy.run_path("script.py")["model"].active_adapters == ["default"]
    assert len(rlkernel.RunDirectory("runs/sure").metrics()["sure_share"]) == 2
    assert len(Path("answers.jsonl").read_text("utf-8").splitlines()) == 9


def test_the_judge_of_the_guide_scores_the_test_answers(follow):
    follow("checks.md")
    assert (
        tiny.results(rlkernel.RunDirectory("runs/judged"))["trained", "reward judge"].value == 0.5
    )


def test_the_rewards_guide_trains_on_its_functions_and_its_package_keeps_the_contract(
    follow, monkeypatch
):
    follow("rewards.md")
    assert rlkernel.RunDirectory("runs/cities").results()[0].measure == "reward task"
    assert Path("runs/cities/artifacts/answers.jsonl").is_file()
    monkeypatch.syspath_prepend("brevity")
    tests = runpy.run_path("brevity/tests/test_brevity.py")
    tests["test_it_keeps_the_contract"]()
    tests["test_a_short_whole_answer_scores_most"]()


@pytest.mark.parametrize(
    "page",
    [
        "algorithms.md",
        "preferences.md",
        "modules.md",
        "data.md",
        "teachers.md",
        "export.md",
        "larger-models.md",
    ],
)
def test_each_other_pages_commands_run(follow, page):
    follow(page)
    runs = [file.parent for file in Path("runs").rglob("run.json")]
    assert {rlkernel.RunDirectory(run).status() for run in runs} == {"finished"}
