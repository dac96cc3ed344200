"""The manual's links, commands and code. Those that need a trained generator are with pcgrl."""

import re
import runpy
import shlex
from pathlib import Path

import click
import pytest

import rlkernel
from rlkernel.cli import main
from rlkernel.testing import tiny_run
from tests.support import DOCS, ROOT, save_example

PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md")), *sorted(ROOT.glob("examples/*/README.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.M)
    return {re.sub(r"[^\w\- ]", "", heading).lower().replace(" ", "-") for heading in headings}


@each_page
def test_every_link_leads_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)


def test_the_readme_leads_to_every_page():
    readme = (ROOT / "README.md").read_text("utf-8")
    assert [page.name for page in DOCS.glob("*.md") if f"docs/{page.name}" not in readme] == []


@each_page
def test_every_command_has_such_flags_and_every_recipe_such_keys(page):
    blocks = "".join(re.findall(r"^```sh\n(.*?)^```", page.read_text("utf-8"), re.S | re.M))
    for line in re.findall(r"(?:^|-m )rlkernel (.*)", blocks.replace("\\\n", ""), re.M):
        words, command = shlex.split(line.partition(" > ")[0], comments=True), main
        while isinstance(command, click.Group):
            command = command.get_command(click.Context(command), words.pop(0))
        given, unread, _ = command.make_parser(click.Context(command)).parse_args(words)
        assert not unread
        # The others name a file or a package that their page has the reader make.
        ours = not re.search(r"\.py|\.yaml|novelty", line) and page.parent in {ROOT, DOCS}
        if command.name == "run" and ours:
            overrides = given["overrides"] if isinstance(given["overrides"], tuple) else ()
            assert "trainer:" in rlkernel.config(given["source"], overrides)


@pytest.mark.parametrize(
    ("page", "holding", "folder"),
    [
        ("architecture.md", "rlkernel.resume(", "runs/first"),
        ("run-directory.md", "RunWriter.create", "runs/mine"),
        ("monitoring-tracker.md", "with MetricsTracker", "runs/mine"),
    ],
)
def test_a_script_leaves_a_finished_run(page, holding, folder):
    save_example(page, holding, "script.py")
    runpy.run_path("script.py")
    assert rlkernel.RunDirectory(folder).status() == "finished"


@pytest.mark.parametrize(
    ("page", "name", "job", "key", "metric"),
    [
        ("distill.md", "Confidence", "distill", "losses.mine", "sure_share"),
        ("distill-modules.md", "Labels", "distill", "trainer.modules.mine", "losses/mine"),
        ("voice-extending.md", "RewardWeighted", "voice", "trainer.algorithm", "policy_loss"),
    ],
)
def test_a_class_in_one_file_trains(page, name, job, key, metric):
    save_example(page, f"class {name}", "mine.py")
    Path("topics.csv").write_text("text,label\n" + "".join(f"Row {n},a\n" for n in range(9)))
    options = {"use": f"mine.py:{name}"} | ({"data": "topics.csv"} if name == "Labels" else {})
    assert len(tiny_run(job, ".", {key: options}).metrics()[metric]) == 4


def test_peft_loads_a_student_as_printed():
    tiny_run("distill", ".")
    Path("runs").mkdir()
    Path("run").rename("runs/chat")
    save_example("distill.md", "AutoPeftModel", "script.py")
    assert runpy.run_path("script.py")["model"].active_adapters == ["default"]


def test_the_printed_tests_of_a_reward_pass(tmp_path, monkeypatch):
    save_example("writing-plugins.md", "class Symmetry", "symmetry.py")
    save_example("writing-plugins.md", "# test_symmetry.py", "test_symmetry.py")
    monkeypatch.syspath_prepend(tmp_path)
    tests = [each for name, each in runpy.run_path("test_symmetry.py").items() if "test_" in name]
    for test in tests:
        test(*[tmp_path][: test.__code__.co_argcount])
    assert len(tests) == 3
