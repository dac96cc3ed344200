"""Saving the student as a folder that transformers 4 and 5, Ollama and llama.cpp all read rightly.

transformers 5 writes some settings only under new names, or in new files. The others do not find
them there, and use defaults without a word. So each is written in its older form as well.
"""

import json
import shutil
from pathlib import Path
from typing import Any

from rlkernel_distill.exports import modelfile
from rlkernel_distill.models.sources import TOKENIZER_FILES
from rlkernel_distill.models.student import Student


def save_adapter(student: Student, folder: Path) -> None:
    assert student.adapted is not None
    # "auto" would ask the hub whether the vocabulary has been resized.
    student.adapted.save_pretrained(str(folder), save_embedding_layers=False)
    (folder / "README.md").unlink(missing_ok=True)  # A model card with nothing filled in.
    _finish(student, folder)


def save_model(student: Student, folder: Path) -> None:
    """Write a model that needs no peft, with a Modelfile. Any adapter is merged in for good."""
    model = student.merge()
    model.generation_config.eos_token_id = student.stops
    model.save_pretrained(folder)
    original = student.source.folder()
    for name in TOKENIZER_FILES:
        if (original / name).is_file():
            shutil.copyfile(original / name, folder / name)
    config = _read(folder / "config.json")
    _write(folder / "config.json", _older_config(config, _read(original / "config.json")) | config)
    _finish(student, folder)
    (folder / modelfile.NAME).write_text(modelfile.text(student, "."), "utf-8")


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
    tokenizer, file = student.encoder.tokenizer, folder / "tokenizer_config.json"
    tokenizer.save_pretrained(folder)
    config, template = _read(file), tokenizer.chat_template
    if isinstance(template, dict):
        template = [{"name": name, "template": text} for name, text in template.items()]
    config |= {"chat_template": template, "add_bos_token": modelfile.adds_bos(student.encoder)}
    if config["tokenizer_class"] == "TokenizersBackend":
        config["tokenizer_class"] = "PreTrainedTokenizerFast"
    if isinstance(config.get("extra_special_tokens"), list):  # Version 4 takes a mapping there.
        config["additional_special_tokens"] = config.pop("extra_special_tokens")
    _write(file, config)
    for weights in folder.glob("*.safetensors"):  # That library lets only the owner read them.
        shutil.copymode(file, weights)


def _read(file: Path) -> dict[str, Any]:
    return dict(json.loads(file.read_bytes()))


def _write(file: Path, settings: dict[str, Any]) -> None:
    file.write_text(json.dumps(settings, indent=2, sort_keys=True) + "\n", "utf-8")
