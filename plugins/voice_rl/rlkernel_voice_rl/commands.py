"""The ``rlkernel voice`` commands."""

from typing import Any

import click

from rlkernel import cli
from rlkernel_voice_rl import inference


@click.group()
def voice() -> None:
    """Use a tuned voice or a speech enhancer."""


@voice.command()
@click.argument("directory", metavar="DIR")
@click.argument("text")
@cli.overrides_argument
@click.option("--out", required=True, metavar="FILE", help="A WAV, FLAC, Ogg or MP3 file.")
@click.option("--original", is_flag=True, help="Also write the untuned voice, beside FILE.")
@cli.checkpoint_option
@cli.trust_option
def say(directory: str, text: str, overrides: tuple[str, ...], **options: Any) -> None:
    """Speak TEXT in a run's tuned voice."""
    written = inference.say(directory, text, overrides, **options)
    click.echo(f"The speech is in {' and '.join(map(str, written))}.")


@voice.command()
@click.argument("directory", metavar="DIR")
@cli.overrides_argument
@click.option(
    "--out", required=True, metavar="FILE", help="An .onnx file. Its JSON goes beside it."
)
@cli.checkpoint_option
@cli.trust_option
def export(directory: str, overrides: tuple[str, ...], out: str, **opening: Any) -> None:
    """Write the tuned voice as one that stock Piper runs."""
    inference.export(directory, overrides, out=out, **opening)
    click.echo(f"The tuned voice is in {out}.")


@voice.command()
@click.argument("directory", metavar="DIR")
@click.argument("source", metavar="IN")
@cli.overrides_argument
@click.option(
    "--out", required=True, metavar="OUT", help="A file for a file, a folder for a folder."
)
@cli.checkpoint_option
@cli.trust_option
def enhance(
    directory: str, source: str, overrides: tuple[str, ...], out: str, **opening: Any
) -> None:
    """Clean an audio file, or a folder of them."""
    count = len(inference.enhance(directory, source, overrides, out=out, **opening))
    click.echo(f"Cleaned {count} {'file' if count == 1 else 'files'} into {out}.")
