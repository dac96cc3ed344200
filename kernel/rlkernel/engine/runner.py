"""Training on rank 0: restore a checkpoint, train, export, evaluate, and record the status."""

import contextlib
import gc
import re
from pathlib import Path

import attrs

from rlkernel.configuration.describe import to_yaml, unstructure
from rlkernel.configuration.source import read
from rlkernel.configuration.structure import structure
from rlkernel.console.display import Display, progress
from rlkernel.console.shell import EVALUATE, command
from rlkernel.contract.config import Config, trust_of
from rlkernel.engine import provenance, rng
from rlkernel.engine.checkpointer import Checkpointer
from rlkernel.engine.lifecycle import Components
from rlkernel.engine.loop import Loop
from rlkernel.engine.memory import peak_memory_mb
from rlkernel.engine.ranks import Ranks
from rlkernel.engine.resuming import rewind
from rlkernel.engine.signals import INTERRUPTED, interruptible
from rlkernel.engine.state import EngineState, OnValidation
from rlkernel.errors import InputError, Interrupted, RunError
from rlkernel.evaluation.verdict import verdict
from rlkernel.store.atomic import write_text
from rlkernel.store.directory import CONFIG, EVENTS, RunDirectory
from rlkernel.store.events import event_log
from rlkernel.store.writer import RunWriter

_EXTENDING = "Extending a finished run: progress falls back, so a decayed rate rises again"


class _OutOfMemoryError(Exception):
    def __init__(self, message: str, saved_step: int) -> None:
        super().__init__(message)
        self.saved_step = saved_step


