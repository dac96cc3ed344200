"""The training loop that every trainer shares. All ranks go through it in step."""

import collections
import statistics
import time

from rlkernel.console.display import Display, Phase
from rlkernel.contract.run import Request
from rlkernel.engine.checkpointer import Checkpointer
from rlkernel.engine.lifecycle import Components
from rlkernel.engine.schedule import Schedule, checkpoint_due
from rlkernel.errors import RunError

_SHOWN = {"rewards/total": "reward", "losses/total": "loss"}
_RECENT_UPDATES = 10


class Loop:
    def __init__(
        self, components: Components, checkpointer: Checkpointer, display: Display
    ) -> None:
        self.components, self.checkpointer, self.display = components, checkpointer, display
        self.state, self.counters = components.state, components.state.counters
        self.schedule = Schedule(self.state.config.stop, components.trainer_attributes.length)
        self.clock_origin = time.monotonic() - self.counters.seconds
        self.phase = Phase("starting", total=1, done=self.completion, always_shown=True)
        self.recent = {name: collections.deque[float](maxlen=_RECENT_UPDATES) for name in _SHOWN}

    def train(self) -> str | None:
        """Train to the end and return ``None``, or stop early and return the reason."""
        config, counters, checkpointer = self.state.config, self.counters, self.checkpointer
        if counters.best_value is None or (
            self.finished and counters.validated_step != counters.step
        ):
            self.validate()
            checkpointer.save()
        stop, first = None, counters.step + 1
        while not self.finished and (stop := self.requested("stop")) is None:
            self.update()
            self.observe()
            if (reason := self.requested("shrink")) is not None:
                self.components.shrink(reason)
            if self.schedule.validation_due(config.validate, counters):
                self.validate()
            if (
                self.requested("checkpoint") is not None
                or counters.best_step == counters.step
                or checkpoint_due(config.checkpoint, checkpointer.saved, counters)
            ):
                checkpointer.save()
            self.show_progress(at_once=self.finished or counters.step == first)
        if checkpointer.saved.step != counters.step:
            checkpointer.save()
        return stop

    @property
    def completion(self) -> float:
        return self.schedule.completion(self.counters)

    @property
    def finished(self) -> bool:
        return self.completion >= 1

    def requested(self, action: Request) -> str | None:
        """Return the reason if a component on any rank has requested ``action``."""
        reasons = self.state.ranks.gather(self.state.requests.pop(action, None))
        return next((reason for reason in reasons if reason is not None), None)

    def update(self) -> None:
        run, counters = self.components.run, self.counters
        self.state.progress = self.schedule.progress(counters)
        counters.step += 1
        start = time.monotonic()
        used = self.components.call_trainer("update")
        if not hasattr(used, "__index__"):
            raise RunError(f"{run.config.trainer} must return the steps used from update")
        now = time.monotonic()
        steps, clocks = zip(*run.gather((int(used), now - self.clock_origin)), strict=True)
        counters.steps_used, counters.seconds = counters.steps_used + sum(steps), clocks[0]
        run.record("steps", counters.steps_used)
        run.record("time/seconds", counters.seconds)
        run.record("time/update_seconds", now - start)

    def observe(self) -> None:
        """Collect the update's metrics, write them, and let the components see them."""
        self.components.collect_metrics()
        means = self.state.commit_metrics()
        for name in means.keys() & self.recent.keys():
            self.recent[name].append(means[name])
        self.components.on_step()
        self.state.commit_metrics()

    def validate(self) -> None:
        counters = self.counters
        score, counters.validated_step = self.components.validate(), counters.step
        metrics = self.state.commit_metrics()
        has_rival = counters.best_step or self.components.trainer_attributes.untrained_may_win
        if counters.best_value is None or not has_rival or score >= counters.best_value:
            counters.best_step, counters.best_value = counters.step, score
        self.state.log.info("validation", score=score, best_step=counters.best_step)
        self.state.notes["validation"] = f"validation {score:.4g}"
        if self.state.on_validation:
            self.state.on_validation(self.components.run, metrics)

    def show_progress(self, *, at_once: bool) -> None:
        recent = {_SHOWN[name]: values for name, values in self.recent.items() if values}
        notes = {key: f"{key} {statistics.fmean(values):.4g}" for key, values in recent.items()}
        self.phase.description, self.phase.done = f"update {self.counters.step}", self.completion
        self.phase.note = ", ".join((notes | self.state.notes).values())
        if at_once:
            self.display.print_line(self.phase)
