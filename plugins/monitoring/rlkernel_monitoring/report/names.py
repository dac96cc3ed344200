"""Short names for a report's configs. Each has one name, in every table and chart."""

import collections
import re
from collections.abc import Iterator, Sequence

import rlkernel
from rlkernel_monitoring.report.redaction import Redaction
from rlkernel_monitoring.runs.configs import format_value
from rlkernel_monitoring.runs.groups import Group, group, varied_keys
from rlkernel_monitoring.runs.summary import RunSummary


def named_groups(runs: Sequence[RunSummary], most_keys: int, redact: Redaction) -> list[Group]:
    """Group the seeds of each config, and name it by up to ``most_keys`` settings or its folder."""
    groups = list(_group_seeds(runs))
    firsts = [members[0] for members in groups]
    namesakes = {run.name: [each for each in firsts if each.name == run.name] for run in firsts}
    keys = {name: short_keys(varied_keys(each)) for name, each in namesakes.items()}

    def name(run: RunSummary) -> str:
        if len(namesakes[run.name]) == 1:
            return run.name
        if not 0 < len(keys[run.name]) <= most_keys:
            return re.sub(r"(?<=.)[-_]seed[-_]?\d+$", "", run.path.absolute().name)
        varied = keys[run.name]
        named = [key for key in varied if run.used.get(key) is not None] or varied
        settings = [f"{varied[key]}={format_setting(run, key)}" for key in named]
        return " ".join([run.name] * (len(namesakes) > 1) + settings)

    names = [redact(name(run)) for run in firsts]
    uses = collections.Counter(names)
    labels = [
        each if uses[each] == 1 else redact(str(run.path))
        for each, run in zip(names, firsts, strict=True)
    ]
    return list(map(Group, map(rlkernel.printable, labels), groups))


def short_keys(keys: Sequence[str]) -> dict[str, str]:
    """Map each dotted key to its last part, or to more of it where that would not be clear."""
    tails = {
        key: ".".join(key.split(".")[-2 if key.endswith((".use", ".weight")) else -1 :])
        for key in keys
    }
    uses = collections.Counter(tails.values())
    return {key: tail if uses[tail] == 1 else key for key, tail in tails.items()}


def format_setting(run: RunSummary, key: str) -> str:
    value = run.used.get(key)
    return "not set" if value is None else format_value(value)


def _group_seeds(runs: Sequence[RunSummary]) -> Iterator[list[RunSummary]]:
    """Yield the seeds of each config. If a seed repeats, that config's runs stay separate."""
    for each in group(runs):
        if len({run.seed for run in each.runs}) < len(each.runs):
            yield from ([run] for run in each.runs)
        else:
            yield sorted(each.runs, key=lambda run: run.seed or 0)
