"""``rlkernel distill``"""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

import rlkernel
import rlkernel_distill
from rlkernel import cli
from rlkernel_distill.inference import Speaker


@click.group()
def distill() -> None:
    """Use a trained language model, or train a set of agent types."""


@distill.command()
@click.argument("directory", metavar="DIR")
@cli.overrides_argument
@click.option(
    "--prompt",
    "prompts",
    multiple=True,
    help="Say this and exit. If repeated, each is the next turn of one conversation.",
)
@click.option("--independent", is_flag=True, help="Answer each prompt or line with no history.")
@click.option("--system", help="A system message.")
@click.option("--base", is_flag=True, help="Also show the untrained student's replies.")
@click.option("--teacher", is_flag=True, help="Also show the teacher's replies.")
@click.option("--max-new-tokens", type=click.IntRange(min=1), default=256, show_default=True)
@click.option(
    "--temperature", type=click.FloatRange(min=0), default=0.0, help="0, the default, is greedy."
)
@cli.checkpoint_option
@cli.trust_option
def chat(
    directory: str,
    overrides: tuple[str, ...],
    prompts: tuple[str, ...],
    independent: bool,
    base: bool,
    teacher: bool,
    max_new_tokens: int,
    temperature: float,
    **opening: Any,
) -> None:
    """Talk to a run's student, a line of standard input at a time.

    All lines, typed or piped, and all --prompt options make one conversation: the model reads the
    history of earlier prompts and replies. To ask separate questions, give --independent.
    """
    wanted: dict[Speaker, bool] = {"student": True, "base": base, "teacher": teacher}
    speakers = [speaker for speaker, shown in wanted.items() if shown]
    with rlkernel_distill.chat(directory, overrides, **opening) as conversation:
        for text in prompts or _lines():
            if independent:
                conversation.reset()
            for speaker in speakers:
                reply = conversation.say(
                    text, speaker, max_new_tokens=max_new_tokens, temperature=temperature
                )
                reply = rlkernel.printable(reply, lines=True)
                click.echo(f"{speaker}: {reply}\n" if base or teacher else reply)


def _lines() -> Iterator[str]:
    typed = sys.stdin.isatty()
    stream = sys.stdin if typed else click.open_file("-", encoding="utf-8-sig")
    while True:
        if typed:
            click.echo("you: ", nl=False, err=True)
        try:
            line = stream.readline()
        except UnicodeDecodeError:
            raise rlkernel.InputError("standard input is not UTF-8 text") from None
        if not line:
            return
        if line.strip():
            yield line.strip()


@distill.command()
@click.argument("directory", metavar="DIR")
@click.argument("rows", metavar="ROWS")
@cli.overrides_argument
@click.option(
    "--out", required=True, metavar="FILE", help="JSON Lines: each row, with `prediction`."
)
@click.option("--max-new-tokens", type=click.IntRange(min=1), help="[default: the run's]")
@cli.checkpoint_option
@cli.trust_option
def predict(
    directory: str, rows: str, overrides: tuple[str, ...], out: str, **options: Any
) -> None:
    """Answer a file of prompts in batches, each row on its own."""
    count = rlkernel_distill.predict(directory, rows, overrides, out=out, **options)
    click.echo(f"{count:,} answers are in {out}.")


@distill.command()
@click.argument("directory", metavar="DIR")
@cli.overrides_argument
@click.option("--out", required=True, metavar="FOLDER", help="A new or empty folder.")
@cli.checkpoint_option
@cli.trust_option
def export(directory: str, overrides: tuple[str, ...], out: str, **opening: Any) -> None:
    """Merge the adapter into a model that transformers loads."""
    rlkernel_distill.export(directory, overrides, out=out, **opening)
    click.echo(f"The merged model is in {out}.")


@distill.command()
@click.argument("source", metavar="CONFIG")
@cli.overrides_argument
@click.option(
    "--out",
    required=True,
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="Each agent's run goes in DIR/NAME. One that is there already is resumed.",
)
def agents(source: str, overrides: tuple[str, ...], out: Path) -> None:
    """Make a run for each agent type in a config."""
    for name, directory in rlkernel_distill.train_agents(source, overrides, out=out):
        click.echo(f"\nAgent {name}")
        cli.print_outcome(directory)
