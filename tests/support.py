"""What tests of every package ask of a run."""

import subprocess
import sys

from click.testing import CliRunner

import rlkernel
from rlkernel.cli import main


def invoke(*arguments):
    """Run a command in this process. Anything but an orderly exit is raised."""
    return CliRunner().invoke(main, [str(each) for each in arguments], catch_exceptions=False)


def command(*arguments):
    return [sys.executable, "-m", "rlkernel", *map(str, arguments)]


def spawn(*arguments, **options):
    """Run a command in a process of its own."""
    return subprocess.run(command(*arguments), capture_output=True, text=True, **options)


def repeatable_metrics(path):
    """Every point that must repeat exactly, as plain lists."""
    return {
        name: (series.step.tolist(), series.value.tolist())
        for name, series in rlkernel.RunDirectory(path).metrics().items()
        if not name.startswith(("time/", "system/"))
    }
