"""Saving and restoring checkpoints, on every rank at once."""

import contextlib
import math
from collections.abc import Sequence
from pathlib import Path

import attrs

from rlkernel.console.display import progress
from rlkernel.contract.attributes import ComponentAttributes, Migration, declared
from rlkernel.discovery import hooks
from rlkernel.engine import rng
from rlkernel.engine.lifecycle import Components
from rlkernel.engine.metrics import MetricMeans
from rlkernel.store.atomic import partial_path
from rlkernel.store.checkpoints import MODEL, TrainingState
from rlkernel.store.directory import RunDirectory
from rlkernel.store.migrations import latest_version, migrated
from rlkernel.store.writer import RunWriter

_RANKS = "ranks"  # No config key has this name or MODEL's, so no component's folder does.


class Checkpointer:
    """Saves and restores checkpoints. Rank 0 creates each, and the others add their own state."""

    def __init__(self, components: Components, writer: RunWriter | None = None) -> None:
        self.components, self.writer, self.state = components, writer, components.state
        self.checkpoints = self.state.checkpoints
        self.saved = attrs.evolve(self.state.counters)
        """The counters at the last checkpoint."""

    def save(self) -> None:
        state, counters = self.state, self.state.counters
        state.commit_metrics()
        counters.generators = state.ranks.gather(rng.capture())
        if self.writer:
            self._save_on_rank_0(self.writer)
        elif state.ranks.broadcast(False):
            self._save_components()
        self.saved = attrs.evolve(counters)

    def resume(self, objective: str = "") -> None:
        """Restore all that training needs from the checkpoint that the counters came from.

        ``objective`` is rank 0's digest of what validation scores depend on now.
        """
        state, counters = self.state, self.state.counters
        objective = state.ranks.broadcast(objective)
        if counters.generators:
            self.load()
            if counters.objective != objective and counters.best_value is not None:
                self._rescore_best(counters.best_value)
                self.load()
            state.metrics = MetricMeans()  # What on_start recorded is in the journal already.
        counters.objective = objective
        if state.ranks.rank < len(counters.generators):
            rng.restore(counters.generators[state.ranks.rank])

    def load(self) -> None:
        """Load the trainer and the components from the checkpoint that the counters came from."""
        counters = self.state.counters
        self._load_model(counters)
        for path, component in self.components.implementing("on_restore").items():
            if (folder := self._saved_folder(counters.step, path)).is_dir():
                hooks.call(component, "on_restore", run=self.components.run, directory=folder)

    def load_best_model(self) -> int:
        """Give the trainer the best model, unless it is damaged. Return the update of its model."""
        last, warn = self.state.counters, self.state.log.warning
        best = self.checkpoints.best(last, lambda why: warn("damaged_checkpoint", message=why))
        if best is not last:
            self._load_model(best)
        return best.step

    def _load_model(self, saved: TrainingState) -> None:
        stored = self._saved_folder(saved.step, MODEL)
        config = RunDirectory(self.state.directory).config
        with (
            progress("Loading the checkpoint"),
            self.state.config.trainer.blamed("a migration"),
            migrated(stored, saved.version, self._migrations, config) as folder,
        ):
            self.components.call_trainer("load", folder)

    @property
    def _migrations(self) -> Sequence[Migration]:
        return declared(ComponentAttributes, self.state.config.trainer.instance).migrations

    def _rescore_best(self, stored: float) -> None:
        """Validate the best checkpoint again, and forget it if a change has altered its score."""
        is_intact = self.load_best_model() == self.state.counters.best_step
        score = self.components.validate() if is_intact else math.nan
        comparable = math.isclose(score, stored, rel_tol=1e-3)  # Another machine rounds otherwise.
        self.state.counters.best_value = score if comparable else None
        if not comparable:
            message = "Validation scores have changed, so the best checkpoint is chosen anew"
            self.state.log.info("new_objective", message=message)

    def _save_on_rank_0(self, writer: RunWriter) -> None:
        state, counters = self.state, self.state.counters
        counters.journal_length = writer.journal.flush(sync=True)
        if self.checkpoints.folder(counters.step).exists():
            state.ranks.broadcast(False)
            self.checkpoints.amend(counters)
        else:
            counters.version = latest_version(self._migrations)
            with progress("Saving a checkpoint"), self.checkpoints.write(counters):
                state.ranks.broadcast(True)  # The folder is there, so the others may write.
                self._save_components()
        self.checkpoints.prune(state.config.checkpoint.keep, counters.best_step)
        state.log.info("checkpoint")
        with contextlib.suppress(OSError):  # The journal has it all, and the end tries again.
            writer.rebuild_hdf5(if_due=True)

    def _save_components(self) -> None:
        step, components = self.state.counters.step, self.components
        folder = self._rank_folder(partial_path(self.checkpoints.folder(step)))
        with rng.fixed(step):  # Saving must not draw numbers, or its timing would change the run.
            (folder / MODEL).mkdir(parents=True)
            components.write("save", folder / MODEL)
            for path, component in components.implementing("on_checkpoint").items():
                (folder / path).mkdir()
                hooks.call(component, "on_checkpoint", run=components.run, directory=folder / path)
        self.state.ranks.gather(None)  # The folder is sealed once every rank has written its part.

    def _rank_folder(self, checkpoint: Path) -> Path:
        rank = self.state.ranks.rank
        return checkpoint / _RANKS / str(rank) if rank else checkpoint

    def _saved_folder(self, step: int, name: str) -> Path:
        """This rank's folder of that name, or rank 0's if this one saved nothing there."""
        checkpoint = self.checkpoints.folder(step)
        own = self._rank_folder(checkpoint) / name
        return own if any(own.glob("*")) else checkpoint / name
