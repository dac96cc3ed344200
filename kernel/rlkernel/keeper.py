"""Taking checkpoints and going back to them, on every rank at once."""

import contextlib
import math

import attrs

from rlkernel import randomness
from rlkernel.context import Run
from rlkernel.errors import InputError
from rlkernel.session import Session
from rlkernel.store.atomic import beside
from rlkernel.store.directory import JOURNAL
from rlkernel.store.writer import RunWriter
from rlkernel.tallies import Tallies


def rewind(run: Run, writer: RunWriter) -> bool:
    """Go back to the newest whole checkpoint, if there is one, so that no step comes twice."""

    def pass_over(step: int, problem: str) -> None:
        run.log.warning("damaged_checkpoint", message=f"{problem}; going further back")
        run._checkpoints.set_aside(step)

    restored = run._checkpoints.newest(pass_over)
    state = run._state = restored or run._state
    writer.journal.cut(state.journal_length)
    if writer.journal.flush() < state.journal_length:
        message = f"{JOURNAL} is damaged, so some earlier metrics are missing; the model is whole"
        run.log.warning("damaged_journal", message=message)
    return restored is not None


class Keeper:
    """Rank 0 has the writer. The others only add their own state to the folder that it opens."""

    def __init__(self, session: Session, writer: RunWriter | None) -> None:
        self.session, self.writer, self.run = session, writer, session.run
        self.checkpoints = self.run._checkpoints
        self.saved = attrs.evolve(self.run._state)
        """The state at the last checkpoint."""

    def restore(self, objective: str = "") -> None:
        """Bring the session to the run's state, if that came from a checkpoint.

        ``objective`` is rank 0's digest of what validation scores depend on now.
        """
        run, state = self.run, self.run._state
        objective = run._ranks.first(objective)
        if state.generators:
            self.session.restore(self.checkpoints.folder(run.step))
            if state.objective != objective and state.best_value is not None:
                self._rescore_best(state.best_value)
                self.session.restore(self.checkpoints.folder(run.step))
            run._tallies = Tallies()  # What on_start recorded is in the journal already.
        state.objective = objective
        if run.rank < len(state.generators):
            randomness.restore(state.generators[run.rank])

    def _rescore_best(self, stored: float) -> None:
        """The config or its code has changed, so keep the best only if it scores as it did."""
        run, state, score = self.run, self.run._state, math.nan
        try:
            self.checkpoints.read(state.best_step)
        except InputError as error:
            run.log.warning("damaged_checkpoint", message=str(error))
        else:
            self.session.load_model(self.checkpoints.folder(state.best_step))
            score = self.session.validate()
        # The tolerance is for another machine's rounding.
        state.best_value = score if math.isclose(score, stored, rel_tol=1e-3) else None
        if state.best_value is None:
            message = "Validation scores have changed, so the best checkpoint is chosen anew"
            run.log.info("new_objective", message=message)

    def checkpoint(self) -> None:
        run, state = self.run, self.run._state
        run._commit()
        state.generators = run.gather(randomness.capture())
        if self.writer:
            self._write(self.writer)
        elif run._ranks.first(False):
            self._save()
        self.saved = attrs.evolve(state)

    def _write(self, writer: RunWriter) -> None:
        run, state = self.run, self.run._state
        state.journal_length = writer.journal.flush(sync=True)
        if self.checkpoints.folder(state.step).exists():
            run._ranks.first(False)
            self.checkpoints.amend(state)
        else:
            with self.checkpoints.write(state):
                run._ranks.first(True)
                self._save()
        self.checkpoints.prune(run.config.checkpoint.keep, state.best_step)
        run.log.info("checkpoint")
        with contextlib.suppress(OSError):  # The journal has it all, and the end tries again.
            writer.rebuild_hdf5(if_due=True)

    def _save(self) -> None:
        # Saving must not draw from the generators, or its timing would change the run.
        with randomness.fixed(self.run.step):
            self.session.save(beside(self.checkpoints.folder(self.run.step)))
        self.run.gather(None)  # The folder is sealed only once every rank has written its part.
