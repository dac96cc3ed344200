"""The ``rlkernel pcgrl generate`` command."""

from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

import rlkernel
from rlkernel.cli import checkpoint_option, trust_option
from rlkernel_pcgrl import api
from rlkernel_pcgrl.commands import requests
from rlkernel_pcgrl.commands.output import Output, output_options
from rlkernel_pcgrl.commands.parameters import FILE, joined, single_option
from rlkernel_pcgrl.formats import text
from rlkernel_pcgrl.generation.request import check_count
from rlkernel_pcgrl.loading.runs import find_rules, recorded_rules
from rlkernel_pcgrl.pack.reading import Floors
from rlkernel_pcgrl.timing.deadline import Deadline

_NOT_FOR_PACKS = [
    "search",
    "size",
    "sketch",
    "start_maps",
    "editable",
    "taste",
    "minutes",
    "oversample",
    "raw",
    "checkpoint",
]


@click.command()
@requests.source_options
@single_option(
    "--pack",
    type=click.Path(path_type=Path),
    help="A pack's folder. The levels are those that its loaders make, from --seed on.",
)
@click.option(
    "-n", "--count", type=click.IntRange(1), default=24, show_default=True, help="How many levels."
)
@requests.size_option
@requests.target_option
@requests.taste_option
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
@requests.minutes_option
@click.option(
    "--oversample",
    metavar="K",
    type=click.IntRange(1),
    default=1,
    help="Make K times as many levels, and keep those whose solutions are least alike.",
)
@requests.seed_option
@click.option("--raw", is_flag=True, help="The first attempts, with no filter or repair.")
@requests.jobs_option
@output_options
@checkpoint_option
@trust_option
def generate(
    directory: str | None,
    game: str | None,
    search: bool,
    pack: Path | None,
    count: int,
    output: Output,
    raw: bool,
    minutes: float | None,
    oversample: int,
    jobs: int,
    checkpoint: Any,
    trust: bool,
    **request: Any,
) -> None:
    """Make distinct, verified levels that meet every goal."""
    if request["tile_ids"] and not (output.tileset or request["sketch"]):
        raise click.UsageError("--tile-ids needs --tileset or --from")
    check_count(count * oversample)
    order, limit = api.Order(**request), Deadline(minutes)
    if pack:
        _from_pack(pack, directory or game, count, order, output, trust)
        return
    sampler = requests.sampler(directory, game, order, search, checkpoint, trust)
    asked = sampler.request
    with (
        output.writer(asked.task.rules, [asked.sketch] * count, asked.inputs) as levels,
        requests.ending_on_interrupt(limit),
    ):
        levels += sampler.take(count, raw=raw, limit=limit, oversample=oversample, jobs=jobs)
    if len(levels) == count:
        return
    reasons = sampler.tally.reasons()
    if not (levels or limit.interrupted):
        advice = "ask for less" if game else "ask for less, train for longer"
        late = f" in {minutes:g} minutes" if minutes else ""
        problem = f"found 0 of {count} levels that meet every goal{late}"
        raise rlkernel.RunError(
            "\n".join([f"{problem}; {advice}, or see the attempts with --raw", *reasons])
        )
    requests.warn_of_shortfall(len(levels), count, sampler.tally)
    if limit.interrupted:
        raise KeyboardInterrupt


def _from_pack(
    pack: Path, game: str | None, count: int, order: api.Order, output: Output, trust: bool
) -> None:
    context = click.get_current_context()
    for flag in context.command.params:
        is_given = context.get_parameter_source(flag.name or "") is ParameterSource.COMMANDLINE
        if is_given and flag.name in _NOT_FOR_PACKS:
            raise click.UsageError(f"{flag.opts[0]} does not go with --pack")
    floors = Floors.of(pack, count, order.seed, order.targets or {})
    if output.is_text and not game:  # Rows need no rules, so a pack alone will do.
        rows = [(floor.rows, floor.stats) for floor in floors.made]
        output.write_text(text.encode_rows(floors.pack.game, rows), count, [floors.file])
        return
    rules = find_rules(game, trust=trust) if game else recorded_rules(floors.file, trust=trust)[1]
    made = floors.checked(rules)
    with output.writer(rules, [level.map for level in made], [floors.file]) as levels:
        levels += made
