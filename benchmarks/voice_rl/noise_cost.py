"""The CPU time of voice/noise, evaluation included, as a ratio to an earlier release's.

Both are evaluated on the 100 sentences beside this file, and print their tables.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil
import timed


def cpu_seconds(root, overrides, out):
    """Run the recipe on one thread, by the code and the entry points of a checkout."""
    command = [sys.executable, "-m", "rlkernel", "run", "voice/noise", *overrides, "--out", out]
    with tempfile.TemporaryDirectory() as code:
        install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", code]
        subprocess.run([*install, root.resolve(), *root.resolve().glob("plugins/*/")], check=True)
        before = sum(psutil.Process().cpu_times()[2:4])
        settings = {"PYTHONPATH": code, "OMP_NUM_THREADS": "1"}
        subprocess.run(command, env=os.environ | settings, check=True)
        return sum(psutil.Process().cpu_times()[2:4]) - before


def main():
    parser = timed.parser(__doc__)
    parser.add_argument("--release", type=Path, required=True, help="a checkout of that release")
    arguments = parser.parse_intermixed_args()
    overrides = ["device=cpu", f"trainer.test_data={timed.SENTENCES}", *arguments.overrides]
    then = cpu_seconds(arguments.release, overrides, arguments.out / "release")
    now = cpu_seconds(Path(__file__).parents[2], overrides, arguments.out / "now")
    print(f"{now:.0f} CPU-seconds, against the release's {then:.0f}: {now / then:.2f} times.")


if __name__ == "__main__":
    main()
