"""Whether RL makes speech at twice the pace easier to understand than Piper's own settings do.

The reward is voice/noise's, in little noise, and its reference is the normal-speed rendering,
time-warped token by token. The test is in quiet.
"""

import functools
import json
import shutil

import attrs
import numpy as np
import timed

from rlkernel_voice_rl.voices.piper.files import PiperFiles, settings_file
from rlkernel_voice_rl.voices.piper.lines import SoundLine
from rlkernel_voice_rl.voices.piper.split_model import frames
from rlkernel_voice_rl.voices.piper.voice import PiperVoice

LENGTH_SCALE = 0.38


@attrs.frozen(eq=False)
class WarpedLine(SoundLine):
    @functools.cached_property
    def reference(self):
        model = self.renderer.split_model
        hop = model.hop
        slow, fast = (frames(self.encoding.log_durations, scale) for scale in (1, LENGTH_SCALE))
        normal = np.pad(model.decode(self.encoding.mean.repeat(slow, axis=0)), hop)
        centres = np.interp(
            np.arange(fast.sum()) + 0.5, np.r_[0, fast.cumsum()], np.r_[0, slow.cumsum()]
        )
        warped, taper = np.zeros((fast.sum() + 1) * hop, np.float32), np.hanning(2 * hop)
        for frame, start in enumerate((centres * hop).astype(int)):
            warped[frame * hop : (frame + 2) * hop] += taper * normal[start : start + 2 * hop]
        return warped[hop // 2 : -hop // 2]


class FastVoice(PiperVoice):
    def prepare(self, text):
        return WarpedLine(self.renderer, self.encode(text, self.files.inference))


@attrs.frozen
class Fast:
    def load(self, name, speaker):
        return FastVoice(PiperFiles.find(name), None, "sound", noise_scale=0.333, noise_w=None)


def main():
    arguments = timed.arguments(__doc__)
    original, voice = PiperFiles.find("en_US-ljspeech-medium"), arguments.out / "fast.onnx"
    arguments.out.mkdir(parents=True)
    shutil.copy(original.model, voice)
    original.settings["inference"] |= {"length_scale": LENGTH_SCALE, "noise_w": 0}
    settings_file(voice).write_text(json.dumps(original.settings), "utf-8")
    overrides = [
        f"trainer.voice={voice}",
        "trainer.model=null",
        "trainer.model.use=fast:Fast",
        "trainer.test_snr=60",
        "stop.updates=300",
        "rewards.intelligibility.snr=[5,20]",
        *arguments.overrides,
    ]
    timed.run("voice/noise", overrides, arguments.out / "run")


if __name__ == "__main__":
    main()
