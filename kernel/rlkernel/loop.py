"""The loop that every kind of training shares. All ranks go through it in step."""

import time

from rlkernel.context import Request
from rlkernel.display import Display
from rlkernel.errors import RunError
from rlkernel.keeper import Keeper
from rlkernel.schedule import Schedule, checkpoint_due
from rlkernel.session import Session


class Loop:
    def __init__(self, session: Session, keeper: Keeper, display: Display) -> None:
        self.session, self.keeper, self.display = session, keeper, display
        self.run, self.state = session.run, session.run._state
        self.schedule = Schedule(self.run.config.stop, getattr(session.trainer, "length", None))
        self.epoch = time.monotonic() - self.state.seconds

    def train(self) -> str | None:
        """Train to the end and return ``None``, or stop early and return the reason."""
        run, state, keeper = self.run, self.state, self.keeper
        if state.best_value is None or (self.finished and state.validated_step != state.step):
            self.validate()
            keeper.checkpoint()
        stop = None
        while not self.finished and (stop := self.requested("stop")) is None:
            self.update()
            self.session.observe()
            if (reason := self.requested("shrink")) is not None:
                self.session.shrink(reason)
            if self.finished or state.step % run.config.validate.every_updates == 0:
                self.validate()
            if (
                self.requested("checkpoint") is not None
                or state.best_step == state.step
                or checkpoint_due(run.config.checkpoint, keeper.saved, state)
            ):
                keeper.checkpoint()
            self.display.advance(self.schedule.completion(state), state.step, run._notes)
        if keeper.saved.step != state.step:
            keeper.checkpoint()
        return stop

    @property
    def finished(self) -> bool:
        return self.schedule.completion(self.state) >= 1

    def requested(self, action: Request) -> str | None:
        """The reason, if a component on any rank has asked for ``action``."""
        reasons = self.run.gather(self.run._requests.pop(action, None))
        return next((reason for reason in reasons if reason is not None), None)

    def update(self) -> None:
        run, state = self.run, self.state
        run.progress = self.schedule.progress(state)
        state.step += 1
        start = time.monotonic()
        used = self.session.ask("update")
        if not hasattr(used, "__index__"):
            raise RunError(f"{run.config.trainer} must return the steps used from update")
        now = time.monotonic()
        steps, clocks = zip(*run.gather((int(used), now - self.epoch)), strict=True)
        state.steps_used, state.seconds = state.steps_used + sum(steps), clocks[0]
        run.record("steps", state.steps_used)
        run.record("time/seconds", state.seconds)
        run.record("time/update_seconds", now - start)

    def validate(self) -> None:
        run, state = self.run, self.state
        value, state.validated_step = self.session.validate(), state.step
        run._commit()
        if state.best_value is None or value >= state.best_value:
            state.best_step, state.best_value = state.step, value
        run.log.info("validation", score=value, best_step=state.best_step)
        run.show("validation", f"validation {value:.4g}")
