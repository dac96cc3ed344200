"""The command ``rlkernel runs``: a list of runs, or of configs."""

import datetime
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import attrs
import click

import rlkernel
from rlkernel.cli import print_table
from rlkernel_monitoring.commands.warnings import warn_of_broken
from rlkernel_monitoring.formatting import format_duration, format_result, to_json, write_csv
from rlkernel_monitoring.runs.alignment import aligned
from rlkernel_monitoring.runs.groups import Group, group
from rlkernel_monitoring.runs.summary import RunSummary, find, read_each

_RESULT_KEYS = ["measure", "value", "low", "high"]


@attrs.frozen
class _Listing:
    """A table whose rows are both data, under ``keys``, and formatted text, under ``titles``."""

    keys: list[str]
    titles: list[str]
    rows: list[tuple[list[Any], list[str]]]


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
    listing = _of_groups(group(aligned(list(found)))) if grouped else _of_runs(found)
    if form == "json":
        click.echo(to_json([dict(zip(listing.keys, row, strict=True)) for row, _ in listing.rows]))
    elif form == "csv":
        write_csv(listing.keys, (row for row, _ in listing.rows), sys.stdout)
    elif not found:
        places = ", ".join(map(rlkernel.printable, folders))
        click.echo(f"There is no {'readable ' * bool(broken)}run under {places}.", err=True)
    else:
        print_table(listing.titles, (words for _, words in listing.rows))
        if grouped:
            click.echo("Means over the evaluated seeds, with 95% confidence intervals across them.")


_Row = tuple[int | None, rlkernel.Result | None]


def _read(path: Path) -> tuple[RunSummary, _Row]:
    run = RunSummary.read(path)
    return run, run.latest()


def _of_runs(found: dict[RunSummary, _Row]) -> _Listing:
    now, rows = datetime.datetime.now(datetime.UTC), []
    for run, (updates, headline) in found.items():
        known = [str(run.path), run.name, run.status]
        data = [*known, run.created.isoformat(), run.seed, updates, *_fields(headline)]
        age = format_duration((now - run.created).total_seconds())
        count = "" if updates is None else f"{updates:,}"
        notes = ["update 0: training did not help"] * (run.best_update == 0)
        notes += ["not evaluated"] * run.skipped_evaluation
        cells = [*known, age, count, _describe(headline, notes)]
        held_out = run.held_out if run.results else None
        rows.append(([*data, run.best_update, run.verdict, held_out], cells))
    keys = ["path", "name", "status", "created", "seed", "updates", *_RESULT_KEYS]
    keys += ["best_update", "verdict", "held_out"]
    return _Listing(keys, ["run", "name", "status", "age", "updates", "headline"], rows)


def _of_groups(groups: Sequence[Group]) -> _Listing:
    rows = []
    for each in groups:
        headline, seeds = each.headline()
        counts = [each.label, len(each.runs), seeds]
        notes = [each.system_label("trained")] * bool(each.at_update_0)
        cells = [*map(str, counts), _describe(headline, notes) or "no test results"]
        held_out = each.held_out if headline else None
        rows.append(([*counts, *_fields(headline), each.at_update_0, held_out], cells))
    titles = ["config", "runs", "seeds"]
    keys = [*titles, *_RESULT_KEYS, "at_update_0", "held_out"]
    return _Listing(keys, [*titles, "headline"], rows)


def _fields(result: rlkernel.Result | None) -> list[Any]:
    return [getattr(result, key, None) for key in _RESULT_KEYS]


def _describe(result: rlkernel.Result | None, notes: list[str]) -> str:
    if not result:
        return ", ".join(notes)
    cases = ["on training cases"] * (not result.held_out)
    return ", ".join([f"{result.measure} {format_result(result)}", *cases, *notes])
