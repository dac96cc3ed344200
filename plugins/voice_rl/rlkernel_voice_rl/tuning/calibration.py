"""The last step of a style: corrections that bring what is heard onto the targets.

RL stops near a target and not on it, since the KL penalty holds it back, its last steps are noisy,
and its rewards only approximate what is heard. So the tuned voice speaks some sentences, and a few
numbers in each stage are solved for. No test sentence is among them.
"""

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence

import attrs
import numpy as np

import rlkernel
from rlkernel_voice_rl.arrays import Array
from rlkernel_voice_rl.audio import alignment
from rlkernel_voice_rl.metrics import pitch
from rlkernel_voice_rl.rewards.pauses import Pauses
from rlkernel_voice_rl.rewards.pitch import Pitch
from rlkernel_voice_rl.rewards.speaking_rate import SpeakingRate
from rlkernel_voice_rl.rl.actor import Shift
from rlkernel_voice_rl.splits import spread
from rlkernel_voice_rl.tuning import targets
from rlkernel_voice_rl.tuning.stages import Shifts, Stages, added
from rlkernel_voice_rl.voices.piper import pauses
from rlkernel_voice_rl.voices.voice import Take

_LEAST_TAKES, _OVERHANG_ERROR = 4, 0.012  # A standard error, in seconds.
_TIMING_ROUNDS = 6

_PITCH_SENTENCES, _PROBE_SENTENCES = 48, 10
_PITCH_ROUNDS = 3
_LEVEL_PROBE = 0.4  # As a share of the shift that RL learnt.
_RANGE_PROBE = 0.3  # As a share of each frame's distance from its sentence's median pitch.
_MAX_PROBES = 2  # The most that a round may move, beyond which the response is not linear.
_SHORT_STEP = 0.5  # In probes. A longer one for a small error means that a probe was misread.
_LEAST_RESPONSE = 0.1  # In semitones.
_MAX_DEVIATION = 6  # In semitones. A frame further from the median is likely the tracker's error.
_RIDGE = 0.1


