"""The command ``rlkernel runs``: a list of runs, or of configs."""

import sys
import time
from pathlib import Path
from typing import Any, TypeAlias

import click

import rlkernel
from rlkernel.cli import print_table
from rlkernel_monitoring.commands.warnings import warn_of_broken
from rlkernel_monitoring.formatting import format_duration, format_result, to_json, write_csv
from rlkernel_monitoring.runs.alignment import aligned
from rlkernel_monitoring.runs.groups import Group, group
from rlkernel_monitoring.runs.summary import RunSummary, find, read_each

_RESULT_KEYS = ["measure", "value", "low", "high"]
_RUN_KEYS = ["path", "name", "status", "created", "seed", "updates", *_RESULT_KEYS]
_RUN_KEYS += ["best_update", "verdict", "held_out"]
_GROUP_KEYS = ["config", "runs", "seeds", *_RESULT_KEYS, "at_update_0", "held_out", "verdict"]
_RUN_TITLES = ["run", "name", "status", "age", "updates", "headline"]
_GROUP_TITLES = ["config", "runs", "seeds", "headline"]

_Row: TypeAlias = tuple[list[Any], list[str]]
"""A row as data, under the keys, and as formatted text, under the titles."""


@click.command()
@click.argument("folders", metavar="[FOLDER]...", nargs=-1, type=click.Path(path_type=Path))
@click.option("--group", "grouped", is_flag=True, help="One row for each config, over its seeds.")
@click.option("--json", "form", flag_value="json", help="Print a list of rows as JSON.")
@click.option("--csv", "form", flag_value="csv", help="Print the rows as CSV.")
def runs(folders: tuple[Path, ...], grouped: bool, form: str | None) -> None:
    """List runs, each with its status, age and headline result.

    Looks under each FOLDER, or else under ./runs.
    """
    for folder in folders:
        if not folder.is_dir():
            raise rlkernel.InputError(f"there is no folder {folder}")
    folders = folders or (Path("runs"),)
    readable, broken = read_each((path for folder in folders for path in find(folder)), _read)
    warn_of_broken(broken)
    found = dict(sorted(readable, key=lambda pair: pair[0].created))
    keys, titles = (_GROUP_KEYS, _GROUP_TITLES) if grouped else (_RUN_KEYS, _RUN_TITLES)
    rows = map(_group_row, group(aligned(list(found)))) if grouped else found.values()
    if form == "json":
        click.echo(to_json([dict(zip(keys, data, strict=True)) for data, _ in rows]))
    elif form == "csv":
        write_csv(keys, (data for data, _ in rows), sys.stdout)
    elif not found:
        places = ", ".join(map(rlkernel.printable, folders))
        click.echo(f"There is no {'readable ' * bool(broken)}run under {places}.", err=True)
    else:
        print_table(titles, (cells for _, cells in rows))
        if grouped:
            click.echo("Means over the evaluated seeds, with 95% confidence intervals across them.")


def _read(path: Path) -> tuple[RunSummary, _Row]:
    run = RunSummary.read(path)
    updates, headline = run.latest()
    known = [str(run.path), run.name, run.status]
    data = [*known, run.created.isoformat(), run.seed, updates, *_fields(headline)]
    data += [run.best_update, run.verdict, run.held_out if run.results else None]
    age = format_duration(time.time() - run.created.timestamp())
    count = "" if updates is None else f"{updates:,}"
    notes = ["update 0: training did not help"] * (run.best_update == 0)
    notes += ["not evaluated"] * run.skipped_evaluation + run.failures
    return run, (data, [*known, age, count, _describe(headline, notes)])


def _group_row(config: Group) -> _Row:
    headline, seeds = config.headline()
    counts = [config.label, len(config.runs), seeds]
    data = [*counts, *_fields(headline), config.at_update_0, config.held_out if headline else None]
    data += [config.verdict()]
    notes = [config.system_label("trained")] * bool(config.at_update_0) + config.failures
    return data, [*map(str, counts), _describe(headline, notes) or "no test results"]


def _fields(result: rlkernel.Result | None) -> list[Any]:
    return [getattr(result, key, None) for key in _RESULT_KEYS]


def _describe(result: rlkernel.Result | None, notes: list[str]) -> str:
    if not result:
        return ", ".join(notes)
    cases = ["on training cases"] * (not result.held_out)
    return ", ".join([f"{result.measure} {format_result(result)}", *cases, *notes])
