"""A Piper voice, as the trainer sees it."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

import attrs
import numpy as np
import onnx

import rlkernel
from rlkernel_voice_rl import graphs
from rlkernel_voice_rl.arrays import Array, generator_of
from rlkernel_voice_rl.rl.actor import Shift
from rlkernel_voice_rl.voices import piper_graph
from rlkernel_voice_rl.voices.options import Piper
from rlkernel_voice_rl.voices.phonemes import Phonemiser
from rlkernel_voice_rl.voices.piper_files import Knobs, PiperFiles, settings_file
from rlkernel_voice_rl.voices.piper_lines import SoundLine, TimingLine
from rlkernel_voice_rl.voices.piper_parts import Encoding, Halves, frames
from rlkernel_voice_rl.voices.voice import Line


class PiperVoice:
    def __init__(self, options: Piper, files: PiperFiles, speaker: int | None) -> None:
        self.options, self.files, self.speaker = options, files, speaker
        self.phonemiser = Phonemiser(files)
        try:
            model = _load(files)
            files.require_fit(*piper_graph.embedding_sizes(model.graph))
            self.halves = Halves(model, speaker)
        except rlkernel.InputError:
            raise
        except Exception as error:  # protobuf's and onnxruntime's errors have no common base.
            cause = rlkernel.printable(error)  # It quotes the model's own names.
            raise rlkernel.InputError(f"{files.model} cannot be tuned: {cause}") from error
        cuts = self.halves.cuts
        self.sample_rate, self.hop = files.sample_rate, self.halves.hop
        self.language = files.language
        self.sizes = cuts.features, cuts.channels if options.tune == "sound" else 1
        self.digest = files.digest()
        self.file_name = f"{files.model.stem}-tuned.onnx"

    def prepare(self, text: str) -> Line:
        kind = SoundLine if self.options.tune == "sound" else TimingLine
        knobs = self.files.knobs
        return kind(self.halves, self.encode(text, knobs), knobs.length_scale)

    def encode(self, text: str, knobs: Knobs) -> Encoding:
        return self.halves.encode(self.phonemiser.whole(text), knobs, generator_of(text))

    def export(self, shift: Shift, file: Path, texts: Sequence[str]) -> None:
        model, settings = _load(self.files), self.files.settings
        apply = (
            piper_graph.shift_sound if self.options.tune == "sound" else piper_graph.shift_timing
        )
        apply(model.graph, self.halves.cuts, shift, self.speaker)
        # All speakers share the JSON, and the others must not change.
        if self.speaker is None:
            knobs = self._turned(texts, self.options.noise_scale, self.options.noise_w)
            inference = settings.get("inference", {}) | attrs.asdict(knobs)
            settings = settings | {"inference": inference}
        with rlkernel.write_aside(file) as partial:
            partial.write_bytes(model.SerializeToString())
        with rlkernel.write_aside(settings_file(file)) as partial:
            partial.write_text(json.dumps(settings, ensure_ascii=False, indent=2), "utf-8")

    def speak(self, texts: Sequence[str], file: Path | None = None) -> list[Array]:
        files = self.files if file is None else PiperFiles.read(file)
        return self._speak(texts, files, files.knobs)

    def rivals(self, texts: Sequence[str]) -> Iterator[list[Array]]:
        """With half the noise in the sound, and with none in either the sound or the timing."""
        for noises in [(self.files.knobs.noise_scale / 2, None), (0, 0)]:
            yield self._speak(texts, self.files, self._turned(texts, *noises))

    def _turned(
        self, texts: Sequence[str], noise_scale: float | None, noise_w: float | None
    ) -> Knobs:
        """The voice's knobs with these changed, and a length_scale that keeps its pace."""
        own = knobs = self.files.knobs
        if noise_scale is not None:
            knobs = attrs.evolve(knobs, noise_scale=noise_scale)
        if noise_w is None or noise_w == own.noise_w:
            return knobs
        knobs = attrs.evolve(knobs, noise_w=noise_w)
        usual, new = (
            np.concatenate([self.encode(text, each).log_durations for text in texts])
            for each in (own, knobs)
        )
        total = frames(usual, own.length_scale).sum()
        scales = (own.length_scale * np.geomspace(0.5, 2, 401)).round(3)
        scale = min(scales, key=lambda scale: abs(frames(new, scale).sum() - total))
        return attrs.evolve(knobs, length_scale=scale)

    def _speak(self, texts: Sequence[str], files: PiperFiles, knobs: Knobs) -> list[Array]:
        model = _load(files)
        piper_graph.seed(model.graph)
        session = graphs.Session(model)
        return [
            np.concatenate(
                [session(self.halves.inputs(ids, knobs))[0].ravel() for ids in sentences]
            )
            for sentences in map(self.phonemiser.sentences, texts)
        ]


def _load(files: PiperFiles) -> onnx.ModelProto:
    return onnx.load_model_from_string(files.model.read_bytes())
