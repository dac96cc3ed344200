"""The ``rlkernel pcgrl generate`` command."""

import atexit
import contextlib
import gc
import signal
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import click

import rlkernel
from rlkernel.cli import checkpoint_option, trust_option
from rlkernel_pcgrl import api
from rlkernel_pcgrl.commands.output import Output, output_options
from rlkernel_pcgrl.commands.parameters import FILE, GAME_HELP, joined, parsed_by, single_option
from rlkernel_pcgrl.generation.request import Targets, check_count
from rlkernel_pcgrl.generation.sampler import Tally
from rlkernel_pcgrl.rules import notation
from rlkernel_pcgrl.timing.deadline import Deadline


def _parse_targets(flags: Sequence[str]) -> Targets:
    targets: dict[str, tuple[int, int]] = {}
    for flag in flags:
        name, _, values = flag.rpartition("=")
        low, high = notation.parse_range(values) if name else (0, None)
        if high is None:
            raise rlkernel.InputError(f"expected NAME=24 or NAME=16..40, got {flag!r}")
        if targets.setdefault(rlkernel.fold_name(name), (low, high)) != (low, high):
            raise rlkernel.InputError(f"{name} is given twice; for several values, write 16..40")
    return targets


@click.command()
@click.argument("directory", metavar="[DIR]", required=False)
@single_option("--game", help=f"In place of DIR, with no training: {GAME_HELP}")
@click.option(
    "--search", is_flag=True, help="With --game, search, even if the shipped policy suits the game."
)
@click.option(
    "-n", "--count", type=click.IntRange(1), default=24, show_default=True, help="How many levels."
)
@click.option("--size", metavar="WxH", callback=parsed_by(notation.parse_size), help="As in 14x9.")
@click.option(
    "--target",
    "targets",
    metavar="NAME=VALUE",
    multiple=True,
    callback=parsed_by(_parse_targets),
    help="A steered statistic's value, or with 16..40 a range for the levels to climb.",
)
@single_option("--from", "sketch", type=FILE, help="A sketch, whose tiles are never changed.")
@single_option(
    "--start-maps", type=click.Path(path_type=Path), help="A folder of your own maps, to furnish."
)
@click.option(
    "--editable",
    metavar="TILE,...",
    multiple=True,
    callback=joined(lambda names: [name.strip() for name in names.split(",")]),
    help="The tiles of --start-maps that may change.  [default: items go on plain ground]",
)
@click.option(
    "--minutes",
    type=click.FloatRange(0, min_open=True),
    help="Keep trying for this long, not counting compilation, and write what was found.",
)
@click.option(
    "--oversample",
    metavar="K",
    type=click.IntRange(1),
    default=1,
    help="Make K times as many levels, and keep those whose solutions are least alike.",
)
@click.option(
    "--seed",
    type=click.IntRange(0),
    default=0,
    show_default=True,
    help="Another seed gives other levels.",
)
@click.option("--raw", is_flag=True, help="The first attempts, with no filter or repair.")
@output_options
@checkpoint_option
@trust_option
def generate(
    directory: str | None,
    game: str | None,
    search: bool,
    count: int,
    output: Output,
    raw: bool,
    minutes: float | None,
    oversample: int,
    checkpoint: Any,
    trust: bool,
    **request: Any,
) -> None:
    """Make distinct, verified levels that meet every goal."""
    atexit.register(gc.freeze)  # Collecting Numba's objects at exit takes a fifth of a short run.
    if request["tile_ids"] and not (output.tileset or request["sketch"]):
        raise click.UsageError("--tile-ids needs --tileset or --from")
    if search and not game:
        raise click.UsageError("--search needs --game")
    check_count(count * oversample)
    order, limit = api.Order(**request), Deadline(minutes)
    if directory and not game:
        sampler = api.policy_sampler(directory, order, checkpoint=checkpoint, trust=trust)
    elif game and not directory:
        sampler = api.game_sampler(game, order, search=search)
    else:
        raise click.UsageError("give a trained run as DIR, or --game, and not both")
    asked = sampler.request
    with (
        output.writer(asked.task.rules, [asked.sketch] * count, asked.inputs) as levels,
        _ending_on_interrupt(limit),
    ):
        levels += sampler.take(count, raw=raw, limit=limit, oversample=oversample)
    if len(levels) == count:
        return
    reasons = list(_reasons(sampler.tally))
    if not (levels or limit.interrupted):
        advice = "ask for less" if game else "ask for less, train for longer"
        late = f" in {minutes:g} minutes" if minutes else ""
        problem = f"found 0 of {count} levels that meet every goal{late}"
        raise rlkernel.RunError(
            "\n".join([f"{problem}; {advice}, or see the attempts with --raw", *reasons])
        )
    lines = [f"  {bin_}: {len(bin_.levels)} of {bin_.wanted}" for bin_ in sampler.tally.unfilled]
    for line in [f"Warning: found only {len(levels)} of {count}.", *lines, *reasons]:
        click.echo(rlkernel.printable(line), err=True)
    if limit.interrupted:
        raise KeyboardInterrupt


@contextlib.contextmanager
def _ending_on_interrupt(limit: Deadline) -> Iterator[None]:
    """Let a first Ctrl-C end generation at its next check, and a second abort the command."""

    def interrupt(*_: object) -> None:
        limit.interrupted = True
        signal.signal(signal.SIGINT, before)

    before = signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)


def _reasons(tally: Tally) -> Iterator[str]:
    if missed := ", ".join(f"{name} ({n:,})" for name, n in tally.missed.most_common(4)):
        yield f"The goals that {tally.attempts:,} attempts missed most: {missed}."
    if tally.duplicates:
        yield f"{tally.duplicates:,} of {tally.attempts:,} attempts were too like an earlier level."
