"""The ``rlkernel pcgrl generate`` command."""

import contextlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

import rlkernel
import rlkernel_pcgrl
from rlkernel.cli import checkpoint_option, trust_option
from rlkernel_pcgrl import api, notation
from rlkernel_pcgrl.commands.parameters import GAME_HELP, parsed_by, tile_ids_option
from rlkernel_pcgrl.formats import text
from rlkernel_pcgrl.formats.maps import TILED
from rlkernel_pcgrl.formats.writing import check_writable, format_of
from rlkernel_pcgrl.generation import difficulty
from rlkernel_pcgrl.generation.request import Targets, target_ranges
from rlkernel_pcgrl.generation.sampler import LevelSampler

_FILE = click.Path(dir_okay=False, path_type=Path)


def _parse_targets(flags: Sequence[str]) -> Targets:
    targets = {}
    for flag in flags:
        name, _, values = flag.rpartition("=")
        low, high = notation.parse_range(values) if name else (0, None)
        if high is None:
            raise rlkernel.InputError(f"expected NAME=24 or NAME=16..40, got {flag!r}")
        targets[rlkernel.fold_name(name)] = low, high
    return targets


@click.command()
@click.argument("directory", metavar="[DIR]", required=False)
@click.option("--game", help=f"In place of DIR, use beam search, with no training: {GAME_HELP}")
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
@click.option("--from", "sketch", type=_FILE, help="A sketch, whose tiles are never changed.")
@click.option(
    "--seed",
    type=click.IntRange(0),
    default=0,
    show_default=True,
    help="Another seed gives other levels.",
)
@click.option("--raw", is_flag=True, help="The first attempts, with no filter or repair.")
@click.option(
    "--out",
    type=_FILE,
    help="A .png, .gif, .jsonl, .txt or (sokoban) .xsb file, or numbered Tiled maps: .tmx or .tmj."
    "  [default: print the text form]",
)
@click.option("--tileset", type=_FILE, help="Draw Tiled maps with your .tsx or .tsj tileset.")
@tile_ids_option
@click.option("--no-wall", is_flag=True, help="Leave the outer wall out of Tiled maps.")
@checkpoint_option
@trust_option
def generate(
    directory: str | None,
    game: str | None,
    count: int,
    out: Path | None,
    tileset: Path | None,
    no_wall: bool,
    raw: bool,
    checkpoint: Any,
    trust: bool,
    **request: Any,
) -> None:
    """Make distinct, verified levels that meet every goal."""
    is_tiled = out is not None and format_of(out) in TILED
    if (tileset or no_wall) and not is_tiled:
        raise click.UsageError("--tileset and --no-wall need --out FILE.tmx or FILE.tmj")
    if request["tile_ids"] and not (tileset or request["sketch"]):
        raise click.UsageError("--tile-ids needs --tileset or --from")
    source: contextlib.AbstractContextManager[LevelSampler]
    if directory and not game:
        source = api.policy_sampler(directory, checkpoint=checkpoint, trust=trust, **request)
    elif game and not directory:
        source = contextlib.nullcontext(api.search_sampler(game, **request))
    else:
        raise click.UsageError("give a trained run as DIR, or --game to search, and not both")
    tile_ids = request["tile_ids"] if tileset else None
    with source as sampler:
        if out:
            task = sampler.request.task
            check_writable(out, task.rules, task.shape, count, tileset=tileset, tile_ids=tile_ids)
        levels = sampler.take(count, raw=raw)
    if not levels:
        advice = "ask for less" if game else "ask for less, train for longer"
        raise rlkernel.RunError(
            f"found 0 of {count} levels that meet every goal; "
            f"{advice}, or see the attempts with --raw"
        )
    if out:
        with rlkernel.progress("Writing levels"):
            rlkernel_pcgrl.write_levels(
                levels, out, tileset=tileset, tile_ids=tile_ids, wall=not no_wall
            )
        where = rlkernel.printable(out.with_stem(f"{out.stem}-*") if is_tiled else out)
        good = sum(bool(level.meets_every_goal) for level in levels)
        click.echo(f"Wrote {len(levels)} levels to {where}; {good} meet every goal.")
    else:
        click.echo(rlkernel.printable(text.encode(levels).decode(), lines=True).encode(), nl=False)
    if len(levels) < count:
        click.echo(f"Warning: found only {len(levels)} of {count}.", err=True)
        ranges = target_ranges(request["targets"], levels[0].game)
        for bin_ in difficulty.unfilled_bins(ranges, count, levels) if ranges else ():
            found = f"{len(bin_.levels)} of {bin_.wanted}"
            click.echo(f"  {rlkernel.printable(bin_)}: {found}", err=True)
