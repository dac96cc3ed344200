"""The tiny jobs that the tests and the benchmarks run, and a launcher for several ranks."""

import os
import socket
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
TRAINER_JOBS = ["pcgrl", "distill", "reward", "preferences", "tools", "voice", "enhance"]
"""A tiny job for each trainer."""
STATEFUL_JOBS = [*TRAINER_JOBS, "styled", "rooms", "reverse_play", "voice_style", "enhance_base"]
"""Those, and one for each other kind of policy that a checkpoint can hold."""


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
