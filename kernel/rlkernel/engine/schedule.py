"""When a run ends, how far along it is, and when validation or a checkpoint is due."""

import math

import attrs

from rlkernel.contract.config import Checkpoint, Stop, Validate
from rlkernel.errors import InputError
from rlkernel.store.checkpoints import TrainingState


@attrs.frozen
class Schedule:
    stop: Stop
    length: int | None
    """The trainer's own number of updates."""

    def __attrs_post_init__(self) -> None:
        if self.length is None and self.stop == Stop():
            raise InputError("stop: the run would never end; set stop.updates, .steps or .minutes")

    def progress(self, state: TrainingState) -> float:
        """Return progress from 0 to 1, for schedules. Time counts only as the sole limit."""
        return min(1.0, max(self._counted(state) or self._timed(state)))

    def completion(self, state: TrainingState) -> float:
        """Return the fraction used of the nearest limit. The run ends at 1."""
        return min(1.0, max(self._counted(state) + self._timed(state)))

    def validation_due(self, every: Validate, state: TrainingState) -> bool:
        completion = self.completion(state)
        if completion >= 1 or state.step % every.every_updates == 0:
            return True
        # A limit in steps or minutes gives no number of updates, so estimate it from the pace.
        updates = round(state.step / completion) if completion else math.inf
        since = state.step - (state.validated_step or 0)
        is_short = updates < 2 * every.every_updates
        return is_short and since >= 2 and since * every.in_short_runs >= updates

    def _counted(self, state: TrainingState) -> list[float]:
        limits = [
            (state.step, self.stop.updates),
            (state.step, self.length),
            (state.steps_used, self.stop.steps),
        ]
        return [used / limit if limit else 1.0 for used, limit in limits if limit is not None]

    def _timed(self, state: TrainingState) -> list[float]:
        return [state.seconds / (60 * self.stop.minutes)] if self.stop.minutes else []


def checkpoint_due(every: Checkpoint, saved: TrainingState, now: TrainingState) -> bool:
    counts = [
        (every.every_updates, saved.step, now.step),
        (every.every_steps, saved.steps_used, now.steps_used),
    ]
    crossed = any(period and new // period > old // period for period, old, new in counts)
    return crossed or now.seconds - saved.seconds >= 60 * every.every_minutes
