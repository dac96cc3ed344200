"""Exporting a trained student, as a folder or as GGUF."""

import typing
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal, TypeAlias

import rlkernel
from rlkernel_distill.exports import modelfile
from rlkernel_distill.inference import Checkpoint, Folder, open_run

if TYPE_CHECKING:
    from rlkernel_distill.model_pair import ModelPair

Quantization: TypeAlias = Literal["q8_0", "q4_0", "f16"]
QUANTIZATIONS = typing.get_args(Quantization)


def export(
    directory: Folder,
    overrides: Sequence[str] = (),
    *,
    out: Folder,
    quantize: Quantization | None = None,
    checkpoint: Checkpoint = "best",
    trust: bool = False,
) -> Path:
    """Write the student with its adapter merged in, and return the path of Ollama's Modelfile.

    If ``out`` ends in ``.gguf`` it is a file for llama.cpp and Ollama, by default in ``q8_0``. Any
    other is a folder for transformers, in float32: 16 bits would round much of an adapter away.
    """
    target, is_gguf = Path(out).resolve(), Path(out).suffix.lower() == ".gguf"
    if quantize and not is_gguf:
        raise rlkernel.InputError(f"only GGUF is quantised, and {out} does not end in .gguf")
    if quantize and quantize not in QUANTIZATIONS:
        hint = rlkernel.suggest(quantize, QUANTIZATIONS)
        raise rlkernel.InputError(f"there is no quantisation {quantize!r}; {hint}")
    if not is_gguf and target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise rlkernel.InputError(f"{out} is not empty; choose a new folder")
    instructions = _modelfile_beside(Path(out)) if is_gguf else Path(out, modelfile.NAME)
    changes = ["device=cpu", "trainer.student_device=cpu", *overrides]
    with open_run(directory, changes, checkpoint=checkpoint, trust=trust) as trainer:
        pair = trainer.pair.student_only()
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            with rlkernel.progress("Exporting"):
                if is_gguf:
                    _export_gguf(pair, target, instructions, quantize or "q8_0")
                else:
                    _export_folder(pair, target)
        except OSError as error:
            raise rlkernel.InputError(f"{out} cannot be written: {error}") from error
        if message := modelfile.warning(pair.encoder):
            pair.run.log.warning("modelfile", message=message)
    return instructions


def _modelfile_beside(file: Path) -> Path:
    """``Modelfile``, which Ollama reads by default, or ``NAME.Modelfile`` if that one is taken."""
    usual = file.with_name(modelfile.NAME)
    chosen = file.with_suffix(f".{modelfile.NAME}") if usual.exists() else usual
    for each in (file, chosen):
        if each.exists():
            raise rlkernel.InputError(f"{each} exists already; delete it, or choose another name")
    return chosen


def _export_folder(pair: "ModelPair", target: Path) -> None:
    from rlkernel_distill.exports.folder import save_model

    with rlkernel.write_aside(target) as partial:
        save_model(pair.student_to_merge(), partial)
        if target.exists():
            target.rmdir()  # Windows renames nothing onto a folder.


def _export_gguf(pair: "ModelPair", target: Path, instructions: Path, quantize: str) -> None:
    from rlkernel_distill.exports.gguf_model import require_supported, write_gguf

    require_supported(pair.student_source)
    student = pair.student_to_merge()
    with rlkernel.write_aside(target) as partial:
        write_gguf(student, partial, target.stem, quantize)
        instructions.write_text(modelfile.text(student, f"./{target.name}"), "utf-8")
