"""What tests of every package ask of a run."""

import os
import re
import socket
import subprocess
import sys
from pathlib import Path

from click.testing import CliRunner

from rlkernel.cli import main

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
TRAINER_JOBS = ["pcgrl", "distill", "reward", "preferences", "voice", "enhance"]
"""A tiny job for each trainer."""
STATEFUL_JOBS = [*TRAINER_JOBS, "styled", "reverse_play", "voice_style"]
"""Those, and one for each other kind of policy that a checkpoint can hold."""


def invoke(*arguments):
    """Run a command in this process. Anything but an orderly exit is raised."""
    return CliRunner().invoke(main, [str(each) for each in arguments], catch_exceptions=False)


def command(*arguments):
    return [sys.executable, "-m", "rlkernel", *map(str, arguments)]


def spawn(*arguments, **options):
    """Run a command in a process of its own."""
    return subprocess.run(command(*arguments), capture_output=True, text=True, **options)


def torchrun(*arguments, ranks=2):
    """Run a script, or ``-m`` and a module, on several ranks that meet on loopback."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    addresses = ["--master-addr=127.0.0.1", "--local-addr=127.0.0.1", f"--master-port={port}"]
    launcher = [sys.executable, "-m", "torch.distributed.run", f"--nproc-per-node={ranks}"]
    settings = {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1", "PYTHONPATH": str(ROOT)}
    return subprocess.run(
        [*launcher, *addresses, *map(str, arguments)],
        env=os.environ | settings,
        capture_output=True,
        text=True,
        timeout=600,
    )


def save_example(page, holding, name):
    """Write the one code block of a page of the manual that holds some words to a file."""
    blocks = re.findall(r"^```\w+\n(.*?)^```", (DOCS / page).read_text("utf-8"), re.S | re.M)
    (block,) = (block for block in blocks if holding in block)
    Path(name).write_text(block, "utf-8")
