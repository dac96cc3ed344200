"""Warnings about runs that could not be read."""

from collections.abc import Mapping
from pathlib import Path

import rlkernel
from rlkernel_monitoring.formatting import say


def warn_of_broken(broken: Mapping[Path, rlkernel.InputError]) -> None:
    for path, error in broken.items():
        say(f"Warning: {path} is left out: {error}")
