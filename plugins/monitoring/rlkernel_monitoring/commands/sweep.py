"""The command ``rlkernel sweep``: a grid or a search over a config's settings."""

import functools
import shlex
from pathlib import Path
from typing import Any

import click

import rlkernel
from rlkernel.cli import overrides_argument, print_results, print_table
from rlkernel_monitoring.formatting import format_number
from rlkernel_monitoring.runs.groups import Group
from rlkernel_monitoring.runs.ranking import format_spread
from rlkernel_monitoring.runs.summary import RunSummary
from rlkernel_monitoring.sweeps import api
from rlkernel_monitoring.sweeps.folder import BEST, SweepFolder
from rlkernel_monitoring.sweeps.outcome import SweepResult, TrialResult

_count = functools.partial(click.option, type=click.IntRange(1), metavar="N")


@click.command()
@click.argument("source", metavar="RECIPE_OR_FILE")
@overrides_argument
@click.option(
    "--try",
    "tries",
    multiple=True,
    required=True,
    metavar="KEY=VALUES",
    help="A list, A,B,C, or a range, LOW..HIGH. Repeat it for each key.",
)
@click.option(
    "--out",
    required=True,
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="A new or empty folder, or that of a sweep to go on with.",
)
@_count("--seeds", default=1, help="Runs of each trial, from the config's seed up.  [default: 1]")
@_count("--trials", help=f"How many trials to search ranges with.  [default: {api.DEFAULT_TRIALS}]")
@_count("--jobs", default=1, help="Runs at once, which share out the cores and GPUs.  [default: 1]")
@click.option("--by", metavar="METRIC", help="Rank by this validation metric, not by the score.")
@click.option("--minimize", is_flag=True, help="A lower METRIC is better.")
@click.option("--prune/--no-prune", default=True, help="Stop a search's weak trials early.")
def sweep(source: str, overrides: tuple[str, ...], **options: Any) -> None:
    """Find the best settings, by a grid or a search.

    Trials are ranked by validation, and only the winner is scored on the test set. After a kill,
    the same command goes on. On another machine that shares DIR, it joins in.

    For example: rlkernel sweep pcgrl/zelda --try trainer.lr=1e-3,1e-2 --seeds 3 --out runs/rates
    """
    result = api.sweep(source, overrides, **options)
    _print_ranking(result)
    for name, cause in result.failures.items():
        click.echo(rlkernel.printable(f"{name} failed: {cause}"))
    if result.failures:
        logs = rlkernel.printable(SweepFolder(result.path).logs)
        click.echo(f"The logs are in {logs}. The same command tries the failed runs again.")
    _print_test_results(result.best)
    folder = shlex.quote(str(result.path))
    advice = f"The best config is {result.path / BEST}. Next: rlkernel report {folder}"
    click.echo(f"\n{rlkernel.printable(advice)}")


def _print_ranking(result: SweepResult) -> None:
    has_seeds = any(len(trial.runs) > 1 for trial in result.trials)
    header = ["", "trial", *result.best.settings, result.metric]
    rows = []
    for trial in result.trials:
        standing = trial._standing
        score = "" if trial.score is None else format_number(trial.score)
        cells = [str(standing.rank or ""), trial.name, *trial.settings.values(), score]
        seeds = [str(standing.finished), format_spread(standing)]
        rows.append([*cells, *seeds * has_seeds, trial.status])
    print_table([*header, *["seeds", "spread"] * has_seeds, "status"], rows)
    if result.lead:
        click.echo(result.lead)


def _print_test_results(winner: TrialResult) -> None:
    runs = [RunSummary.read(run.path) for run in winner.runs]
    group = Group(winner.name, [run for run in runs if run.results])
    if not group.runs:
        return
    over = f", with means and intervals across {len(group.runs)} seeds, where they differ"
    over *= len(group.runs) > 1
    cases = "the test set" if group.held_out else "training cases"
    click.echo(f"\n{winner.name} on {cases}{over}:")
    print_results(group.closing_table())
    if verdict := group.verdict():
        click.echo(rlkernel.printable(verdict))
    if group.failures:
        click.echo("Validation chose a winner that fails its checks. Evaluate the next trials.")
