"""Exporting a trained student, as a folder or as GGUF."""

import typing
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, TypeAlias

import rlkernel
from rlkernel_distill.exports import modelfile
from rlkernel_distill.inference import Checkpoint, Folder, open_run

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
    force: bool = False,
) -> Path | None:
    """Write the student with its adapter merged in, and return the path of Ollama's Modelfile.

    If ``out`` ends in ``.gguf`` it is a file for llama.cpp and Ollama, by default in ``q8_0``. Any
    other is a folder for transformers, in float32: 16 bits would round much of an adapter away.
    ``force`` replaces a GGUF and its Modelfile. If Ollama would give the student other prompts than
    it trained on, no Modelfile is written, and the result is ``None``.
    """
    target, is_gguf = Path(out), Path(out).suffix.lower() == ".gguf"
    if quantize and not is_gguf:
        raise rlkernel.InputError(f"only GGUF is quantised, and {out} does not end in .gguf")
    if quantize and quantize not in QUANTIZATIONS:
        hint = rlkernel.suggest(quantize, QUANTIZATIONS)
        raise rlkernel.InputError(f"there is no quantisation {quantize!r}; {hint}")
    instructions = _modelfile_beside(target, force) if is_gguf else target / modelfile.NAME
    files = [target, instructions] if is_gguf else [target]
    inputs = [rlkernel.RunDirectory(Path(directory))]
    changes = ["device=cpu", "trainer.student_device=cpu", *overrides]
    with (
        rlkernel.write_outputs(files, inputs=inputs, force=force, folder=not is_gguf) as staged,
        open_run(directory, changes, checkpoint=checkpoint, trust=trust) as trainer,
        rlkernel.progress("Exporting"),
    ):
        pair = trainer.pair.student_only()
        from rlkernel_distill.exports import folder, gguf_model  # They import transformers.

        if is_gguf:
            gguf_model.require_supported(pair.student_source)
            student = pair.student_to_merge()
            gguf_model.write_gguf(student, staged[target], staged[instructions], quantize or "q8_0")
        else:
            folder.save_model(pair.student_to_merge(), staged[target])
        if obstacle := modelfile.obstacle(pair.encoder, pair.student_source.config):
            message = f"There is no Modelfile, because {obstacle}. Serve the model with llama.cpp"
            pair.run.log.warning("no_modelfile", message=message)
    if obstacle:
        instructions.unlink(missing_ok=True)  # It was for the GGUF that `force` has replaced.
        return None
    return instructions


def _modelfile_beside(file: Path, force: bool) -> Path:
    """``Modelfile``, which Ollama reads by default, or ``NAME.Modelfile`` if that is another's."""
    first_line = modelfile.from_line(f"./{file.name}").encode()
    usual, named = file.with_name(modelfile.NAME), file.with_suffix(f".{modelfile.NAME}")
    try:
        is_its_own = first_line in usual.read_bytes().splitlines()
    except FileNotFoundError:
        return named if force and named.exists() else usual
    except OSError:
        return named
    return usual if force and is_its_own else named
