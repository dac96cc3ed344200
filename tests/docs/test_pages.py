"""The manual's links, commands and code. Those that need a trained generator are with pcgrl."""

import re
import runpy
import shlex

import click
import pytest

import rlkernel
from rlkernel.cli import main
from tests.support import DOCS, ROOT, save_example

PAGES = [
    ROOT / "README.md",
    *sorted(DOCS.rglob("*.md")),
    *sorted(ROOT.glob("examples/*/README.md")),
]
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
    pages = [page.relative_to(ROOT).as_posix() for page in DOCS.rglob("*.md")]
    assert [page for page in pages if page not in readme] == []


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
        ours = not re.search(r"\.py|\.yaml|novelty", line) and "examples" not in page.parts
        if command.name == "run" and ours:
            overrides = given["overrides"] if isinstance(given["overrides"], tuple) else ()
            assert "trainer:" in rlkernel.config(given["source"], overrides)


@pytest.mark.parametrize(
    ("page", "holding", "folder"),
    [
        ("kernel/architecture.md", "rlkernel.resume(", "runs/first"),
        ("kernel/run-directory.md", "RunWriter.create", "runs/mine"),
        ("monitoring/tracker.md", "with MetricsTracker", "runs/mine"),
    ],
)
def test_a_script_leaves_a_finished_run(page, holding, folder):
    save_example(page, holding, "script.py")
    runpy.run_path("script.py")
    assert rlkernel.RunDirectory(folder).status() == "finished"


def test_the_printed_tests_of_a_reward_pass(tmp_path, monkeypatch):
    save_example("kernel/writing-plugins.md", "class Symmetry", "symmetry.py")
    save_example("kernel/writing-plugins.md", "# test_symmetry.py", "test_symmetry.py")
    monkeypatch.syspath_prepend(tmp_path)
    tests = [each for name, each in runpy.run_path("test_symmetry.py").items() if "test_" in name]
    for test in tests:
        test(*[tmp_path][: test.__code__.co_argcount])
    assert len(tests) == 3
