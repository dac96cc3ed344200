"""Printing tables and a run's outcome. rich is imported late, to keep ``--help`` quick."""

from __future__ import annotations

import math
import shutil
import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import click

from rlkernel.console.escaping import printable

if TYPE_CHECKING:
    from rlkernel.evaluation.result import Result
    from rlkernel.store.directory import RunDirectory


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Print a table to stdout. Cells are plain text, and wrap only in a terminal."""
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table

    columns = (Column(printable(title), overflow="fold") for title in header)
    table = Table(
        *columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0)
    )
    for row in rows:
        table.add_row(*map(printable, row))
    width = None if sys.stdout.isatty() else 10_000
    Console(width=width, markup=False, emoji=False, highlight=False).print(table)


def print_results(results: Sequence[Result]) -> None:
    """Print results with the systems down the side, or along the top if they are the fewer."""
    from rlkernel.evaluation.score import place_of

    cells = {(result.system, result.measure): str(result) for result in results}
    down = sorted(dict.fromkeys(result.system for result in results), key=place_of)
    across = list(dict.fromkeys(result.measure for result in results))
    if len(across) > len(down):
        cells = {(measure, system): text for (system, measure), text in cells.items()}
        down, across = across, down
    columns = [[title, *(cells.get((row, title), "") for row in down)] for title in across]
    for number, block in enumerate(_fitting(["", *down], columns)):
        header, *rows = zip(*block, strict=True)
        click.echo(nl=number > 0)
        print_table(header, rows)
    if not all(result.held_out for result in results):
        click.echo("Not held out: training saw these cases, or some. Brackets are 95% intervals.")
    elif any(result.low is not None for result in results):
        click.echo("Held-out cases, with 95% intervals in brackets.")


def _fitting(labels: list[str], columns: list[list[str]]) -> list[list[list[str]]]:
    """Deal columns into tables that fit the terminal, so that no figure is folded."""
    width = shutil.get_terminal_size().columns if sys.stdout.isatty() else math.inf
    blocks = [[labels]]
    for column in columns:
        wanted = sum(max(map(len, each)) + 2 for each in [*blocks[-1], column])
        if wanted > width and len(blocks[-1]) > 1:
            blocks.append([labels])
        blocks[-1].append(column)
    return blocks


def print_evaluation(results: Sequence[Result], step: int | None) -> None:
    """Print the table of the checkpoint of update ``step``, and the verdict."""
    import attrs

    from rlkernel.evaluation.verdict import verdict

    names = {"trained": "update 0"} if step == 0 else {}
    if results:
        print_results([attrs.evolve(r, system=names.get(r.system, r.system)) for r in results])
    if line := verdict(results, step):
        click.echo(printable(line))


def print_outcome(directory: RunDirectory) -> None:
    """Print a run's results, its verdict and the next command; exit 130 if it did not finish."""
    from rlkernel.console.shell import EVALUATE, command
    from rlkernel.engine.ranks import rank_from_env

    if rank_from_env()[0]:  # Rank 0 speaks for the run.
        return
    if directory.record().get("status") != "finished":
        raise click.exceptions.Exit(130)
    print_evaluation(directory.results(), directory._summary().get("best_step"))
    advice = directory._advice or command(EVALUATE, directory.path)
    click.echo("\n" + printable(f"The run is in {directory.path}. Next: {advice}"))
