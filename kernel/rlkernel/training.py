"""One process's turn at a run: restore, train, conclude, and leave a true status behind."""

import contextlib
import hashlib
import json
import shlex
from pathlib import Path

import attrs

from rlkernel import provenance, randomness
from rlkernel.configuration.checks import needs_trust, objective
from rlkernel.configuration.describe import to_yaml
from rlkernel.configuration.schema import Config
from rlkernel.context import Run
from rlkernel.display import Display
from rlkernel.errors import InputError, Interrupted, RunError
from rlkernel.loop import Loop
from rlkernel.session import Session
from rlkernel.signals import interruptible
from rlkernel.store.atomic import write_text
from rlkernel.store.checkpoints import Checkpoints
from rlkernel.store.directory import CHECKPOINTS, CONFIG, EVENTS
from rlkernel.store.events import event_log
from rlkernel.store.writer import RunWriter


def command(template: str, directory: Path, *, trust: bool) -> str:
    """A command about a run, ready to paste."""
    return template.replace("{directory}", shlex.quote(str(directory))) + " --trust" * trust


class Training:
    def __init__(
        self, config: Config, device: str, writer: RunWriter, shown: Path, display: Display
    ) -> None:
        self.writer, self.shown, self.display = writer, shown, display
        self.run = Run(config, writer.path, device, journal=writer.journal)
        self.checkpoints = Checkpoints(writer.path / CHECKPOINTS)
        self.signalled = False

    def carry_out(self) -> None:
        run, events = self.run, self.writer.path / EVENTS
        resume = command("rlkernel resume {directory}", self.shown, trust=needs_trust(run.config))
        with event_log(events, self.display.say, lambda: run.step) as run.log, interruptible():
            try:
                reason = self.train()
            except KeyboardInterrupt:
                self.end("interrupted")
                raise Interrupted(f"Interrupted. To go on: {resume}") from None
            except (InputError, RunError, OSError) as error:
                run.log.error("failure", error=str(error), exc_info=True)
                self.end("failed", str(error))
                if isinstance(error, InputError):
                    raise
                raise RunError(
                    f"at update {run.step}, {error}\nThe traceback is in {self.shown / EVENTS}. "
                    f"To go on from the last checkpoint: {resume}"
                ) from error
            if reason is None:
                self.end("finished")
            elif self.signalled:
                self.end("interrupted")
                raise Interrupted(f"Interrupted after update {run.step}. To go on: {resume}")
            else:
                self.end("stopped", reason)
                self.display.say(f"Stopped after update {run.step}: {reason}\nTo go on: {resume}")

    def train(self) -> str | None:
        run, writer = self.run, self.writer
        restored = self.rewind()
        extending = writer.record["status"] == "finished"
        writer.update(status="running", reason=None)
        verb = f"Resuming from update {run.step}" if restored else "Training"
        run.log.info("start", message=f"{verb} on {run.device}, in {self.shown}", device=run.device)
        with Session.start(run) as session:
            self.note_versions()
            if restored:
                session.restore(self.checkpoints.folder(run.step))
                randomness.restore(run._state.generators)
                run._tallies.clear()  # What on_start recorded is in the journal already.
            loop = Loop(session, writer, self.checkpoints, self.display)
            # Only now, so that overrides with which the run cannot start are not kept.
            write_text(writer.path / CONFIG, to_yaml(run.config))
            writer.update(name=run.config.name, summary={})
            if extending and not loop.finished:
                message = (
                    "Extending a finished run: progress falls back, so a decayed rate rises again"
                )
                run.log.info("extend", message=message)
            completion = loop.schedule.completion(run._state)
            with interruptible(self.wind_down), self.display.training(completion):
                reason = loop.train()
                if loop.saved.step != run.step:
                    loop.checkpoint()
            if reason is None:
                self.conclude(session)
            return reason

    def wind_down(self) -> None:
        self.signalled = True
        self.run.request("stop", "interrupted")
        with contextlib.suppress(RuntimeError):  # The signal came in the middle of a print.
            self.display.say("Finishing this update. Ctrl-C again gives it up.")

    def rewind(self) -> bool:
        """Go back to the newest whole checkpoint, if there is one, so that no step comes twice."""

        def pass_over(step: int, problem: str) -> None:
            self.run.log.warning("damaged_checkpoint", message=f"{problem}; going further back")
            self.checkpoints.set_aside(step)

        restored = self.checkpoints.newest(pass_over)
        state = self.run._state = restored or self.run._state
        self.writer.journal.cut(state.journal_length)
        terms = json.dumps(objective(self.run.config), sort_keys=True)
        digest = hashlib.sha256(terms.encode()).hexdigest()
        if restored and state.objective != digest:
            message = "The rewards or losses have changed, so the best checkpoint is chosen anew"
            self.run.log.info("new_objective", message=message)
            state.best_value = None
        state.objective = digest
        return restored is not None

    def note_versions(self) -> None:
        before, now = self.writer.record.get("versions", {}), provenance.versions()
        changed = [f"{k} {before[k]} is now {v}" for k, v in now.items() if before.get(k, v) != v]
        if changed:
            self.run.log.warning("versions_changed", message=", ".join(changed))
        self.writer.update(versions=before | now)

    def conclude(self, session: Session) -> None:
        """Export and evaluate the best checkpoint."""
        run, state = self.run, self.run._state
        chosen = state.best_step
        if chosen != state.step:
            try:
                self.checkpoints.read(chosen)
            except InputError as error:
                run.log.warning("damaged_checkpoint", message=f"{error}; using the last one")
                chosen = state.step
            else:
                session.load_model(self.checkpoints.folder(chosen))
        run.log.info(
            "export", message=f"Exporting and evaluating the checkpoint of update {chosen}"
        )
        with self.writer.artifacts() as folder, randomness.fixed(randomness.EVALUATION_SEED):
            session.ask("export", folder)
        summary = {
            "updates": state.step,
            "steps": state.steps_used,
            "seconds": round(state.seconds, 3),
            "best_step": state.best_step,
            "best_value": state.best_value,
            "results": [attrs.asdict(result) for result in session.evaluate()],
            "next_command": getattr(
                session.trainer, "next_command", "rlkernel evaluate {directory}"
            ),
            "needs_trust": needs_trust(run.config),
        }
        self.writer.update(summary=summary)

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
