"""The ``Voice`` protocol for Piper."""

import copy
import functools
import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs
import numpy as np
import onnx

import rlkernel
from rlkernel_voice_rl import onnx_graphs
from rlkernel_voice_rl.arrays import Array
from rlkernel_voice_rl.audio.alignment import Phoneme
from rlkernel_voice_rl.rl.actor import Shift
from rlkernel_voice_rl.voices.piper import colour, pauses
from rlkernel_voice_rl.voices.piper import graph as piper_graph
from rlkernel_voice_rl.voices.piper.files import InferenceSettings, PiperFiles, settings_file
from rlkernel_voice_rl.voices.piper.lines import Renderer, SoundLine, TimingLine
from rlkernel_voice_rl.voices.piper.phonemes import Phonemiser
from rlkernel_voice_rl.voices.piper.rewriting import Rewriting
from rlkernel_voice_rl.voices.piper.split_model import Encoding, SplitModel, frames
from rlkernel_voice_rl.voices.piper.titles import Titles
from rlkernel_voice_rl.voices.voice import Knobs, Line, PhonemeRules, Voice

_PROBE = "a, a; a."


@attrs.frozen(eq=False)
class _Sentence:
    """What a voice's graph made of one sentence."""

    ids: Array
    durations: Array
    audio: Array = attrs.Factory(lambda: np.empty(0, np.float32))


