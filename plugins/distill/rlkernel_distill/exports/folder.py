"""Saving the student as a folder that transformers 4 and 5, Ollama and llama.cpp all read rightly.

transformers 5 writes some settings only under new names, or in new files. The others do not find
them there, and use defaults without a word. So each is written in its older form as well.
"""

import copy
import json
import shutil
from pathlib import Path
from typing import Any

import safetensors

import rlkernel
from rlkernel_distill.data.templates import adds_bos
from rlkernel_distill.exports import chat_template, gguf_model, gguf_vocabulary, modelfile
from rlkernel_distill.models.sources import PROCESSOR_FILES, TOKENIZER_FILES
from rlkernel_distill.models.student import Student
from rlkernel_distill.models.targets import towers

# transformers does not load the layers for multi-token prediction, so they are not saved. If the
# config still counted them, llama.cpp would look for their weights.
_MTP_COUNTS = ("mtp_num_hidden_layers", "num_mtp_layers", "num_nextn_predict_layers")
_PATH_KEYS = ("_dir", "_file", "_path")


def save_adapter(student: Student, folder: Path) -> None:
    assert student.adapted is not None
    # "auto" would ask the hub whether the vocabulary has been resized.
    student.adapted.save_pretrained(str(folder), save_embedding_layers=False)
    (folder / "README.md").unlink(missing_ok=True)  # A model card with nothing filled in.
    _finish(student, folder)


def save_model(student: Student, folder: Path) -> None:
    """Write a model that needs no peft, with a Modelfile. Any adapter is merged in for good."""
    model = student.merge()
    model.generation_config = _greedy(model.generation_config, student.stops)
    try:
        model.save_pretrained(folder)
    except safetensors.SafetensorError as error:  # As it reports a full disk.
        raise OSError(str(error)) from error
    original = student.source.folder()
    for name in [*TOKENIZER_FILES, *(PROCESSOR_FILES if towers(model) else ())]:
        if (original / name).is_file():
            shutil.copyfile(original / name, folder / name)
    config = _read(folder / "config.json")
    text = config.get("text_config") or config
    text |= {name: 0 for name in _MTP_COUNTS if text.get(name)}
    _write(folder / "config.json", _older_config(config, _read(original / "config.json")) | config)
    _finish(student, folder)
    if _needs_gguf(student):
        gguf_model.write_gguf(student, folder / "model.gguf", folder / modelfile.NAME, "f16")
    else:
        modelfile.write(student, folder / modelfile.NAME, ".")


def _greedy(settings: Any, stops: list[int]) -> Any:
    """The generation config under which the run was evaluated."""
    tokens = {"bos_token_id": settings.bos_token_id, "pad_token_id": settings.pad_token_id}
    return type(settings)(eos_token_id=stops, **tokens)


def _needs_gguf(student: Student) -> bool:
    """Whether Ollama would import the folder wrongly or not at all, and a GGUF can stand in."""
    source = student.source
    if gguf_model.unsupported(source) or modelfile.obstacle(student.encoder, source.config):
        return False
    is_imported = source.config.model_type != "qwen3"
    return not (is_imported and gguf_vocabulary.survives_import(source.tokenizer))


def _older_config(config: dict[str, Any], original: dict[str, Any]) -> dict[str, Any]:
    """What version 4 called the dtype and the rotary embedding's settings."""
    older = {"torch_dtype": config["dtype"]}
    rope = dict(config.get("rope_parameters") or {})
    if "rope_theta" in rope:  # Or else there are settings for each kind of layer.
        older |= {k: rope.pop(k) for k in ("rope_theta", "partial_rotary_factor") if k in rope}
        # Ollama reads the kind of scaling from `type`, but for Llama 3's.
        older["rope_scaling"] = None if len(rope) < 2 else rope | {"type": rope["rope_type"]}
    # Some architectures had names of their own, such as GPT-NeoX's rotary_emb_base.
    return {k: v for k, v in original.items() if k.startswith(("rope_", "rotary_"))} | older


def _finish(student: Student, folder: Path) -> None:
    tokenizer, file = copy.copy(student.encoder.tokenizer), folder / "tokenizer_config.json"
    tokenizer.chat_template = chat_template.served(student.encoder)
    tokenizer.save_pretrained(folder)
    config = _read(file) | {
        "chat_template": chat_template.as_listed(tokenizer.chat_template),
        "add_bos_token": adds_bos(tokenizer),
    }
    if config["tokenizer_class"] == "TokenizersBackend":
        config["tokenizer_class"] = "PreTrainedTokenizerFast"
    if isinstance(config.get("extra_special_tokens"), list):  # Version 4 takes a mapping there.
        config["additional_special_tokens"] = config.pop("extra_special_tokens")
    _write(file, config)
    for settings in folder.glob("*config.json"):
        _write(settings, json.loads(settings.read_bytes(), object_hook=_without_paths))
    for weights in folder.glob("*.safetensors"):  # That library lets only the owner read them.
        shutil.copymode(file, weights)


def _without_paths(settings: dict[str, Any]) -> dict[str, Any]:
    """The libraries note where they read a model from. A hub's name is kept whole."""
    return settings | {
        key: _shortened(value)
        for key, value in settings.items()
        if key.endswith(_PATH_KEYS) and isinstance(value, str)
    }


def _shortened(name: str) -> str:
    """A path from the working folder, by which peft can find a base model, or its last name."""
    here = Path.cwd()
    if Path(name).is_relative_to(here) and here not in Path.home().parents:
        return Path(name).relative_to(here).as_posix()
    return rlkernel.strip_paths(name, [name])


def _read(file: Path) -> dict[str, Any]:
    return dict(json.loads(file.read_bytes()))


def _write(file: Path, settings: dict[str, Any]) -> None:
    file.write_text(json.dumps(settings, indent=2, sort_keys=True) + "\n", "utf-8")
