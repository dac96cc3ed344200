"""A Piper voice's two files: finding them, and reading the JSON."""

import json
import re
from pathlib import Path
from typing import Any, Self

import attrs
import huggingface_hub

import rlkernel
import rlkernel.hub
from rlkernel_voice_rl.digests import digest

_REPOSITORY = "rhasspy/piper-voices"
_NAME = re.compile(r"(([a-z]{2,3})_[A-Z]{2})-(\w+)-(x_low|low|medium|high)")


@attrs.frozen
class Knobs:
    """Piper's three settings, in the order in which its models take them."""

    noise_scale: float = attrs.field(default=0.667, converter=float)
    length_scale: float = attrs.field(default=1.0, converter=float)
    noise_w: float = attrs.field(default=0.8, converter=float)


@attrs.frozen
class PiperFiles:
    model: Path
    settings: dict[str, Any]
    """All of the JSON."""
    sample_rate: int
    language: str
    knobs: Knobs

    @classmethod
    def find(cls, name: str) -> Self:
        """From a path, or a name on the hub. A voice in the cache needs no network."""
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
            code = settings.get("language", {}).get("code") or settings["espeak"]["voice"]
            inference = settings.get("inference", {})
            knobs = {key: inference[key] for key in attrs.fields_dict(Knobs) if key in inference}
            rate = int(settings["audio"]["sample_rate"])
            return cls(model, settings, rate, re.split("[-_]", code)[0].lower(), Knobs(**knobs))
        except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
            raise rlkernel.InputError(f"{file} is not a Piper voice's JSON: {error!r}") from error

    def digest(self) -> str:
        return digest([self.model, json.dumps(self.settings)])

    def speaker_id(self, speaker: int | str | None) -> int | None:
        """The number of a speaker, or ``None`` in a voice that has only one."""
        count, names = self.settings.get("num_speakers", 1), self.settings.get("speaker_id_map", {})
        if count <= 1 and speaker in (None, 0):
            return None
        if speaker is None:
            return int(self.settings.get("default_speaker_id", 0))
        if isinstance(speaker, int) and 0 <= speaker < count:
            return speaker
        if str(speaker) in names:  # Some voices' speakers have numbers for names.
            return int(names[str(speaker)])
        raise rlkernel.InputError(
            f"trainer.speaker: {self.model.name} has no speaker {speaker!r}; give a number below "
            f"{count}, or a name: {rlkernel.suggest(str(speaker), names)}"
        )


def settings_file(model: Path) -> Path:
    return model.with_name(f"{model.name}.json")
