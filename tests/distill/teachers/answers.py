"""Short runs in which a teacher writes the answers, and the reading of what they kept."""

import json
from pathlib import Path

from tests.distill import spies

KEY = "sk-only-for-tests"
QUICK = {"evaluate": False, "stop.updates": 1}
NOTES = {"losses.notes": spies.use("Notes")}


def trained_on(words):
    return sorted(
        words.decode(tokens) for note in spies.notes() for tokens in note.get("examples", [])
    )


def kept(run):
    lines = Path(run, "artifacts/teacher.jsonl").read_text("utf-8").splitlines()
    return [row["messages"][-1]["content"] for row in map(json.loads, lines)]


def text_in_files():
    return b"".join(file.read_bytes() for file in Path().rglob("*") if file.is_file())


def for_row_2(endpoint, *replies):
    """Have the server send these for "Say 2", one by one, and then answer as before."""
    sound, left = endpoint.reply, list(replies)
    endpoint.reply = lambda prompt, body: (
        left.pop(0) if prompt == "Say 2" and left else sound(prompt, body)
    )
