"""The settings in a report: a table of those that differ, and a sweep's score against each."""

from typing import Any

import attrs

import rlkernel
from rlkernel_monitoring.report.comparison import Basis, Comparison, Config
from rlkernel_monitoring.report.names import format_setting

_LOG_RATIO = 10


@attrs.frozen
class SettingsTable:
    configs: list[Config]
    """Those that have settings, which a tracker's run has not."""
    differing: dict[str, list[str]]
    common: dict[str, str]


def settings_table(comparison: Comparison) -> SettingsTable:
    configs = [config for config in comparison.configs if config.first.settings]
    keys = dict.fromkeys(key for each in configs for run in each.group.runs for key in run.used)
    rows = {key: [_describe(config, key) for config in configs] for key in keys}
    differing = {key: row for key, row in rows.items() if len(set(row)) > 1}
    common = {key: row[0] for key, row in rows.items() if key not in differing}
    return SettingsTable(configs, differing, common)


def _describe(config: Config, key: str) -> str:
    """The value that a config used, or each of them if its runs differ, as their seeds do."""
    values = (
        format_setting(run, key) + " (default)" * (key in run.defaults) for run in config.group.runs
    )
    return ", ".join(dict.fromkeys(values))


def setting_plots(comparison: Comparison) -> dict[str, dict[str, Any]]:
    """Return the data of a plot of each run's score against each setting that a sweep varies."""
    if not (comparison.is_sweep and comparison.basis):
        return {}
    scored = [config for config in comparison.configs if config.standing.scores]
    return {key: _plot(scored, comparison.basis, key) for key in comparison.keys}


def _plot(configs: list[Config], basis: Basis, key: str) -> dict[str, Any]:
    texts = [rlkernel.printable(format_setting(config.first, key)) for config in configs]
    xs: list[Any] = [config.first.used.get(key) for config in configs]
    is_numeric = all(type(x) in (int, float) and abs(x) < 1e300 for x in xs)
    if not is_numeric:
        xs = list(map(sorted(set(texts)).index, texts))
    points = [
        {
            "label": config.name,
            "colour": config.colour,
            "x": x,
            "text": text,
            "seeds": [
                {"label": name, "y": score, "finished": data.run.status == "finished"}
                for name, data in config.runs.items()
                if (score := basis.score(data)) is not None
            ],
        }
        for config, x, text in zip(configs, xs, texts, strict=True)
    ]
    log = bool(xs) and min(xs) > 0 and max(xs) / min(xs) >= _LOG_RATIO
    name = rlkernel.printable(key)
    return {"name": name, "points": points, "categorical": not is_numeric, "log": log}
