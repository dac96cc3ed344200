"""What tests of every package ask of a run."""

import re
import subprocess
import sys
from pathlib import Path

from click.testing import CliRunner

from rlkernel.cli import main

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"


def invoke(*arguments):
    """Run a command in this process. Anything but an orderly exit is raised."""
    return CliRunner().invoke(main, [str(each) for each in arguments], catch_exceptions=False)


def command(*arguments):
    return [sys.executable, "-m", "rlkernel", *map(str, arguments)]


def spawn(*arguments, **options):
    """Run a command in a process of its own."""
    return subprocess.run(command(*arguments), capture_output=True, text=True, **options)


def save_example(page, holding, name):
    """Write the one code block of a page of the manual that holds some words to a file."""
    blocks = re.findall(r"^```\w+\n(.*?)^```", (DOCS / page).read_text("utf-8"), re.S | re.M)
    (block,) = (block for block in blocks if holding in block)
    Path(name).write_text(block, "utf-8")
