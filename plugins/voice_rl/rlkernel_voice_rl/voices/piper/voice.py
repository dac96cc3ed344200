"""The ``Voice`` protocol for Piper."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

import attrs
import numpy as np
import onnx

import rlkernel
from rlkernel_voice_rl import onnx_graphs
from rlkernel_voice_rl.arrays import Array
from rlkernel_voice_rl.rl.actor import Shift
from rlkernel_voice_rl.voices.piper import graph as piper_graph
from rlkernel_voice_rl.voices.piper.files import InferenceSettings, PiperFiles, settings_file
from rlkernel_voice_rl.voices.piper.lines import SoundLine, TimingLine
from rlkernel_voice_rl.voices.piper.phonemes import Phonemiser
from rlkernel_voice_rl.voices.piper.split_model import Encoding, SplitModel, frames
from rlkernel_voice_rl.voices.voice import Line


class PiperVoice:
    def __init__(
        self,
        files: PiperFiles,
        speaker: int | None,
        tune: str,
        noise_scale: float | None,
        noise_w: float | None,
    ) -> None:
        self.files, self.speaker, self.tune = files, speaker, tune
        self._exported_noise = noise_scale, noise_w
        self.phonemiser = Phonemiser(files)
        try:
            model = _load(files)
            files.require_fit(*piper_graph.embedding_sizes(model.graph))
            self.split_model = SplitModel(model, speaker)
        except rlkernel.InputError:
            raise
        except Exception as error:  # protobuf's and onnxruntime's errors have no common base.
            cause = rlkernel.printable(error)  # It quotes the model's own names.
            raise rlkernel.InputError(f"{files.model} cannot be tuned: {cause}") from error
        cuts = self.split_model.cuts
        self.sample_rate, self.hop = files.sample_rate, self.split_model.hop
        self.language = files.language
        self.sizes = cuts.features, cuts.channels if tune == "sound" else 1
        self.digest = files.digest()
        self.file_name = f"{files.model.stem}-tuned.onnx"

    def prepare(self, text: str) -> Line:
        kind = SoundLine if self.tune == "sound" else TimingLine
        inference = self.files.inference
        return kind(self.split_model, self.encode(text, inference), inference.length_scale)

    def encode(self, text: str, inference: InferenceSettings) -> Encoding:
        ids = self.phonemiser.whole(text)
        return self.split_model.encode(ids, inference, rlkernel.derive_rng(text))

    def export(self, shift: Shift, file: Path, texts: Sequence[str]) -> None:
        model, settings = _load(self.files), self.files.settings
        apply = piper_graph.shift_sound if self.tune == "sound" else piper_graph.shift_timing
        apply(model.graph, self.split_model.cuts, shift, self.speaker)
        # All speakers share the JSON, and the others must not change.
        if self.speaker is None:
            inference = self._adjusted(texts, *self._exported_noise)
            changed = settings.get("inference", {}) | attrs.asdict(inference)
            settings = settings | {"inference": changed}
        with rlkernel.write_aside(file) as partial:
            partial.write_bytes(model.SerializeToString())
        with rlkernel.write_aside(settings_file(file)) as partial:
            partial.write_text(json.dumps(settings, ensure_ascii=False, indent=2), "utf-8")

    def speak(self, texts: Sequence[str], file: Path | None = None) -> list[Array]:
        files = self.files if file is None else PiperFiles.read(file)
        return self._speak(texts, files, files.inference)

    def references(self, texts: Sequence[str], file: Path | None = None) -> list[Array]:
        """Speak with no latent noise, in the original's sound and with the timing of ``speak``."""
        files = self.files if file is None else PiperFiles.read(file)
        model = self.files if self.tune == "sound" else files
        return self._speak(texts, model, attrs.evolve(files.inference, noise_scale=0))

    def rivals(self, texts: Sequence[str]) -> Iterator[list[Array]]:
        """Speak with half the latent noise, and then with no latent or duration noise."""
        for noises in [(self.files.inference.noise_scale / 2, None), (0, 0)]:
            yield self._speak(texts, self.files, self._adjusted(texts, *noises))

    def _adjusted(
        self, texts: Sequence[str], noise_scale: float | None, noise_w: float | None
    ) -> InferenceSettings:
        """Return the voice's settings with these changed, and a length_scale that keeps pace."""
        own = inference = self.files.inference
        if noise_scale is not None:
            inference = attrs.evolve(inference, noise_scale=noise_scale)
        if noise_w is None or noise_w == own.noise_w:
            return inference
        inference = attrs.evolve(inference, noise_w=noise_w)
        usual, new = (
            np.concatenate([self.encode(text, each).log_durations for text in texts])
            for each in (own, inference)
        )
        total = frames(usual, own.length_scale).sum()
        scales = (own.length_scale * np.geomspace(0.5, 2, 401)).round(3)
        scale = min(scales, key=lambda scale: abs(frames(new, scale).sum() - total))
        return attrs.evolve(inference, length_scale=scale)

    def _speak(
        self, texts: Sequence[str], files: PiperFiles, inference: InferenceSettings
    ) -> list[Array]:
        model = _load(files)
        piper_graph.seed(model.graph)
        session = onnx_graphs.Session(model)
        return [
            np.concatenate(
                [session(self.split_model.inputs(ids, inference))[0].ravel() for ids in sentences]
            )
            for sentences in map(self.phonemiser.sentences, rlkernel.track(texts, "Synthesising"))
        ]


def _load(files: PiperFiles) -> onnx.ModelProto:
    return onnx.load_model_from_string(files.model.read_bytes())
