"""The ``rlkernel pcgrl pack`` command."""

from pathlib import Path
from typing import Any

import click

import rlkernel
from rlkernel.cli import checkpoint_option, force_option, trust_option
from rlkernel_pcgrl import api
from rlkernel_pcgrl.commands import requests
from rlkernel_pcgrl.commands.parameters import single_option
from rlkernel_pcgrl.pack import writing
from rlkernel_pcgrl.pack.format import Pack
from rlkernel_pcgrl.timing.deadline import Deadline


@click.command()
@requests.source_options
@single_option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    required=True,
    help="The folder for pack.json and its loaders.",
)
@click.option(
    "-n",
    "--count",
    type=click.IntRange(1),
    help=f"[default: {writing.LAYOUTS} layouts, or {writing.WHOLE_LEVELS} whole levels]",
)
@requests.size_option
@requests.target_option
@requests.taste_option
@requests.minutes_option
@requests.seed_option
@requests.jobs_option
@force_option
@checkpoint_option
@trust_option
def pack(
    directory: str | None,
    game: str | None,
    search: bool,
    out: Path,
    count: int | None,
    minutes: float | None,
    jobs: int,
    force: bool,
    checkpoint: Any,
    trust: bool,
    **order: Any,
) -> None:
    """Write a pack, from which your game makes levels at run time with no Python."""
    sampler = requests.sampler(directory, game, api.Order(**order), search, checkpoint, trust)
    count, limit = count or writing.default_count(sampler), Deadline(minutes)
    with requests.ending_on_interrupt(limit):
        written = writing.write(sampler, out, count, limit, force=force, jobs=jobs)
    click.echo(rlkernel.printable(_summary(written, out), lines=True))
    if len(written.layouts) < count:
        requests.warn_of_shortfall(len(written.layouts), count, sampler.tally)
    if limit.interrupted:
        raise KeyboardInterrupt


def _summary(pack: Pack, folder: Path) -> str:
    wrote, where = f"Wrote {len(pack.layouts):,}", f"to {folder}, with {', '.join(writing.LOADERS)}"
    lines = [f"{wrote} layouts {where}.", "Every level that they can make meets every goal."]
    if pack.whole_levels:
        lines = [
            f"{wrote} whole levels {where}.",
            f"It holds no layouts, because {pack.whole_levels}.",
        ]
    columns = zip(pack.statistics, *(layout.stats for layout in pack.layouts), strict=True)
    spans = [f"{name} {min(each)}..{max(each)}" for name, *each in columns if len(set(each)) > 1]
    return "\n".join([*lines, f"Targets: {', '.join(spans)}."] if spans else lines)
