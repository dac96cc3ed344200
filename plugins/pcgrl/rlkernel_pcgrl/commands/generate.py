"""``rlkernel pcgrl generate``."""

from pathlib import Path
from typing import Any

import click

import rlkernel
import rlkernel_pcgrl
from rlkernel.cli import checkpoint_option, trust_option
from rlkernel_pcgrl.formats import encoder, text


@click.command()
@click.argument("directory", metavar="DIR")
@click.option(
    "-n", "--count", type=click.IntRange(1), default=24, show_default=True, help="How many levels."
)
@click.option(
    "--seed",
    type=click.IntRange(0),
    default=0,
    show_default=True,
    help="Another seed gives other levels.",
)
@click.option("--raw", is_flag=True, help="The first attempts, with no search, filter or repair.")
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    help="A .png, .jsonl, .txt or (sokoban) .xsb file.  [default: print the text form]",
)
@checkpoint_option
@trust_option
def generate(
    directory: str, count: int, seed: int, raw: bool, out: Path | None, checkpoint: Any, trust: bool
) -> None:
    """Make distinct, verified levels that meet every goal."""
    if out:
        encoder(out)
    levels = rlkernel_pcgrl.generate(
        directory, count, seed=seed, raw=raw, checkpoint=checkpoint, trust=trust
    )
    if not levels:
        raise rlkernel.RunError(
            f"found 0 of {count} levels that meet every goal; "
            "train for longer, or see the attempts with --raw"
        )
    if out:
        rlkernel_pcgrl.write_levels(levels, out)
        good = sum(bool(level.meets_every_goal) for level in levels)
        click.echo(f"Wrote {len(levels)} levels to {out}; {good} meet every goal.")
    else:
        click.echo(text.encode(levels), nl=False)
    if len(levels) < count:
        click.echo(
            f"Warning: found only {len(levels)} of {count}; train for longer to get more.", err=True
        )
