"""Rank 0's turn at a run: restore, train, conclude, and leave a true status behind."""

import contextlib
import gc
import re
from pathlib import Path

import attrs

from rlkernel import provenance
from rlkernel.conclusion import conclude
from rlkernel.configuration.describe import to_yaml, unstructure
from rlkernel.configuration.schema import Config, trust_of
from rlkernel.configuration.source import read
from rlkernel.configuration.structure import structure
from rlkernel.context import Run
from rlkernel.display import Display
from rlkernel.errors import InputError, Interrupted, RunError
from rlkernel.keeper import Keeper, rewind
from rlkernel.loop import Loop
from rlkernel.ranks import Ranks
from rlkernel.session import Session
from rlkernel.shell import command
from rlkernel.signals import INTERRUPTED, interruptible
from rlkernel.store.atomic import write_text
from rlkernel.store.directory import CONFIG, EVENTS
from rlkernel.store.events import event_log
from rlkernel.store.writer import RunWriter

_EXTENDING = "Extending a finished run: progress falls back, so a decayed rate rises again"
_AT_REST = {"finished", "stopped", "interrupted"}


class _OutOfMemoryError(Exception):
    def __init__(self, error: RunError, step: int, saved: int) -> None:
        super().__init__(f"at update {step}, {error}")
        self.saved = saved


def _ran_out_of_memory(error: RunError) -> bool:
    """torch has a class for it on a GPU, but only words on the CPU and on MPS."""
    cause = error.__cause__
    said = re.search(r"out of memory|allocate memory|not enough memory", str(cause), re.IGNORECASE)
    return isinstance(cause, MemoryError) or (isinstance(cause, RuntimeError) and bool(said))


class Training:
    def __init__(
        self,
        config: Config,
        device: str,
        ranks: Ranks,
        writer: RunWriter,
        shown: Path,
        display: Display,
    ) -> None:
        self.writer, self.shown, self.display = writer, shown, display
        self.run = Run(
            config, writer.path, device, training=True, ranks=ranks, journal=writer.journal
        )
        self.grace = contextlib.ExitStack()
        """While this is open, a first signal only asks for a stop."""
        self.standing = writer.record.get("status"), writer.record.get("reason")
        """How the run had ended before. That stands until the new attempt has got going."""
        self.advice: str | None = None
        """The command to suggest once the run has finished."""

    def carry_out(self) -> None:
        events, say, resume = self.writer.path / EVENTS, self.display.say, self.resume_command
        with (
            event_log(events, say, lambda: self.run.step) as self.run.log,
            interruptible(),
            self.grace,
        ):
            try:
                reason = self.train()
            except KeyboardInterrupt:
                self.end("interrupted")
                raise Interrupted(f"Interrupted. To go on: {resume()}") from None
            except (InputError, RunError, OSError) as error:
                self.run.log.error("failure", error=str(error), exc_info=True)
                refused = isinstance(error, InputError) and self.standing[0] in _AT_REST
                self.end(*self.standing if refused else ("failed", str(error)))
                if isinstance(error, InputError):
                    raise
                raise RunError(
                    f"at update {self.run.step}, {error}\nThe traceback is in "
                    f"{self.shown / EVENTS}. To go on from the last checkpoint: {resume()}"
                ) from error
            if reason is None:
                self.end("finished")
            elif reason == INTERRUPTED:
                self.end("interrupted")
                raise Interrupted(f"Interrupted after update {self.run.step}. To go on: {resume()}")
            else:
                self.end("stopped", reason)
                say(f"Stopped after update {self.run.step}: {reason}\nTo go on: {resume()}")

    def resume_command(self) -> str:
        launcher = "rlkernel" if self.run.ranks == 1 else "torchrun [as before] -m rlkernel"
        trust = trust_of(self.run.config).needed
        return command(f"{launcher} resume {{directory}}", self.shown, trust=trust)

    def train(self) -> str | None:
        """An update that runs out of memory is left half done, so the retry is a whole resume."""
        shrinks, since = 0, None
        while True:
            try:
                return self.attempt(shrinks)
            except _OutOfMemoryError as error:
                self.run.log.warning("out_of_memory", message=f"{error}; trying again with less")
                # A shrink lasts only once it is in a checkpoint.
                shrinks, since = shrinks + 1 if error.saved == since else 1, error.saved
            self.grace.close()
            log, trust = self.run.log, trust_of(self.run.config).granted
            config = structure(read(unstructure(self.run.config)), trust=trust)
            self.run = attrs.evolve(self.run, config=config)
            self.run.log = log
            gc.collect()

    def attempt(self, shrinks: int) -> str | None:
        run, writer = self.run, self.writer
        self.begin()
        with Session.start(run) as session:
            keeper = Keeper(session, writer)
            made_with = provenance.note(run, writer.record)
            keeper.restore(provenance.objective(run.config, made_with["files"]))
            if not all(session.shrink("it ran out") for _ in range(shrinks)):
                raise RunError("memory ran out with the trainer as small as it can be")
            loop = Loop(session, keeper, self.display)
            # Only now, so that overrides with which the run cannot start are not kept.
            write_text(writer.path / CONFIG, to_yaml(run.config))
            writer.update(name=run.config.name, summary={}, **made_with)
            if self.standing[0] == "finished" and not loop.finished:
                run.log.info("extend", message=_EXTENDING)
            self.standing = "running", None
            reason = self.go_through(loop)
            if reason is None:
                self.grace.close()
                template = conclude(session, writer)
                self.advice = command(template, self.shown, trust=trust_of(run.config).needed)
            return reason

    def begin(self) -> None:
        """Find where the run stands, and tell the other ranks and the user."""
        run = self.run
        verb = f"Resuming from update {run.step}" if rewind(run, self.writer) else "Training"
        run._ranks.first((run.directory, run._state))
        self.writer.update(status="running", reason=None)
        where = run.device if run.ranks == 1 else f"{run.ranks} ranks ({run.device})"
        run.log.info("start", message=f"{verb} on {where}, in {self.shown}", device=run.device)

    def go_through(self, loop: Loop) -> str | None:
        # It stays open after a failure, which torchrun answers with a signal to every rank.
        self.grace.enter_context(interruptible(self.wind_down))
        with self.display.training(loop.schedule.completion(loop.state)):
            try:
                return loop.train()
            except RunError as error:
                if self.run.ranks == 1 and _ran_out_of_memory(error):
                    raise _OutOfMemoryError(error, self.run.step, loop.keeper.saved.step) from error
                raise

    def wind_down(self) -> None:
        self.run.request("stop", INTERRUPTED)
        with contextlib.suppress(RuntimeError):  # The signal came in the middle of a print.
            self.display.say("Finishing this update. Ctrl-C again gives it up.")

    def end(self, status: str, reason: str | None = None) -> None:
        self.run.log.info("end", status=status, reason=reason)
        try:
            self.writer.rebuild_hdf5()
        except OSError as error:
            self.run.log.warning("hdf5_failed", message=f"metrics.h5 is out of date: {error}")
        try:
            self.writer.update(status=status, reason=reason)
        except OSError as error:
            self.run.log.warning("record_failed", message=f"run.json is out of date: {error}")
