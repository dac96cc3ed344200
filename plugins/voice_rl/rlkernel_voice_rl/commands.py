"""The ``rlkernel voice`` commands."""

import sys
from pathlib import Path
from typing import Any

import click

from rlkernel import cli
from rlkernel_voice_rl import inference
from rlkernel_voice_rl.lexicon import Lexicon
from rlkernel_voice_rl.pronunciation import draft

_lexicon_option = click.option(
    "--lexicon", metavar="FILE", help="Respellings or phonemes for words. By default, the run's."
)


def _run_options(command: Any) -> Any:
    return cli.checkpoint_option(cli.trust_option(cli.force_option(command)))


@click.group()
def voice() -> None:
    """Use a tuned voice or a speech enhancer, or check a voice's pronunciation."""


@voice.command()
@click.argument("directory", metavar="DIR")
@click.argument("text")
@cli.overrides_argument
@click.option("--out", required=True, metavar="FILE", help="A WAV, FLAC, Ogg or MP3 file.")
@click.option("--original", is_flag=True, help="Also write the untuned voice, beside FILE.")
@_lexicon_option
@_run_options
def say(directory: str, text: str, overrides: tuple[str, ...], **options: Any) -> None:
    """Speak TEXT in a run's tuned voice."""
    written = inference.say(directory, text, overrides, **options)
    click.echo(f"The speech is in {' and '.join(map(str, written))}.")


@voice.command()
@click.argument("name", metavar="VOICE")
@click.argument("texts", metavar="TEXTS")
@click.option(
    "--out",
    default="misheard",
    show_default=True,
    metavar="DIR",
    help="For the clips and the draft.",
)
@_lexicon_option
@click.option("--speaker", help="In a voice with several, a speaker's number or name.")
@click.option(
    "--judge",
    help="An ASR model to listen with. Outside English, by default whisper-base.",
)
@click.option(
    "--takes", default=3, show_default=True, help="How often to say a sentence that is misheard."
)
@_run_options
def check(name: str, texts: str, speaker: str | None, **options: Any) -> None:
    """List the words and symbols that are likely to be said wrongly, and draft a lexicon.

    VOICE is a Piper voice's name or .onnx file, or a run. TEXTS has a sentence on each line.
    """
    chosen = int(speaker) if speaker and speaker.isdecimal() else speaker
    if not (found := inference.check(name, texts, speaker=chosen, **options)):
        click.echo("No word was found to be said wrongly.")
        return
    rows = [
        [each.word, each.reason, each.said_as, each.expected, str(each.clip or "")]
        for each in found
    ]
    cli.print_table(["word", "reason", "said as", "expected", "clip"], rows)
    file = draft.file_in(options["out"], options["lexicon"])
    use = "add its lines to your lexicon" if options["lexicon"] else "pass it as --lexicon"
    click.echo(f"A draft lexicon is in {file}. Listen to the clips, edit it, and {use}.")


@voice.command()
@click.argument("lexicon", type=click.Path(path_type=Path))
@click.argument("text", required=False)
def respell(lexicon: Path, text: str | None) -> None:
    """Apply a lexicon to TEXT, or to standard input, for stock Piper to speak.

    This is for the entries that `export` cannot build into a voice's file.
    """
    entries = Lexicon.read(lexicon)
    for line in sys.stdin if text is None else [text]:
        click.echo(entries.apply(line.rstrip("\n")))


@voice.command()
@click.argument("directory", metavar="VOICE")
@cli.overrides_argument
@click.option(
    "--out", required=True, metavar="FILE", help="An .onnx file. Its JSON or tokens go beside it."
)
@_lexicon_option
@click.option(
    "--format",
    type=click.Choice(inference.FORMATS),
    help="The program that will run it. Home Assistant runs the default, piper.",
)
@_run_options
def export(directory: str, overrides: tuple[str, ...], out: str, **options: Any) -> None:
    """Write a voice for Piper, Home Assistant or sherpa-onnx, with a lexicon built in.

    VOICE is a run, or a Piper voice's name or .onnx file.
    """
    inference.export(directory, overrides, out=out, **options)
    click.echo(f"The voice is in {out}.")


@voice.command()
@click.argument("directory", metavar="DIR")
@click.argument("source", metavar="IN")
@cli.overrides_argument
@click.option(
    "--out", required=True, metavar="OUT", help="A file for a file, a folder for a folder."
)
@_run_options
def enhance(
    directory: str, source: str, overrides: tuple[str, ...], out: str, **opening: Any
) -> None:
    """Clean an audio file, or a folder of them."""
    count = len(inference.enhance(directory, source, overrides, out=out, **opening))
    click.echo(f"Cleaned {count} {'file' if count == 1 else 'files'} into {out}.")
