"""What the commands over many runs say of those that they leave out."""

from collections.abc import Mapping
from pathlib import Path

import click

import rlkernel


def warn_of_broken(broken: Mapping[Path, rlkernel.InputError]) -> None:
    for path, error in broken.items():
        click.echo(rlkernel.printable(f"Warning: {path} is left out: {error}"), err=True)
