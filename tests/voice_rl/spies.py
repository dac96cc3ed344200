"""Components of the kind that a third party writes, on the public API alone."""

from pathlib import Path

import attrs
import numpy as np
import torch

import rlkernel
from rlkernel_voice_rl import AudioBatch, Choice, Take


def use(name):
    return f"{__name__}:{name}"


@attrs.frozen
class Treble:
    """The share of each frame's power that lies above 1 kHz."""

    @rlkernel.hookimpl
    def compute_reward(self, batch: AudioBatch):
        power = batch.power()
        return power[..., batch.frequencies > 1000].sum(-1) / (power.sum(-1) + 1e-9)


def gate(audio, floor: float = 0.1):
    """An enhancer: it turns down whatever is quieter than the clip's average."""
    level = np.convolve(audio**2, np.ones(256) / 256)[128:][: len(audio)]
    return audio * np.where(level > level.mean(), 1, floor)


@attrs.frozen
class Crash:
    """Fails in update 3, between two checkpoints, for as long as the file ``crash`` is there."""

    @rlkernel.hookimpl
    def on_step(self, run):
        if run.step == 3 and Path("crash").exists():
            raise RuntimeError("crashed")


@attrs.frozen
class Shrink:
    @rlkernel.hookimpl
    def on_step(self, run):
        run.request("shrink")


@attrs.frozen
class Steep:
    """Finite, but with a gradient that is not."""

    @rlkernel.hookimpl
    def compute_loss(self, batch):
        return (batch.policy.mean - batch.policy.mean.detach()).abs().sum().sqrt()


@attrs.frozen
class Imitate:
    """An algorithm: move towards the best attempt."""

    def make_loss(self, features, actions):
        class Loss(torch.nn.Module):
            def forward(self, rollout):
                best = rollout.actions[rollout.rewards.sum(1).argmax()]
                return -rollout.policy.log_prob(best).mean()

        return Loss()


@attrs.frozen
class Whistle:
    """A voice model: each letter is a tone, and the action is its pitch."""

    sample_rate, hop, language, sizes = 16_000, 800, "en", (1, 1)
    digest, file_name = "1", "whistle.txt"

    def load(self, name, speaker):
        return self

    def prepare(self, text):
        return _Melody(np.array([[ord(each) % 5 - 2] for each in text], np.float32))

    def export(self, shift, file, texts):
        file.write_text(f"{shift.weight.item()} {shift.bias.item()}", "utf-8")

    def speak(self, texts, file=None):
        weight, bias = map(float, file.read_text("utf-8").split()) if file else (0, 0)
        return [line.render(line.states * weight + bias).audio for line in map(self.prepare, texts)]

    def rivals(self, texts):
        return iter(())


@attrs.frozen
class _Melody:
    states: np.ndarray

    @property
    def choice(self):
        return Choice(self.states, np.zeros_like(self.states), np.ones_like(self.states))

    def render(self, actions):
        phase = np.cumsum((900 + 200 * actions).repeat(800)) * 2 * np.pi / 16_000
        audio = np.sin(phase).astype(np.float32)
        return Take(audio, audio, np.arange(len(actions)))
