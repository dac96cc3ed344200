"""``rlkernel distill``"""

import json
import shlex
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
from rich.filesize import decimal

import rlkernel
import rlkernel_distill
from rlkernel import cli
from rlkernel_distill.data.calls import Call
from rlkernel_distill.inference import QUANTIZATIONS, Speaker
from rlkernel_distill.teachers.cache import CacheInfo


@click.group()
def distill() -> None:
    """Use or export a trained language model, manage the teacher cache, or train agent types."""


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
@click.option(
    "--tools",
    metavar="FILE",
    help="A JSON list of tools' schemas.  [default: those that all training rows listed]",
)
@click.option("--base", is_flag=True, help="Also show the untrained student's replies.")
@click.option("--teacher", is_flag=True, help="Also show the teacher's replies.")
@click.option("--max-new-tokens", type=click.IntRange(min=1), default=256, show_default=True)
@click.option(
    "--temperature", type=click.FloatRange(min=0), default=0.0, help="0, the default, is greedy."
)
@cli.checkpoint_option
@cli.trust_option
def chat(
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

    When the student calls tools, the next lines or prompts are the results, one for each call.
    """
    wanted: dict[Speaker, bool] = {"student": True, "base": base, "teacher": teacher}
    speakers = [speaker for speaker, shown in wanted.items() if shown]
    sampling: dict[str, Any] = {"max_new_tokens": max_new_tokens, "temperature": temperature}
    read = _reader(prompts)

    def show(speaker: Speaker, text: str) -> None:
        calls = [_spelt(call) for call in conversation.tool_calls(speaker)]
        reply = rlkernel.printable("\n".join(filter(None, [text, *calls])), lines=True)
        click.echo(f"{speaker}: {reply}\n" if base or teacher else reply)

    with rlkernel_distill.chat(**opening) as conversation:
        while text := read("you"):
            if independent:
                conversation.reset()
            for speaker in speakers:
                show(speaker, conversation.say(text, speaker, **sampling))
            while not independent and (calls := conversation.tool_calls()):
                results = [read(f"result of {call['function']['name']}") for call in calls]
                if not all(results):
                    return
                for speaker in speakers:
                    if conversation.tool_calls(speaker) == calls:
                        show(speaker, conversation.give_results(results, speaker, **sampling))


def _spelt(call: Call) -> str:
    function = call["function"]
    return f"call: {function['name']} {json.dumps(function['arguments'], ensure_ascii=False)}"


def _reader(prompts: tuple[str, ...]) -> Callable[[str], str]:
    """A function that asks for the next prompt or line, and gives nothing after the last."""
    typed = not prompts and sys.stdin.isatty()
    stream = sys.stdin if typed or prompts else click.open_file("-", encoding="utf-8-sig")
    lines = iter(prompts) if prompts else map(str.strip, stream)

    def read(label: str) -> str:
        label = rlkernel.printable(label)
        if typed:
            click.echo(f"{label}: ", nl=False, err=True)
        try:
            text = next(filter(None, lines), "")
        except UnicodeDecodeError:
            raise rlkernel.InputError("standard input is not UTF-8 text") from None
        if text and not typed and label != "you":
            click.echo(f"{label}: {rlkernel.printable(text)}", err=True)
        return text

    return read


@distill.command()
@click.argument("directory", metavar="DIR")
@click.argument("rows", metavar="ROWS")
@cli.overrides_argument
@click.option(
    "--out", required=True, metavar="FILE", help="JSON Lines: each row, with `prediction`."
)
@click.option("--max-new-tokens", type=click.IntRange(min=1), help="[default: the run's]")
@cli.force_option
@cli.checkpoint_option
@cli.trust_option
def predict(out: str, **arguments: Any) -> None:
    """Answer a file of prompts in batches, each row on its own."""
    count = rlkernel_distill.predict(out=out, **arguments)
    click.echo(f"{count:,} answers are in {out}.")


@distill.command()
@click.argument("directory", metavar="DIR")
@cli.overrides_argument
@click.option(
    "--out", required=True, metavar="FOLDER|FILE.gguf", help="A new or empty folder, or a new file."
)
@click.option(
    "--quantize",
    type=click.Choice(QUANTIZATIONS, case_sensitive=False),
    help="For GGUF.  [default: q8_0]",
)
@cli.force_option
@cli.checkpoint_option
@cli.trust_option
def export(out: str, **arguments: Any) -> None:
    """Merge the adapter into a model for transformers, or a GGUF for llama.cpp and Ollama."""
    modelfile = rlkernel_distill.export(out=out, **arguments)
    click.echo(f"The merged model is in {out}.")
    if modelfile:
        click.echo(f"For Ollama: ollama create NAME -f {shlex.quote(str(modelfile))}")


@distill.group()
def cache() -> None:
    """List or delete what teachers have computed and written."""


_folder_option = click.option("--folder", metavar="DIR", help="If trainer.cache.folder was set.")


@cache.command("list")
@_folder_option
def list_(folder: str | None) -> None:
    """Show each teacher's cache, with its size and its last use."""
    caches = rlkernel_distill.list_caches(folder)
    _print_caches(caches)
    click.echo(f"In all: {_total(caches)}.")


@cache.command()
@click.argument("ids", nargs=-1, metavar="[ID]...")
@click.option(
    "--older-than", type=click.FloatRange(min=0), metavar="DAYS", help="Those unused for so long."
)
@click.option("--all", "everything", is_flag=True, help="Every one, paid-for answers included.")
@click.option("--dry-run", is_flag=True, help="Only show what would be deleted.")
@_folder_option
def prune(
    ids: tuple[str, ...],
    older_than: float | None,
    everything: bool,
    dry_run: bool,
    folder: str | None,
) -> None:
    """Delete some caches. One that a live run is using is kept."""
    if not (ids or everything or older_than is not None):
        raise click.UsageError("say which: ids from `cache list`, --older-than DAYS, or --all")
    chosen = rlkernel_distill.prune_caches(
        folder, ids=ids or None, older_than_days=older_than or 0, dry_run=dry_run
    )
    _print_caches(chosen)
    deleted = [each for each in chosen if not each.in_use]
    click.echo(f"{'Would delete' if dry_run else 'Deleted'} {_total(deleted)}.")


def _print_caches(caches: list[CacheInfo]) -> None:
    rows = [
        [
            c.id,
            c.teacher,
            decimal(c.size),
            "in use" if c.in_use else f"{c.last_used:%Y-%m-%d %H:%M}",
        ]
        for c in caches
    ]
    if rows:
        cli.print_table(["id", "teacher", "size", "last used"], rows)


def _total(caches: list[CacheInfo]) -> str:
    size = decimal(sum(each.size for each in caches))
    return f"{len(caches)} cache{'s' * (len(caches) != 1)}, {size}"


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
