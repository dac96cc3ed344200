"""Every page's links, flags and config keys. The tests beside this one run the commands."""

import re
import shlex

import click
import pytest

import rlkernel
from rlkernel.cli import main
from tests.support import DOCS, ROOT

PAGES = [
    ROOT / "README.md",
    ROOT / "CHANGELOG.md",
    ROOT / "CONTRIBUTING.md",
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
        ours = not re.search(r"\.py|\.yaml|variety", line) and "examples" not in page.parts
        if command.name == "run" and ours:
            overrides = given["overrides"] if isinstance(given["overrides"], tuple) else ()
            assert "trainer:" in rlkernel.config(given["source"], overrides)
