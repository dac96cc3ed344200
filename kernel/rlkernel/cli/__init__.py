"""The ``rlkernel`` command, and the pieces of it that plugins' commands share."""

from rlkernel.cli.commands import main
from rlkernel.cli.parameters import (
    checkpoint_option,
    force_option,
    overrides_argument,
    trust_option,
)
from rlkernel.cli.printing import print_outcome, print_results, print_table

__all__ = [
    "checkpoint_option",
    "force_option",
    "main",
    "overrides_argument",
    "print_outcome",
    "print_results",
    "print_table",
    "trust_option",
]