class Runner:
    def __init__(
        self,
        config: Config,
        device: str,
        ranks: Ranks,
        writer: RunWriter,
        path: Path,
        display: Display,
        on_validation: OnValidation | None = None,
    ) -> None:
        """Prepare to train. ``path`` is the run directory as the user typed it, for messages."""
        self.writer, self.path, self.display = writer, path, display
        self.state = EngineState(
            config, writer.path, device, training=True, ranks=ranks, journal=writer.journal
        )
        self.state.on_validation = on_validation
        self._graceful_signals = contextlib.ExitStack()
        """While this is open, a first signal only asks for a stop."""
        self._earlier_status: tuple[str, str | None] | None
        self._earlier_status = str(writer.record.get("status")), writer.record.get("reason")
        """The status to put back if a resume is refused before it trains."""
        self._advice: str | None = None

    @property
    def step(self) -> int:
        return self.state.counters.step

    def run(self) -> RunDirectory:
        with (
            event_log(self.writer.path / EVENTS, self.display.say, lambda: self.step) as log,
            interruptible(),
            self._graceful_signals,
            self.display.active(),
        ):
            self.state.log = log
            try:
                reason = self._train_with_oom_retries()
            except KeyboardInterrupt:
                self._end("interrupted")
                raise Interrupted(f"Interrupted. To go on: {self._resume}") from None
            except (InputError, RunError, OSError) as error:
                log.error("failure", error=str(error), exc_info=True)
                if isinstance(error, InputError):
                    self._end(*self._earlier_status or ("failed", str(error)))
                    raise
                self._end("failed", str(error))
                raise RunError(
                    f"at update {self.step}, {error}\nThe traceback is in {self.path / EVENTS}. "
                    f"To go on from the last checkpoint: {self._resume}"
                ) from error
            if reason is None:
                self._end("finished")
            elif reason == INTERRUPTED:
                self._end("interrupted")
                raise Interrupted(f"Interrupted after update {self.step}. To go on: {self._resume}")
            else:
                self._end("stopped", reason)
                self.display.say(
                    f"Stopped after update {self.step}: {reason}\nTo go on: {self._resume}"
                )
        return RunDirectory(self.path, advice=self._advice)

    def _train_with_oom_retries(self) -> str | None:
        """Train, and after an OOM error resume with less memory: that update was left half done."""
        shrinks, since = 0, None
        while True:
            try:
                return self._train(shrinks)
            except _OutOfMemoryError as error:
                self.state.log.warning("out_of_memory", message=f"{error}; trying again with less")
                # A shrink lasts only once it is in a checkpoint.
                shrinks, since = shrinks + 1 if error.saved_step == since else 1, error.saved_step
            self._graceful_signals.close()
            config, log = self.state.config, self.state.log
            config = structure(read(unstructure(config)), trust=trust_of(config).granted)
            self.state = attrs.evolve(self.state, config=config)
            self.state.log = log
            gc.collect()

    def _train(self, shrinks: int) -> str | None:
        """Restore, train and export. Return why the run stopped, or ``None`` if it finished."""
        state, writer = self.state, self.writer
        resuming = rewind(state, writer)
        state.ranks.broadcast((state.directory, state.counters))
        writer.update(status="running", reason=None)
        with Components.start(state) as components:
            self._log_start(resuming, components.run.device)
            checkpointer = Checkpointer(components, writer)
            made_with = provenance.update(state, writer.record)
            checkpointer.resume(provenance.objective(state.config, made_with["files"]))
            if not all(components.shrink("it ran out") for _ in range(shrinks)):
                raise RunError("memory ran out with the trainer as small as it can be")
            loop = Loop(components, checkpointer, self.display)
            # Only now, so that overrides with which the run cannot start are not kept.
            write_text(writer.path / CONFIG, to_yaml(state.config))
            writer.update(name=state.config.name, summary={}, **made_with)
            if self._earlier_status == ("finished", None) and not loop.finished:
                state.log.info("extend", message=_EXTENDING)
            self._earlier_status = None
            reason = self._run_loop(loop)
            if reason is None:
                self._graceful_signals.close()
                self._export_and_evaluate(components, checkpointer)
            return reason

    def _log_start(self, resuming: bool, device: str) -> None:
        verb = f"Resuming from update {self.step}" if resuming else "Training"
        count = self.state.ranks.count
        where = device if count == 1 else f"{count} ranks ({device})"
        self.state.log.info("start", message=f"{verb} on {where}, in {self.path}", device=device)

    def _run_loop(self, loop: Loop) -> str | None:
        # It stays open after a failure, which torchrun answers with a signal to every rank.
        self._graceful_signals.enter_context(interruptible(self._request_stop))
        with self.display.showing(loop.phase):
            try:
                return loop.train()
            except RunError as error:
                if self.state.ranks.count == 1 and _is_out_of_memory(error.__cause__):
                    message = f"at update {self.step}, {error}"
                    raise _OutOfMemoryError(message, loop.checkpointer.saved.step) from error
                raise

    def _request_stop(self) -> None:
        self.state.requests.setdefault("stop", INTERRUPTED)
        with contextlib.suppress(RuntimeError):  # The signal came in the middle of a print.
            self.display.say("Finishing this update. Ctrl-C again gives it up.")

    def _export_and_evaluate(self, components: Components, checkpointer: Checkpointer) -> None:
        state, counters = self.state, self.state.counters
        step = checkpointer.load_best_model()
        doing = "Exporting and evaluating" if state.config.evaluate else "Exporting"
        state.log.info("export", message=f"{doing} the checkpoint of update {step}")
        with (
            progress("Exporting"),
            self.writer.artifacts() as folder,
            rng.fixed(rng.EVALUATION_SEED),
        ):
            components.write("export", folder)
        results, next_command = [], EVALUATE
        if state.config.evaluate:
            results = components.evaluate()
            next_command = components.trainer_attributes.next_command or EVALUATE
        summary = {
            "updates": counters.step,
            "steps": counters.steps_used,
            "seconds": round(counters.seconds, 3),
            "best_step": counters.best_step,
            "best_value": counters.best_value,
            "results": [attrs.asdict(result) for result in results],
            "verdict": verdict(results, step),
            "next_command": next_command,
            "needs_trust": trust_of(state.config).needed,
        }
        self.writer.update(summary=summary)
        self._advice = self._command(next_command)

    def _end(self, status: str, reason: str | None = None) -> None:
        log = self.state.log
        log.info("end", status=status, reason=reason)
        try:
            self.writer.rebuild_hdf5()
        except OSError as error:
            log.warning("hdf5_failed", message=f"metrics.h5 is out of date: {error}")
        peaks = [self.writer.record.get("peak_memory_mb"), peak_memory_mb()]
        peak = max((each for each in peaks if isinstance(each, int)), default=None)
        try:
            self.writer.update(status=status, reason=reason, peak_memory_mb=peak)
        except OSError as error:
            log.warning("record_failed", message=f"run.json is out of date: {error}")

    @property
    def _resume(self) -> str:
        alone = self.state.ranks.count == 1
        launcher = "rlkernel" if alone else "torchrun [as before] -m rlkernel"
        return self._command(f"{launcher} resume {{directory}}")

    def _command(self, template: str) -> str:
        return command(template, self.path, trust=trust_of(self.state.config).needed)


def _is_out_of_memory(cause: BaseException | None) -> bool:
    """Detect an OOM error. torch has a class for it on CUDA, but only a message on CPU and MPS."""
    said = re.search(r"out of memory|allocate memory|not enough memory", str(cause), re.IGNORECASE)
    return isinstance(cause, MemoryError) or (isinstance(cause, RuntimeError) and bool(said))