class PiperVoice(Voice):
    def __init__(
        self,
        files: PiperFiles,
        speaker: int | None,
        tune: str,
        noise_scale: float | None,
        noise_w: float | None,
    ) -> None:
        self.files, self.speaker = files, speaker
        self.source_files = [files.model, settings_file(files.model)]
        self._exported_noise = noise_scale, noise_w
        self._length_scale = functools.cache(self._fit_length_scale)
        self.phonemiser = Phonemiser(files)
        self.raw_phonemes = self.phonemiser.raw_phonemes
        try:
            model = onnx.load_model_from_string(files.model.read_bytes())
            self._set_rules(Rewriting.detach(model).rules)
            self._id_count, speakers = piper_graph.embedding_sizes(model.graph)
            files.require_fit(self._id_count, speakers)
            self.split_model = SplitModel(model, speaker)
        except rlkernel.InputError:
            raise
        except Exception as error:  # protobuf's and onnxruntime's errors have no common base.
            cause = rlkernel.printable(error)  # It quotes the model's own names.
            raise rlkernel.InputError(f"{files.model} cannot be tuned: {cause}") from error
        cuts = self.split_model.cuts
        self.sample_rate, self.hop = files.sample_rate, self.split_model.hop
        self.language = files.language
        self.stage_sizes = {
            "timing": (cuts.features, 1),
            "pace": (1, 1),
            "pauses": (pauses.FEATURES, 1),
            "sound": (cuts.features, cuts.channels),
        }
        self.tuned_stages = ["sound", "timing"] if tune == "both" else [tune]
        self.sizes = self.stage_sizes[self.tuned_stages[0]]
        self.digest = files.digest()
        self.file_name = f"{files.model.stem}-tuned.onnx"
        symbols = {ids[0]: symbol for symbol, ids in reversed(files.phoneme_ids.items()) if ids}
        titles = Titles(self.phonemiser, files.phoneme_ids, self.language)
        self.renderer = Renderer(
            self.split_model, symbols, files.sample_rate, files.inference.length_scale, titles
        )

    def prepare(self, text: str) -> Line:
        encoding = self.encode(text, self.files.inference)
        if self.tuned_stages[0] == "sound":
            return SoundLine(self.renderer, encoding)
        return TimingLine(self.renderer, encoding, encoding.states)

    def restage(
        self, line: Line, stage: str, shifts: Mapping[str, Shift], *, with_reference: bool = True
    ) -> Line:
        assert isinstance(line, SoundLine | TimingLine)
        order = list(self.stage_sizes)
        earlier, later = order[: order.index(stage)], order[order.index(stage) + 1 : -1]
        encoding = self._retimed(line.encoding, earlier, shifts)
        if stage == "sound":
            return SoundLine(self.renderer, encoding, with_reference)
        finish = functools.partial(self._retimed, stages=later, shifts=shifts)
        timed = TimingLine(self.renderer, encoding, self._states(stage, encoding), finish)
        return timed if stage == "timing" else attrs.evolve(timed, reach=np.inf, silent=True)

    def encode(self, text: str, inference: InferenceSettings) -> Encoding:
        """Encode each sentence alone, as Piper does, and join them."""
        rng, sentences = rlkernel.derive_rng(text), self.phonemiser.sentences(text)
        parts = (self.split_model.encode(ids, inference, rng) for ids in sentences)
        arrays = (attrs.astuple(part, recurse=False) for part in parts)
        return Encoding(*map(np.concatenate, zip(*arrays, strict=True)))

    def phoneme_symbols(self, text: str) -> list[str]:
        return self.phonemiser.symbols(text)

    def with_phoneme_rules(self, rules: PhonemeRules) -> Voice:
        changed = copy.copy(self)
        changed._set_rules(rules)
        return changed

    def export(self, shift: Shift, file: Path, texts: Sequence[str]) -> None:
        self.export_stages({self.tuned_stages[0]: shift}, file, texts)

    def export_stages(self, shifts: Mapping[str, Shift], file: Path, texts: Sequence[str]) -> None:
        model, settings = _load(self.files), self.files.settings
        for stage in self.stage_sizes:
            if stage in shifts:
                self._build_in(model.graph, stage, shifts[stage])
        if "colour" in shifts:
            colour.add_to(model.graph, shifts["colour"], self.sample_rate, self.speaker)
        # All speakers share the JSON, and the others must not change.
        if self.speaker is None:
            inference = self._adjusted(texts, *self._exported_noise)
            changed = settings.get("inference", {}) | attrs.asdict(inference)
            settings = settings | {"inference": changed}
        # Home Assistant lists a voice by its dataset, and then looks for a file of that name.
        settings = settings | {"dataset": file.stem}
        self.phonemiser.rewriting.add_to(model, self.files.phoneme_ids)
        onnx_graphs.strip_paths(model)
        file.write_bytes(model.SerializeToString())
        text = json.dumps(_without_paths(settings), ensure_ascii=False, indent=2)
        settings_file(file).write_text(text, "utf-8")

    def speak(self, texts: Sequence[str], file: Path | None = None) -> list[Array]:
        return self._speak(texts, *self._settings(file, None))

    def speak_timed(
        self, texts: Sequence[str], file: Path | None = None, knobs: Knobs | None = None
    ) -> tuple[list[Array], list[list[Phoneme]]]:
        spoken = self._run(texts, *self._settings(file, knobs))
        return [*map(_audio, spoken)], [*map(self._timed, spoken)]

    def time_phonemes(
        self, texts: Sequence[str], file: Path | None = None, knobs: Knobs | None = None
    ) -> list[list[Phoneme]]:
        return [*map(self._timed, self._run(texts, *self._settings(file, knobs), silent=True))]

    def references(self, texts: Sequence[str], file: Path | None = None) -> list[Array]:
        """Speak with no latent noise. ``file`` must have the original's sound."""
        return self._speak(texts, *self._settings(file, Knobs(noise=0)))

    def rivals(self, texts: Sequence[str]) -> Iterator[list[Array]]:
        """Speak with half the latent noise, and then with no latent or duration noise."""
        for noises in [(self.files.inference.noise_scale / 2, None), (0, 0)]:
            yield self._speak(texts, self.files, self._adjusted(texts, *noises))

    @functools.cached_property
    def _pausing(self) -> pauses.Pausing:
        probe = self.encode(_PROBE, InferenceSettings(0, 1, 0))
        ids = self.files.phoneme_ids
        rows = self._id_count or 1 + max(max(each, default=0) for each in ids.values())
        return pauses.Pausing.of(self.split_model, ids, rows, probe, self.renderer.titles)

    def _set_rules(self, rules: PhonemeRules) -> None:
        self.phoneme_rules, self.phonemiser = rules, self.phonemiser.with_rules(rules)

    def _states(self, stage: str, encoding: Encoding) -> Array:
        if stage == "pauses":
            return self._pausing.features(encoding)
        return encoding.states if stage == "timing" else np.ones_like(encoding.log_durations)

    def _retimed(
        self, encoding: Encoding, stages: Sequence[str], shifts: Mapping[str, Shift]
    ) -> Encoding:
        """Let stages that set the durations act by their mean."""
        for stage in (each for each in stages if each in shifts):
            change = shifts[stage](self._states(stage, encoding))
            if stage == "pauses":
                encoding = self._pausing.stretched(encoding, change)
            else:
                encoding = attrs.evolve(encoding, log_durations=encoding.log_durations + change)
        return encoding

    def _build_in(self, graph: onnx.GraphProto, stage: str, shift: Shift) -> None:
        cuts = piper_graph.CutPoints.find(graph)  # An earlier stage may have moved them.
        if stage == "sound":
            piper_graph.shift_sound(graph, cuts, shift, self.speaker)
        elif stage == "pauses":
            self._pausing.add_to(graph, shift.weight, self.speaker)
        else:
            if stage == "pace":  # Its one feature is a constant, so its weight is a bias.
                shift = Shift(np.zeros((1, cuts.features), np.float32), shift.weight[0])
            piper_graph.add_branch(graph, cuts.states, cuts.log_durations, shift, self.speaker)

    def _settings(
        self, file: Path | None, knobs: Knobs | None
    ) -> tuple[PiperFiles, InferenceSettings]:
        files, knobs = self.files if file is None else PiperFiles.read(file), knobs or Knobs()
        noise, length, noise_w = attrs.astuple(files.inference)
        return files, InferenceSettings(noise * knobs.noise, length * knobs.length, noise_w)

    def _adjusted(
        self, texts: Sequence[str], noise_scale: float | None, noise_w: float | None
    ) -> InferenceSettings:
        """Return the voice's settings with these changed, and a length_scale that keeps pace."""
        own = inference = self.files.inference
        if noise_scale is not None:
            inference = attrs.evolve(inference, noise_scale=noise_scale)
        if noise_w is None or noise_w == own.noise_w:
            return inference
        scale = self._length_scale(tuple(texts), noise_w)
        return attrs.evolve(inference, noise_w=noise_w, length_scale=scale)

    def _fit_length_scale(self, texts: Sequence[str], noise_w: float) -> float:
        own = self.files.inference
        usual, new = (
            np.concatenate([self.encode(text, each).log_durations for text in texts])
            for each in (own, attrs.evolve(own, noise_w=noise_w))
        )
        total = frames(usual, own.length_scale).sum()
        scales = (own.length_scale * np.geomspace(0.5, 2, 401)).round(3)
        return float(min(scales, key=lambda scale: abs(frames(new, scale).sum() - total)))

    def _speak(
        self, texts: Sequence[str], files: PiperFiles, inference: InferenceSettings
    ) -> list[Array]:
        return [*map(_audio, self._run(texts, files, inference))]

    def _run(
        self,
        texts: Sequence[str],
        files: PiperFiles,
        inference: InferenceSettings,
        *,
        silent: bool = False,
    ) -> list[list[_Sentence]]:
        """Run a voice's own graph on each text's sentences. If ``silent``, skip its decoder."""
        model = _load(files)
        piper_graph.seed(model.graph)
        wanted = [piper_graph.CutPoints.find(model.graph).durations]
        wanted += [] if silent else [model.graph.output[0].name]
        session = onnx_graphs.Session(onnx_graphs.subgraph(model, [], wanted))

        def sentence(ids: Array) -> _Sentence:
            outputs = session(self.split_model.inputs(ids, inference))
            return _Sentence(ids, *(each.ravel() for each in outputs))

        tracked = rlkernel.track(texts, "Timing the phonemes" if silent else "Synthesising")
        return [[*map(sentence, self.phonemiser.sentences(text))] for text in tracked]

    def _timed(self, sentences: Sequence[_Sentence]) -> list[Phoneme]:
        phonemes: list[Phoneme] = []
        for each in sentences:
            start = phonemes[-1].end if phonemes else 0
            phonemes += self.renderer.phonemes(each.ids, each.durations.astype(int), start)
        return phonemes


def _audio(sentences: Sequence[_Sentence]) -> Array:
    return np.concatenate([each.audio for each in sentences])


def _load(files: PiperFiles) -> onnx.ModelProto:
    """Read a model without any lexicon that it holds. Here the phonemiser applies that."""
    model = onnx.load_model_from_string(files.model.read_bytes())
    Rewriting.detach(model)
    return model


def _without_paths(value: Any) -> Any:
    """Shorten the absolute paths in JSON. A self-trained voice may name its data set by one."""
    if isinstance(value, dict):
        return {key: _without_paths(each) for key, each in value.items()}
    if isinstance(value, list):
        return [*map(_without_paths, value)]
    return rlkernel.strip_paths(value, known=[value]) if isinstance(value, str) else value
