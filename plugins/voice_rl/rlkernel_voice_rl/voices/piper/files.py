"""A Piper voice's two files: finding them, and reading the JSON."""

import json
import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

import attrs
import huggingface_hub
from attrs.validators import ge, gt, lt

import rlkernel
import rlkernel.hub

_REPOSITORY = "rhasspy/piper-voices"
_NAME = re.compile(r"(([a-z]{2,3})_[A-Z]{2})-(\w+)-(x_low|low|medium|high)")
# espeak names some languages by a variety, for which ASR models have no code.
_MACROLANGUAGES = {"cmn": "zh", "nb": "no", "hyw": "hy", "ltg": "lv"}


@attrs.frozen
class InferenceSettings:
    """Piper's three inference settings, in the order in which its models take them."""

    noise_scale: float = attrs.field(
        default=0.667, converter=float, validator=[ge(0), lt(math.inf)]
    )
    length_scale: float = attrs.field(default=1.0, converter=float, validator=[gt(0), lt(math.inf)])
    noise_w: float = attrs.field(default=0.8, converter=float, validator=[ge(0), lt(math.inf)])


@attrs.frozen
class PiperFiles:
    model: Path
    settings: dict[str, Any]
    """The whole JSON."""
    sample_rate: int
    language: str
    inference: InferenceSettings
    speakers: int
    speaker_ids: dict[str, int]
    default_speaker: int
    phoneme_ids: dict[str, list[int]]

    @classmethod
    def find(cls, name: str) -> Self:
        """Find a voice by its path or its name on the hub. A cached one needs no network."""
        if name.lower().endswith(".onnx") or Path(name).is_file():
            return cls.read(Path(name))
        if not (match := _NAME.fullmatch(name)):
            raise rlkernel.InputError(
                f"{name} is neither an .onnx file nor a voice's name, such as en_US-john-medium"
            )
        locale, language, speaker, quality = match.groups()
        model = f"{language}/{locale}/{speaker}/{quality}/{name}.onnx"
        with rlkernel.hub.fetching(_REPOSITORY, what=f"the voice {name}"):
            huggingface_hub.hf_hub_download(_REPOSITORY, f"{model}.json")
            found = huggingface_hub.hf_hub_download(_REPOSITORY, model)
        return cls.read(Path(found))

    @classmethod
    def read(cls, model: Path) -> Self:
        file = settings_file(model)
        for each in (model, file):
            if not each.is_file():
                raise rlkernel.InputError(f"there is no {each}; a voice is an .onnx and its .json")
        try:
            settings = json.loads(file.read_text("utf-8-sig"))
            given = settings.get("inference", {})
            inference = {k: given[k] for k in attrs.fields_dict(InferenceSettings) if k in given}
            rate = int(settings["audio"]["sample_rate"])
            if rate <= 0:
                raise ValueError(f"its sample_rate is {rate}")
            return cls(
                model,
                settings,
                rate,
                _language(settings),
                InferenceSettings(**inference),
                max(1, _natural_number(settings.get("num_speakers", 1), "num_speakers")),
                {
                    name: _natural_number(number, f"the id of the speaker {name!r}")
                    for name, number in (settings.get("speaker_id_map") or {}).items()
                },
                _natural_number(settings.get("default_speaker_id", 0), "default_speaker_id"),
                _phoneme_ids(settings["phoneme_id_map"]),
            )
        except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
            cause = f"it lacks the key {error}" if isinstance(error, KeyError) else error
            raise rlkernel.InputError(f"{file} is not a Piper voice's JSON: {cause}") from error

    def digest(self) -> str:
        return rlkernel.digest([self.model, json.dumps(self.settings)])

    def require_fit(self, phonemes: int | None, speakers: int | None) -> None:
        """Refuse a JSON with ids beyond the model's embeddings, which have these many rows.

        ``None`` stands for an embedding whose size the graph does not show.
        """
        for mismatch in self._mismatches(phonemes or math.inf, speakers or math.inf):
            raise rlkernel.InputError(
                f"{settings_file(self.model)} does not fit {self.model.name}: {mismatch}; "
                "use the JSON that the model was trained with"
            )

    def _mismatches(self, phonemes: float, speakers: float) -> Iterator[str]:
        for phoneme, ids in self.phoneme_ids.items():
            if (last := max(ids, default=0)) >= phonemes:
                yield (
                    f"the phoneme {phoneme!r} has the id {last}, "
                    f"and the model's ids end at {phonemes - 1}"
                )
        if self.speakers > speakers or self.speakers == 1 < speakers < math.inf:
            yield f"num_speakers is {self.speakers}, and the model has {speakers}"
        named = {f"the speaker {name!r}": number for name, number in self.speaker_ids.items()}
        for speaker, number in (named | {"the default speaker": self.default_speaker}).items():
            if number >= speakers:
                yield f"{speaker} has the id {number}, and the model's ids end at {speakers - 1}"

    def speaker_id(self, speaker: int | str | None) -> int | None:
        """The number of a speaker, or ``None`` in a voice that has only one."""
        count, names = self.speakers, self.speaker_ids
        if count == 1 and (speaker in (None, 0) or str(speaker) in names):
            return None
        if speaker is None:
            return self.default_speaker
        if isinstance(speaker, int) and 0 <= speaker < count:
            return speaker
        if str(speaker) in names:  # Some voices' speakers have numbers for names.
            return names[str(speaker)]
        raise rlkernel.InputError(
            f"trainer.speaker: {self.model.name} has no speaker {speaker!r}; give a number below "
            f"{count}, or a name: {rlkernel.suggest(str(speaker), names)}"
        )


def is_voice(name: str) -> bool:
    """Whether ``PiperFiles.find`` would look for a voice of this name."""
    return name.lower().endswith(".onnx") or Path(name).is_file() or bool(_NAME.fullmatch(name))


def settings_file(model: Path) -> Path:
    return model.with_name(f"{model.name}.json")


def _language(settings: dict[str, Any]) -> str:
    """Return the ISO 639 code. A self-trained voice names only an espeak voice: ``gmw/en-US``."""
    name = (settings.get("language") or {}).get("code") or settings["espeak"]["voice"]
    code: str = re.split("[-_+]", name.rpartition("/")[2])[0].lower()
    return _MACROLANGUAGES.get(code, code)


def _phoneme_ids(table: dict[str, Any]) -> dict[str, list[int]]:
    for symbol, meaning in {"^": "start", "$": "end", "_": "padding"}.items():
        if symbol not in table:
            raise ValueError(f"its phoneme_id_map lacks the {meaning} symbol, {symbol!r}")
    for phoneme, ids in table.items():
        if not isinstance(ids, list):
            raise TypeError(f"the phoneme {phoneme!r} has {ids!r} in place of a list of ids")
        for number in ids:
            _natural_number(number, f"the id of the phoneme {phoneme!r}")
    return table


def _natural_number(value: object, meaning: str) -> int:
    # ONNX would count a negative id from the embedding's end, and speak some other phoneme.
    if not isinstance(value, int) or value < 0:
        raise ValueError(f"{meaning} is {value!r}, and must be a whole number from 0")
    return value
