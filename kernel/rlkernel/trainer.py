"""What the loop asks of a trainer."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol, runtime_checkable

from rlkernel.results import Result


@runtime_checkable
class Trainer(Protocol):
    """Trains one model. ``make_trainer`` returns it.

    Two attributes are optional. ``length`` is a number of updates after which the trainer has
    finished by itself (its epochs). ``next_command`` is the command to suggest after training,
    with ``{directory}`` in place of the run directory.

    The kernel seeds, saves and restores the global generators of ``random``, NumPy and torch (if
    it has been imported), and shields them from ``validate``. Other generators are the trainer's.

    Under ``torchrun``, if its component has the attribute ``distributed = True``, each rank makes a
    trainer from the same seed, and the global generators then part ways. All ranks call ``update``,
    ``shrink``, ``save`` and ``load``; only rank 0 calls the rest.
    """

    def update(self) -> int:
        """Produce a batch, score it and learn from it. Return this rank's env steps or tokens."""

    def validate(self) -> float:
        """One figure on fixed held-out cases, the user's own terms included; higher is better."""

    def shrink(self) -> bool:
        """Use less memory from now on. Return false if there is nothing left to give."""

    def save(self, directory: Path) -> None:
        """Write all that an exact resume needs into an empty folder.

        Each rank has its own. One that leaves it empty is given rank 0's to load.
        """

    def load(self, directory: Path) -> None:
        """Read back what ``save`` wrote, running no code from it."""

    def export(self, directory: Path) -> None:
        """Write what the user came for into an empty folder; it is moved to ``artifacts/``."""

    def evaluate(self) -> Sequence[Result]:
        """Held-out figures, headline first, for ``untrained``, ``trained`` and any baselines.

        The cases must not depend on the training seed.
        """
