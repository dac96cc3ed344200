"""What ``generate`` and ``pack`` share: the flags that ask for levels, and the wait for them."""

import atexit
import contextlib
import gc
import signal
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import click

import rlkernel
from rlkernel_pcgrl import api
from rlkernel_pcgrl.commands.parameters import FILE, GAME_HELP, parsed_by, single_option
from rlkernel_pcgrl.generation.request import Targets
from rlkernel_pcgrl.generation.sampler import LevelSampler, Tally
from rlkernel_pcgrl.generation.workers import MAX_JOBS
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


size_option = click.option(
    "--size", metavar="WxH", callback=parsed_by(notation.parse_size), help="As in 14x9."
)
target_option = click.option(
    "--target",
    "targets",
    metavar="NAME=VALUE",
    multiple=True,
    callback=parsed_by(_parse_targets),
    help="A steered statistic's value, or with 16..40 a range for the levels to climb.",
)
taste_option = click.option(
    "--taste",
    metavar="MARKS",
    type=FILE,
    multiple=True,
    help="Marks saved from the playtest page. Make levels like the liked ones. May be repeated.",
)
minutes_option = click.option(
    "--minutes",
    type=click.FloatRange(0, min_open=True),
    help="Keep trying for this long, not counting compilation, and write what was found.",
)
jobs_option = click.option(
    "--jobs",
    type=click.IntRange(1, MAX_JOBS),
    default=1,
    show_default=True,
    help="The processes that make levels. Any number gives the same levels.",
)
seed_option = click.option(
    "--seed",
    type=click.IntRange(0),
    default=0,
    show_default=True,
    help="Another seed gives other levels.",
)


def source_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add the run or the game that makes the levels."""
    directory = click.argument("directory", metavar="[DIR]", required=False)
    game = single_option("--game", help=f"In place of DIR, with no training: {GAME_HELP}")
    search = click.option(
        "--search",
        is_flag=True,
        help="With --game, search, even if the shipped policy suits the game.",
    )
    for parameter in (search, game, directory):
        command = parameter(command)
    return command


def sampler(
    directory: str | None,
    game: str | None,
    order: api.Order,
    search: bool,
    checkpoint: Any,
    trust: bool,
) -> LevelSampler:
    atexit.register(gc.freeze)  # Collecting Numba's objects at exit takes a fifth of a short run.
    if search and not game:
        raise click.UsageError("--search needs --game")
    if directory and not game:
        opened = api.policy_sampler(directory, order, checkpoint=checkpoint, trust=trust)
    elif game and not directory:
        opened = api.game_sampler(game, order, search=search)
    else:
        raise click.UsageError("give a trained run as DIR, or --game, and not both")
    if taste := opened.request.taste:
        click.echo(rlkernel.printable(taste.summary, lines=True), err=True)
    return opened


@contextlib.contextmanager
def ending_on_interrupt(limit: Deadline) -> Iterator[None]:
    """Let a first Ctrl-C end generation at its next check, and a second abort the command."""

    def interrupt(*_: object) -> None:
        limit.interrupted = True
        signal.signal(signal.SIGINT, before)

    before = signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)


def warn_of_shortfall(found: int, count: int, tally: Tally) -> None:
    lines = [f"  {bin_}: {len(bin_.levels)} of {bin_.wanted}" for bin_ in tally.unfilled]
    for line in [f"Warning: found only {found} of {count}.", *lines, *tally.reasons()]:
        click.echo(rlkernel.printable(line), err=True)
