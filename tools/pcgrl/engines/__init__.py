"""Running a pack's loaders in Node, Mono and Godot, for the tests and the benchmarks.

Each driver reads a request from each line of ``requests.txt``: a seed, then the name and value of
each target. For each it writes a line to ``floors.txt``: the rows, then ``;``, then the statistics,
then ``;`` and the JSON of any layers and objects. A refused request gives an empty line.
"""

import json
import shutil
import subprocess
import tempfile
from pathlib import Path

from rlkernel_pcgrl.pack.loader import Floor

COMMANDS = {
    "node": [["node", "driver.mjs"]],
    "mono": [["mcs", "-warnaserror", "Driver.cs", "Levels.cs"], ["mono", "Driver.exe"]],
    "godot": [["godot3-server", "--path", ".", "-s", "driver.gd"]],
}


def is_installed(engine):
    return all(shutil.which(command[0]) for command in COMMANDS[engine])


def floors(engine, pack, requests):
    """Return what the loader in the folder ``pack`` makes of each ``(seed, targets)``, or None."""
    lines = [[seed, *sum(targets.items(), ())] for seed, targets in requests]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for source in (pack, Path(__file__).parent):
            shutil.copytree(source, folder, dirs_exist_ok=True)
        text = "\n".join(" ".join(map(str, line)) for line in lines)
        (folder / "requests.txt").write_text(text, "utf-8")
        for command in COMMANDS[engine]:
            done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=600)
            if done.returncode:
                raise RuntimeError(f"{command[0]} failed:\n{done.stdout}{done.stderr}")
        return list(map(_floor, (folder / "floors.txt").read_text("utf-8").splitlines()))


def _floor(line):
    if not line:
        return None
    rows, stats, art = line.split(";", 2)
    pairs = (each.split("=") for each in stats.split())
    stats = {name: int(value) for name, value in pairs}
    return Floor(rows.split(), stats, *json.loads(art or "[]"))