@attrs.frozen(eq=False)
class Calibration:
    stages: Stages
    texts: Sequence[str]
    heard: Callable[[Array], Array]
    """Applies what the exported voice has after its decoder."""

    def corrections(self) -> dict[str, Shift]:
        """Return what to add to each stage's shift. A voice that has learnt nothing gets none."""
        learnt, stages = self.stages.shifts(), self.stages
        if not learnt or "pace" not in stages.voice.stage_sizes:
            return {}
        rewards = [term.instance for term in stages.run.config.rewards.values()]
        found = self._timing(rewards, learnt)
        for reward in rewards:
            if isinstance(reward, Pitch) and "sound" in learnt:
                return found | self._pitch(reward, added(learnt, found))
        return found

    def _timing(self, rewards: Sequence[object], learnt: Shifts) -> dict[str, Shift]:
        """Give each pause one length, listen to the silence that it makes, and set the pace."""
        asked = {k: v for r in rewards if isinstance(r, Pauses) for k, v in r.targets.items()}
        found: dict[str, Shift] = {}
        if "pauses" in learnt:
            found["pauses"] = pauses.steadying(learnt["pauses"], asked)
            found = added(found, self._pauses(added(learnt, found), asked))
            speak = functools.cache(
                functools.partial(self.stages.speak, shifts=added(learnt, found))
            )
            spans = {
                kind: seconds - self._overhang(map(speak, self._with_mark(kind)), kind)
                for kind, seconds in asked.items()
            }
            found = added(found, self._pauses(added(learnt, found), spans))
        for reward in rewards:
            if isinstance(reward, SpeakingRate):
                return found | self._pace(added(learnt, found), reward.words_per_minute)
        return found

    def _pauses(self, shifts: Shifts, spans: Mapping[str, float]) -> dict[str, Shift]:
        """Make the tokens at each mark last as nearly ``spans`` seconds as whole frames can."""
        stages, changes = self.stages, dict.fromkeys(spans, 0.0)
        unit = pauses.TOKENS * stages.voice.hop / stages.voice.sample_rate
        for kind, seconds in spans.items():
            wanted, texts = unit * max(1, round(seconds / unit)), self._with_mark(kind)
            for _ in range(_TIMING_ROUNDS):
                tried = added(shifts, {"pauses": pauses.lengthening(changes)})
                if now := _span((stages.time(text, tried) for text in texts), kind):
                    changes[kind] += np.log(wanted / now)
        return {"pauses": pauses.lengthening(changes)}

    def _pace(self, shifts: Shifts, wanted: float) -> dict[str, Shift]:
        stages, texts = self.stages, self.stages.for_pace(self.texts)
        one, change = Shift(np.ones((1, 1)), np.zeros(1)), 0.0
        for _ in range(_TIMING_ROUNDS):
            tried = added(shifts, {"pace": one * change})
            clips = [stages.time(text, tried).audio for text in texts]
            reading = targets.Reading(texts, clips, stages.voice.sample_rate)
            change += np.log(targets.pace(reading).value / wanted)
        return {"pace": one * change}

    def _with_mark(self, kind: str) -> list[str]:
        return self.stages.with_mark(self.texts, kind)

    def _overhang(self, takes: Iterable[Take], kind: str) -> float:
        """Return by how much the silence at a mark outlasts its tokens, as the words fade.

        Each take must be synthesised, so this stops as soon as the mean is known well enough.
        """
        rate, found = self.stages.voice.sample_rate, list[float]()
        for take in takes:
            if span := _span([take], kind):
                reading = targets.Reading([], [take.audio], rate, [take.phonemes or ()])
                found.append(targets.pause(kind, reading).value - span)
            if len(found) >= _LEAST_TAKES and np.std(found) / len(found) ** 0.5 < _OVERHANG_ERROR:
                break
        return float(np.mean(found or 0))

    def _pitch(self, reward: Pitch, shifts: Shifts) -> dict[str, Shift]:
        """Take Newton steps along two shifts, one for the level and one for the range."""
        stages, texts = self.stages, spread([*self.texts], _PITCH_SENTENCES)
        rate, few = stages.voice.sample_rate, slice(_PROBE_SENTENCES)

        def read(change: Shift, part: slice = slice(None)) -> targets.Reading:
            tried = added(shifts, {"sound": change})
            chosen = rlkernel.track(texts[part], "Calibrating the pitch")
            clips = [self.heard(stages.speak(text, tried).audio) for text in chosen]
            return targets.Reading(texts[part], clips, rate)

        correction = shifts["sound"] * 0
        reading = read(correction)
        before = targets.Reading(texts[few], reading.clips[few], rate)
        states = [stages.sound_line(text, shifts).choice.states for text in texts]
        level = _main_direction(shifts["sound"], np.concatenate(states)) * _LEVEL_PROBE
        moved = targets.pitch_change(read(level, few), before)
        if not abs(moved[0]) > _LEAST_RESPONSE:
            return {}
        contour = _contour_model(states, reading, stages.voice.hop)
        push = level.bias * (_RANGE_PROBE / moved[0])
        span = Shift(np.outer(push, contour.weight), push * contour.bias)
        jacobian = np.column_stack([moved, targets.pitch_change(read(span, few), before)])
        jacobian[1] -= 1  # The range's changes are ratios.

        original = targets.Reading(texts, [*map(stages.original, texts)], rate)
        now, steps = targets.pitch_change(reading, original), np.zeros(2)
        jacobian[1] *= now[1]
        for _ in range(_PITCH_ROUNDS):
            if steps.any():  # Broyden's update: the probes were of few sentences, and are noisy.
                last, now = now, targets.pitch_change(read(correction), original)
                jacobian += np.outer(now - last - jacobian @ steps, steps) / (steps @ steps)
            error = [reward.semitones, reward.range] - now
            if not np.isfinite([error, *jacobian]).all():
                break
            steps = np.linalg.lstsq(jacobian, error)[0]
            steps /= max(1, abs(steps).max() / _MAX_PROBES)
            correction += level * steps[0] + span * steps[1]
            message = f"The pitch is at {now[0]:+.2f} semitones, and {now[1]:.2f} of the range"
            stages.run.log.info("calibration", message=f"{message}; correcting it")
            is_near = (abs(error) < [2 * targets.SEMITONES, 2 * targets.RANGE]).all()
            if is_near and abs(steps).max() < _SHORT_STEP:
                break  # So short a step needs no check.
        return {"sound": correction}


def _span(takes: Iterable[Take], kind: str) -> float:
    """Return the mean length of the tokens of one kind of pause, or 0 if there is none."""
    spans = [each for take in takes for each in alignment.pauses(take.phonemes or (), kind)]
    return float(np.diff(spans).mean()) if spans else 0.0


def _main_direction(shift: Shift, states: Array) -> Shift:
    """Return a constant shift along the first principal axis of ``shift``, at its RMS size."""
    moves = shift(states)
    powers, axes = np.linalg.eigh(moves.T @ moves / len(moves))
    return Shift(np.zeros_like(shift.weight), axes[:, -1] * np.sqrt(powers[-1]))


def _contour_model(states: Sequence[Array], reading: targets.Reading, hop: int) -> Shift:
    """Fit each frame's semitones above its sentence's median to its state, by ridge regression."""
    contours = [pitch.semitones(pitch.track(each, reading.rate, hop)) for each in reading.clips]
    heights = np.concatenate([each - pitch.level_and_range(each)[0] for each in contours])
    voiced = abs(heights) < _MAX_DEVIATION
    inputs = np.concatenate(states)[voiced]
    centre = inputs.mean(0)
    covariance = np.cov(inputs.T)
    covariance += _RIDGE * covariance.diagonal().mean() * np.eye(len(centre))
    weight = np.linalg.solve(covariance, (inputs - centre).T @ heights[voiced] / len(inputs))
    return Shift(weight[None], -weight[None] @ centre)
