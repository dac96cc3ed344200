"""The kernel's own commands. They parse and print; ``rlkernel``'s functions do the work."""

import json
import math
from pathlib import Path
from typing import Any

import click

import rlkernel
from rlkernel.cli.group import RootGroup
from rlkernel.cli.parameters import checkpoint_option, overrides_argument, trust_option
from rlkernel.cli.printing import print_evaluation, print_outcome, print_table


@click.group(cls=RootGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="rlkernel")
def main() -> None:
    """Train models against rewards that you write."""


@main.command()
@click.argument("source", metavar="RECIPE_OR_FILE")
@overrides_argument
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="A new or empty folder for the run.  [default: runs/NAME-TIME]",
)
def run(source: str, overrides: tuple[str, ...], out: Path | None) -> None:
    """Train from a recipe or a YAML file.

    For example: rlkernel run pcgrl/zelda seed=1 stop.updates=100
    """
    print_outcome(rlkernel.run(source, overrides, out=out))


@main.command()
@click.argument("directory", metavar="DIR")
@overrides_argument
@trust_option
def resume(directory: str, overrides: tuple[str, ...], trust: bool) -> None:
    """Resume from the last checkpoint, or extend a finished run."""
    print_outcome(rlkernel.resume(directory, overrides, trust=trust))


@main.command()
@click.argument("directory", metavar="DIR")
@overrides_argument
@checkpoint_option
@trust_option
@click.option("--json", "as_json", is_flag=True, help="Print a list of rows.")
def evaluate(
    directory: str, overrides: tuple[str, ...], checkpoint: Any, trust: bool, as_json: bool
) -> None:
    """Evaluate a run's model on the test set."""
    from rlkernel.api import evaluate_checkpoint

    results, step = evaluate_checkpoint(directory, overrides, checkpoint, trust)
    if not results:
        click.echo("There is nothing to show: the run has no test cases.", err=True)
    if not as_json:
        print_evaluation(results, step)
        return
    rows = [
        {"system": result.system, "measure": result.measure}
        | {key: _finite(getattr(result, key)) for key in ("value", "low", "high")}
        | ({"failure": result.failure} if result.failure else {})
        | ({"target": result.target} if result.target else {})
        for result in results
    ]
    click.echo(json.dumps(rows, indent=2))


def _finite(number: float | None) -> float | None:
    return number if number is not None and math.isfinite(number) else None


@main.command()
@click.argument("name", required=False)
def plugins(name: str | None) -> None:
    """List the installed components, commands and recipes, or give the options of NAME."""
    installed = rlkernel.plugins(name)
    rows = [
        [
            each.kind,
            each.name,
            each.package,
            f"BROKEN: {each.error}" if each.error else each.summary,
        ]
        for each in installed
    ]
    print_table(["kind", "name", "package", "summary"], rows)
    for each in installed if name else []:
        if each.options:
            click.echo(f"\nOptions of {each.name}, among the {each.kind}:")
            cells = [[o.name, o.type, o.default, o.meaning] for o in each.options]
            print_table(["option", "type", "default", "meaning"], cells)


@main.command()
@click.argument("kind")
@click.argument("name")
@click.option(
    "--for",
    "batch",
    metavar="BATCH",
    help="What a reward scores: levels, audio or text. Each needs its plugin.",
)
@click.option("--out", metavar="DIR", help="A new or empty folder.  [default: NAME]")
def new(kind: str, name: str, batch: str | None, out: str | None) -> None:
    """Write a plugin's package, ready to install, test and run.

    KIND is reward, loss, observer or trainer; with rlkernel-pcgrl, game or env; with
    rlkernel-distill, module.
    """
    folder = rlkernel.new(kind, name, out=out, batch=batch)
    click.echo(f"The package is in {folder}.\n\n{(folder / 'README.md').read_text('utf-8')}")


@main.command()
@click.argument("source", metavar="RECIPE_OR_FILE")
@overrides_argument
def config(source: str, overrides: tuple[str, ...]) -> None:
    """Print a full config, with every option explained."""
    click.echo(rlkernel.config(source, overrides), nl=False)
