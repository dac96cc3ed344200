"""What ten times the input costs, at sizes up to each stated limit."""

import json
import tempfile
import time
import tracemalloc
from pathlib import Path

import rlkernel
import rlkernel_pcgrl
from rlkernel.cli import print_table
from rlkernel_distill import Encoder, tiny
from rlkernel_distill.data import conversations, files


def config(folder, size):
    hidden = ", ".join(["8"] * size)
    (file := folder / "config.yaml").write_text(f"trainer: {{use: sb3, hidden: [{hidden}]}}")
    return lambda: rlkernel.config(file)


def _row(folder, messages):
    (file := folder / "rows.jsonl").write_text(json.dumps({"messages": messages}))
    encoder = Encoder(tiny.tokenizer(), 1024)
    return lambda: [encoder.examples(conversations.read(row)) for row in files.read(file)]


def long_row(folder, size):
    turns = [("user", "Say it again. " * (size // 14)), ("assistant", "Again.")]
    return _row(folder, [{"role": role, "content": text} for role, text in turns])


def many_turns(folder, size):
    roles = ["user", "assistant"] * (size // 2)
    return _row(folder, [{"role": role, "content": "And so on."} for role in roles])


def level(folder, size):
    side = 4 * round(size**0.5 / 4)
    rows = ["." * side, "#" * (side - 1) + ".", "." * side, "." + "#" * (side - 1)] * (side // 4)
    (file := folder / "level.txt").write_text(
        "PK" + "\n".join(rows)[2:-side] + "D" + "#" * (side - 1)
    )
    return lambda: rlkernel_pcgrl.check(file, "zelda")


INPUTS = {
    "values in a config": (config, 90_000),
    "characters in a row": (long_row, 1_900_000),
    "messages in a row": (many_turns, 2_000),
    "cells in a level": (level, 1000 * 1000),
}


def cost(read):
    """The least CPU time of three, and the most memory that Python and NumPy held."""
    laps = []
    for _ in range(3):
        start = time.process_time()
        read()
        laps.append(time.process_time() - start)
    tracemalloc.start()
    read()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return min(laps), peak


def main():
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for name, (make, size) in INPUTS.items():
            small, large = (cost(make(Path(folder), count)) for count in (size // 10, size))
            figures = [f"{large[0]:.2g}", f"{large[0] / small[0]:.1f}", f"{large[1] / 1e6:.0f}"]
            rows.append([f"{size:,} {name}", *figures])
    print_table(["", "CPU-s", "× a tenth of it", "peak MB"], rows)


if __name__ == "__main__":
    main()
