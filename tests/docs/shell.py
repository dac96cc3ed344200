"""Running the shell commands of a page of the manual, as a reader would type them."""

import re
import shlex
from pathlib import Path

from tests.support import DOCS, invoke

_BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.S | re.M)
_FILE_NAME = re.compile(r"# ([\w-]+\.(?:py|yaml))\n")


def pages(folder):
    """The pages of one folder of the manual that have commands."""
    return [page for page in sorted((DOCS / folder).glob("*.md")) if any(commands(page))]


def commands(page):
    for language, text in _BLOCK.findall(page.read_text("utf-8")):
        yield from _commands(text) if language == "sh" else ()


def _commands(text):
    """The words of each ``rlkernel`` command. Installs and benchmarks have tests of their own."""
    lines = (shlex.split(line, comments=True) for line in text.replace("\\\n", "").splitlines())
    return [words[1:] for words in lines if words[:1] == ["rlkernel"]]


def run_page(page, shorten):
    """Run a page's commands in order, in the current folder, and return their results.

    A block that opens with a comment such as ``# score.py`` is saved under that name when it is
    reached. ``shorten`` takes a command's words, and returns them with small overrides.
    """
    results = []
    for language, text in _BLOCK.findall(page.read_text("utf-8")):
        if named := _FILE_NAME.match(text):
            Path(named[1]).write_text(text, "utf-8")
        for words in _commands(text) if language == "sh" else ():
            words, target = (words[:-2], words[-1]) if ">" in words else (words, None)
            words = [str(file) for word in words for file in _expanded(word)]
            result = invoke(*shorten(words))
            assert result.exit_code == 0, f"rlkernel {shlex.join(words)}\n{result.output}"
            if target:
                Path(target).write_text(result.stdout, "utf-8")
            results.append(result)
    return results


def _expanded(word):
    return (sorted(Path().glob(word)) if "*" in word and "=" not in word else []) or [word]
