"""The loop that every kind of training shares."""

import contextlib
import math
import time

import attrs

from rlkernel import randomness
from rlkernel.display import Display
from rlkernel.errors import InputError, RunError
from rlkernel.schedule import Schedule, checkpoint_due
from rlkernel.session import Session
from rlkernel.store.checkpoints import Checkpoints, State
from rlkernel.store.writer import RunWriter


class Loop:
    def __init__(
        self, session: Session, writer: RunWriter, checkpoints: Checkpoints, display: Display
    ) -> None:
        self.session, self.writer = session, writer
        self.checkpoints, self.display = checkpoints, display
        self.run, self.state = session.run, session.run._state
        self.schedule = Schedule(self.run.config.stop, getattr(session.trainer, "length", None))
        self.saved: State = attrs.evolve(self.state)
        self.collectors = session.implementing("collect_metrics")
        self.watchers = session.implementing("on_step")
        self.complained: set[str] = set()
        self.epoch = time.monotonic() - self.state.seconds

    def train(self) -> str | None:
        """Train to the end and return ``None``, or stop early and return the reason."""
        run, state, requests = self.run, self.state, self.run._requests
        if state.best_value is None or (self.finished and state.validated_step != state.step):
            self.validate()
            self.checkpoint()
        while not self.finished:
            if "stop" in requests:
                return requests["stop"]
            self.update()
            self.collect_metrics()
            for component in self.watchers.values():
                component.call("on_step", run=run)
            if "shrink" in requests:
                self.shrink(requests.pop("shrink"))
            if self.finished or state.step % run.config.validate.every_updates == 0:
                self.validate()
            if (
                requests.pop("checkpoint", None) is not None
                or self.finished
                or state.best_step == state.step
                or checkpoint_due(run.config.checkpoint, self.saved, state)
            ):
                self.checkpoint()
            self.display.advance(self.schedule.completion(state), state.step, run._notes)
        return None

    @property
    def finished(self) -> bool:
        return self.schedule.completion(self.state) >= 1

    def update(self) -> None:
        run, state = self.run, self.state
        run.progress = self.schedule.progress(state)
        state.step += 1
        start = time.monotonic()
        used = self.session.ask("update")
        if not hasattr(used, "__index__"):
            raise RunError(f"{run.config.trainer} must return the steps used from update")
        state.steps_used += int(used)
        now = time.monotonic()
        state.seconds = now - self.epoch
        run.record("steps", state.steps_used)
        run.record("time/seconds", state.seconds)
        run.record("time/update_seconds", now - start)

    def collect_metrics(self) -> None:
        for path, component in self.collectors.items():
            try:
                with component.blamed("collect_metrics"):
                    for name, value in (
                        component.call("collect_metrics", run=self.run) or {}
                    ).items():
                        self.run.record(name, value)
            except (InputError, RunError) as error:
                if path not in self.complained:
                    self.complained.add(path)
                    self.run.log.warning("metrics_failed", message=f"{error}; the run goes on")
        self.run._commit()

    def shrink(self, reason: str) -> None:
        because = f": {reason}" if reason else ""
        if self.session.ask("shrink"):
            self.run.log.warning("shrink", message=f"the trainer now uses less memory{because}")
        else:
            self.run.log.warning("cannot_shrink", message=f"the trainer cannot shrink{because}")

    def validate(self) -> None:
        run, state = self.run, self.state
        with randomness.fixed(randomness.VALIDATION_SEED), run._recording_under("validation/"):
            value = float(self.session.ask("validate"))
            if not math.isfinite(value):
                raise RunError(f"{run.config.trainer} gave the validation score {value}")
            run.record("score", value)
        run._commit()
        state.validated_step = state.step
        if state.best_value is None or value >= state.best_value:
            state.best_step, state.best_value = state.step, value
        run.log.info("validation", score=value, best_step=state.best_step)
        run.show("validation", f"validation {value:.4g}")

    def checkpoint(self) -> None:
        state = self.state
        self.run._commit()
        state.journal_length = self.writer.journal.flush(sync=True)
        state.generators = randomness.capture()
        if self.checkpoints.folder(state.step).exists():
            self.checkpoints.amend(state)
        else:
            # Saving must not draw from the generators, or its timing would change the run.
            with self.checkpoints.write(state) as folder, randomness.fixed(state.step):
                self.session.save(folder)
        self.saved = attrs.evolve(state)
        self.checkpoints.prune(self.run.config.checkpoint.keep, state.best_step)
        self.run.log.info("checkpoint")
        with contextlib.suppress(OSError):  # The journal has it all, and the end tries again.
            self.writer.rebuild_hdf5(if_due=True)
