"""Warnings about runs that could not be read."""

from collections.abc import Mapping
from pathlib import Path

import click

import rlkernel


def warn_of_broken(broken: Mapping[Path, rlkernel.InputError]) -> None:
    for path, error in broken.items():
        click.echo(rlkernel.printable(f"Warning: {path} is left out: {error}"), err=True)
