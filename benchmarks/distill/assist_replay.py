"""Check the simulator: replay the leaderboard's recorded calls, and compare the two verdicts."""

import argparse
import collections
from pathlib import Path

import yaml
from assist import cases

from rlkernel.cli import print_table


class Loader(yaml.CSafeLoader):
    """The records tag some values with Python's types, which are not needed."""


Loader.add_multi_constructor("", lambda *_: None)


def verdicts(folder, tests):
    """Theirs and ours, for each record whose request is in the dataset."""
    for file in sorted(folder.glob("[!_]*.yaml")):
        record = yaml.load(file.read_text("utf-8"), Loader)
        sentence, context = record["task"]["input_text"], record["context"]
        asked = (each for each in tests if each.sentence == sentence)
        case = next((c for c in asked if file.name.startswith(c.source.replace("-", "_"))), None)
        if case is None:
            continue
        events = [
            each for each in context["conversation_trace"] if each["event_type"] == "tool_call"
        ]
        calls = [
            {"name": e["data"]["tool_name"], "arguments": e["data"]["tool_args"]} for e in events
        ]
        yield not context["unexpected_states"], case.is_done_by(calls)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("repository", type=Path, help="a copy of home-assistant-datasets")
    parser.add_argument("reports", nargs="+", help="as in 2025.7.1/qwen3-1.7b")
    arguments = parser.parse_args()
    tests, rows = cases.read(arguments.repository / "datasets/assist-mini"), []
    for name in arguments.reports:
        folder = arguments.repository / "reports/assist-mini" / name
        counts = collections.Counter(verdicts(folder, tests))
        kinds = [(True, True), (False, False), (True, False), (False, True)]
        rows.append([name, *(str(counts[kind]) for kind in kinds)])
    print_table(["report", "both pass", "both fail", "only theirs passes", "only ours"], rows)


if __name__ == "__main__":
    main()
