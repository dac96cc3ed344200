"""The trainer protocol: what the training loop calls."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol, runtime_checkable

from rlkernel.evaluation.result import Result


@runtime_checkable
class Trainer(Protocol):
    """Trains one model. ``make_trainer`` returns it.

    The kernel seeds, saves and restores the global RNGs of ``random``, NumPy and torch (if
    it has been imported), and shields them from ``validate``. Other RNGs are the trainer's.

    Under ``torchrun``, if its component has the attribute ``distributed = True``, each rank makes a
    trainer from the same seed, and the global RNGs are then seeded apart. All ranks call
    ``update``, ``shrink``, ``save`` and ``load``; only rank 0 calls the rest.
    """

    def update(self) -> int:
        """Produce a batch, score it and learn from it. Return this rank's env steps or tokens."""

    def validate(self) -> float:
        """Return a score on fixed validation cases, the user's terms included; higher is better."""

    def shrink(self) -> bool:
        """Use less memory from now on, as with smaller batches. Return false if it cannot."""

    def save(self, directory: Path) -> None:
        """Write all that an exact resume needs into an empty folder.

        Each rank has its own. One that leaves it empty is given rank 0's to load.
        """

    def load(self, directory: Path) -> None:
        """Read back what ``save`` wrote, running no code from it.

        What an earlier version wrote has first been through the component's ``migrations``.
        """

    def export(self, directory: Path) -> None:
        """Write the model to ship into an empty folder, whose files go to ``artifacts/``."""

    def evaluate(self) -> Sequence[Result]:
        """Return test results for ``untrained``, ``trained`` and any baselines.

        ``run.closing_table`` adds the rewards and names the headline, which is otherwise the first
        measure. The cases must not depend on the training seed. A result with a ``failure`` is a
        failed check, and fails the verdict whatever the headline shows.
        """
